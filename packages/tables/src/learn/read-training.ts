import { CircuitError } from '@tensorweave/circuit-core';
import { resolveReading, type ReadingOptions } from '../notices.js';
import { Relations, type ValueRows } from '../relations/relations.js';
import type { Schema } from '../schema.js';
import { CodeStore } from './code-store.js';
import type { TableFitOptions } from './options.js';
import type { Pause } from './pause.js';
import { LIMITS } from './plan.js';
import type { RowSource } from './read-rows.js';
import { findRelations } from './relations/find-relations.js';
import { RowSampler, sampleRoom, type RowSample } from './row-sample.js';

const DEFAULT_MEMORY = 2 ** 27;

/** One pass over the rows. It checks every cell, and gives the number of rows. */
export async function eachRun(
  source: RowSource,
  schema: Schema,
  visit: (run: ValueRows) => void,
  reading = resolveReading({ onNotice: () => {} }),
): Promise<number> {
  let rows = 0;
  for await (const table of source()) {
    rows += table.numRows;
    for (const run of schema.encode(table, reading)) visit(run);
  }
  return rows;
}

export interface TrainingData {
  readonly relations: Relations;
  readonly store: CodeStore;
  /** Its `positions` count as the store's do. */
  readonly sample: RowSample;
}

/** Samples the rows, finds their relations and stores their codes. A long table with relations is read twice for that. */
export async function readTraining(
  source: RowSource,
  schema: Schema,
  expected: number,
  options: TableFitOptions & { reading: Required<ReadingOptions>; pause: Pause },
): Promise<TrainingData> {
  const { length } = schema.columns;
  const roomFor = ({ variables }: Relations): number =>
    Math.max(1, Math.min(expected, Math.floor((options.memory ?? DEFAULT_MEMORY) / 2 / variables.length)));
  const plain = new Relations(schema, []);
  const isWhole = expected <= Math.min(sampleRoom(length), roomFor(plain));
  const sampler = new RowSampler(length, Math.min(expected, sampleRoom(length)));
  let store = isWhole ? undefined : new CodeStore(plain, roomFor(plain));
  const pass = async (visit: (run: ValueRows) => void, reading?: Required<ReadingOptions>): Promise<void> => {
    const rows = await eachRun(source, schema, visit, reading).catch((error: unknown) => {
      if (!(error instanceof CircuitError)) throw error;
      throw new CircuitError(`${error.message} If the column holds categories, say so with the option "types".`);
    });
    if (rows === expected) return;
    throw new CircuitError(
      `The stream gave ${expected} rows, and then ${rows}. Each call must open it anew, on the same rows.`,
    );
  };
  await pass((run) => (sampler.add(run), store?.add(run)), { ...options.reading, unseen: 'report' });
  const sample = sampler.finish();
  if (sample.codes.rows === 0) throw new CircuitError('The table has no row with a value to learn from.');

  const specs = options.relations === false ? [] : await findRelations(schema.columns, sample, options.pause);
  const relations = new Relations(schema, specs);
  if (!store) {
    const positions = sample.positions.map((_, row) => row);
    return { relations, store: CodeStore.of(relations, sample), sample: { ...sample, positions } };
  }
  if (relations.linked.length + relations.gapVariables.size > 0) {
    const linked = (store = new CodeStore(relations, roomFor(relations)));
    await pass((run) => linked.add(run));
  }
  return { relations, store, sample };
}

export async function readValidation(
  source: RowSource,
  schema: Schema,
  reading: Required<ReadingOptions>,
): Promise<RowSample> {
  const { length } = schema.columns;
  const sampler = new RowSampler(length, Math.min(LIMITS.validRows, sampleRoom(length)));
  await eachRun(source, schema, (run) => sampler.add(run), reading);
  const sample = sampler.finish();
  if (sample.codes.rows > 0) return sample;
  throw new CircuitError('The validation table has no rows with values. Leave it out to have some held out.');
}
