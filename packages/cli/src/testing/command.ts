import { Writable } from 'node:stream';
import { run } from '../index.js';

/** Runs the command in this process, and gives its status and what it printed. */
export async function runCommand(...argv: string[]): Promise<{ status: number; stdout: string; stderr: string }> {
  const text = { stdout: '', stderr: '' };
  const sink = (name: keyof typeof text) =>
    new Writable({ write: (chunk, _, done) => ((text[name] += chunk), done()) });
  const status = await run(argv, { stdout: sink('stdout'), stderr: sink('stderr') });
  return { status, ...text };
}
