// Commands that give a line of answers for each row of a table.
import type { TableModel } from '@tensorweave/tables/inference';
import { Table, type ColumnSource } from '@tensorweave/host';
import { UsageError, type Arguments, type Flags } from './command.js';
import { inputPath } from './pipes.js';
import { readForModel } from './table-input.js';
import { writeCsv } from './table-output.js';
import type { Terminal } from './terminal.js';

export const KEEP_FLAG: Flags = {
  keep: { value: 'COLUMN', repeats: true, help: 'copy a column, such as an id, to the output' },
};

export type Answers = (readonly [string, ColumnSource])[];

/** The oddest rows differ only in their later digits. */
export const roundScore = (score: number): number => Math.round(score * 1e12) / 1e12;

export const floats = <T>(rows: readonly T[], valueOf: (row: T) => number): ColumnSource => ({
  type: 'float',
  values: new Float64Array(rows.map(valueOf)),
});

export const texts = <T>(rows: readonly T[], textOf: (row: T) => string): ColumnSource => ({
  type: 'text',
  values: rows.map((row) => textOf(row) || null),
});

/** The answers, after the columns of the table that `--keep` names. */
export function besideKept(table: Table, args: Arguments, answers: Answers): Table {
  const clash = answers.find(([name]) => args.list('keep').includes(name));
  if (clash) throw new UsageError(`--keep cannot copy "${clash[0]}", since the output has a column of that name.`);
  return new Table([...table.select(args.list('keep')).entries(), ...answers]);
}

/** Writes the answers to each batch of the table, which need not have the column that is `asked` for. */
export async function writeAnswers(
  model: TableModel,
  args: Arguments,
  terminal: Terminal,
  answer: (table: Table) => Answers,
  asked?: string,
): Promise<void> {
  const path = await inputPath(args.operands[1], terminal);
  async function* batches(): AsyncGenerator<Table> {
    for await (const table of readForModel(path, args, model, terminal, asked))
      yield besideKept(table, args, answer(table));
  }
  await writeCsv(batches(), args, terminal);
}
