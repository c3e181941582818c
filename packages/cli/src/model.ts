import { readFile } from 'node:fs/promises';
import { TableModel, type Notice, type ReadingOptions } from '@tensorweave/tables/inference';
import { FileError } from '@tensorweave/io/tables';
import { type Arguments, type Flags } from './command.js';
import type { Terminal } from './terminal.js';

export const THREADS_FLAG: Flags = { threads: { value: 'N', help: 'use at most N threads' } };

export const MISSING_FLAG: Flags = {
  missing: { value: 'TEXT', repeats: true, help: 'a spelling of a gap, such as -999, or age=999 for one column' },
};

export const UNSEEN_FLAG: Flags = {
  unseen: { value: 'report|error', help: 'what to do about a category not seen in training (default: report)' },
};

const UNSEEN_SHOWN = 3;

/** Prints notices, but only the first few unseen categories of a column. */
export function noticesTo(terminal: Terminal): (notice: Notice) => void {
  const unseen = new Map<string, Set<string | undefined>>();
  return ({ kind, column, value, message }) => {
    if (kind !== 'unseen') return terminal.notice(message);
    const values = unseen.get(column) ?? new Set();
    if (values.size > UNSEEN_SHOWN || values.has(value)) return;
    unseen.set(column, values.add(value));
    terminal.notice(values.size > UNSEEN_SHOWN ? `Column "${column}" has more values not seen in training.` : message);
  };
}

export function readModelFile(source: string): Promise<Uint8Array> {
  return readFile(source).catch((cause: NodeJS.ErrnoException) => {
    const absent = 'there is no such model file. "tensorweave fit" makes one.';
    throw new FileError(source, cause.code === 'ENOENT' ? absent : `it cannot be read as a model (${cause.code}).`);
  });
}

/** Rethrows why a file did not open as a model, in plainer words if it is named like a table. */
export const refuseAsModel =
  (source: string) =>
  (error: unknown): never => {
    if (!/\.([ct]sv|jsonl?|parquet|arrow|np[yz]|xlsx?|arff)$/i.test(source)) throw error;
    throw new FileError(source, 'it is a table, but a model is needed here. "tensorweave fit" makes one.');
  };

export async function openModel(args: Arguments, terminal: Terminal, source = args.operands[0]): Promise<TableModel> {
  const options: ReadingOptions = {
    unseen: args.choice('unseen', ['report', 'error']),
    unknown: args.choice('unknown', ['report', 'ignore', 'error']),
    missing: args.list('missing'),
    onNotice: noticesTo(terminal),
  };
  const threads = args.integer('threads', 1);
  const bytes = await readModelFile(source);
  return TableModel.fromBytes(bytes, { ...options, source, threads }).catch(refuseAsModel(source));
}
