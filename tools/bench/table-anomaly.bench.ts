// How well `anomaly` finds one wrong cell, and how many clean rows it flags, on the tables that `score_tables.py` reads.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { RandomStream } from '@tensorweave/host';
import { readTable } from '@tensorweave/io/tables';
import { TableModel } from '@tensorweave/tables';
import { mean } from '#examples/lib/mean.js';
import type { Section } from './harness.js';

type Listing = Record<string, { file: string; categories?: string[] }>;

async function measure(path: string, categories: readonly string[]): Promise<Record<string, number>> {
  const stream = new RandomStream(0);
  const rows = stream.shuffle((await readTable(path)).toRecords());
  const [train, test] = [rows.slice(0, 0.8 * rows.length), rows.slice(0.8 * rows.length)];
  const types = Object.fromEntries(categories.map((name) => [name, 'category' as const]));
  using model = await TableModel.fit(train, { types, onNotice: () => {} });
  const spoilt = test.map((row) => {
    for (;;) {
      const { name } = model.columns[stream.integer(model.columns.length)];
      const value = train[stream.integer(train.length)][name];
      if (value !== null && value !== row[name]) return { ...row, [name]: value };
    }
  });
  const [clean, wrong, own] = [test, spoilt, train].map((some) => model.anomaly(some).map(({ score }) => score));
  const flagged = (scores: number[]): number => 100 * mean(scores.map((score) => Number(score > 0.99)));
  return {
    AUC: mean(wrong.map((score) => mean(clean.map((other) => (Math.sign(score - other) + 1) / 2)))),
    '% of new rows over 0.99': flagged(clean),
    '% of training rows over 0.99': flagged(own),
  };
}

export default async function tableAnomaly(): Promise<Section[]> {
  const folder = process.env.TENSORWEAVE_TABLES;
  if (!folder) {
    console.log('table-anomaly is skipped: TENSORWEAVE_TABLES names no folder with a tables.json.');
    return [];
  }
  const { tables } = JSON.parse(readFileSync(join(folder, 'tables.json'), 'utf8')) as { tables: Listing };
  const results = new Map<string, Record<string, number>>();
  for (const [name, { file, categories = [] }] of Object.entries(tables)) {
    results.set(name, await measure(join(folder, file), categories));
  }
  const all = [...results.values()];
  results.set('mean', Object.fromEntries(Object.keys(all[0]).map((key) => [key, mean(all.map((each) => each[key]))])));
  const rows = Array.from(results, ([table, figures]) => ({ table, ...figures }));
  return [{ title: 'One cell of each test row is replaced by another value of its column', rows }];
}
