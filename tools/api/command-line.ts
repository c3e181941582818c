import { Writable } from 'node:stream';
import { run } from '@tensorweave/cli';

async function help(...command: string[]): Promise<string> {
  let text = '';
  const stdout = new Writable({ write: (chunk, _, done) => ((text += chunk), done()) });
  await run([...command, '--help'], { stdout, stderr: process.stderr });
  return text;
}

/** Each command's usage and each of its flags, as its help gives them. */
export async function readCommandLine(): Promise<Set<string>> {
  const lines = new Set<string>();
  for (const [, name] of (await help()).matchAll(/^ {2}(?!tensorweave )(\w+)/gm)) {
    const text = await help(name);
    lines.add(/^Usage: (.*)/.exec(text)![1]);
    for (const [, flag] of text.matchAll(/^ {2}(--\S+( \S+)?)/gm)) lines.add(`tensorweave ${name} ${flag}`);
  }
  return lines;
}
