import { createReadStream, createWriteStream, mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Terminal } from './terminal.js';

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

const isStdin = (operand: string): boolean => operand === '-' || operand === '/dev/stdin';

/** Whether the operand can be read only once. */
export function isPipe(operand: string): boolean {
  if (isStdin(operand)) return true;
  const stats = statSync(operand, { throwIfNoEntry: false });
  return stats !== undefined && !stats.isFile() && !stats.isDirectory();
}

/** A folder that goes when the command ends, by a signal too. */
function passingFolder(terminal: Terminal): string {
  const folder = mkdtempSync(join(tmpdir(), 'tensorweave-'));
  const remove = (): void => {
    process.off('exit', remove);
    for (const signal of SIGNALS) process.off(signal, removeAndEnd);
    rmSync(folder, { recursive: true, force: true });
  };
  const removeAndEnd = (signal: NodeJS.Signals): void => {
    remove();
    process.kill(process.pid, signal);
  };
  process.on('exit', remove);
  for (const signal of SIGNALS) process.on(signal, removeAndEnd);
  terminal.cleanUps.push(remove);
  return folder;
}

/** A path that can be read many times, within bounded memory: the operand itself, or a passing copy of a pipe. */
export async function inputPath(operand: string, terminal: Terminal): Promise<string> {
  if (!isPipe(operand)) return operand;
  const copy = join(passingFolder(terminal), isStdin(operand) ? 'stdin' : basename(operand));
  await pipeline(isStdin(operand) ? process.stdin : createReadStream(operand), createWriteStream(copy));
  terminal.aliases.set(copy, isStdin(operand) ? 'stdin' : operand);
  return copy;
}
