// What circuits do on a GPU. Start it with --import ./as-gpu.mjs.
import assert from 'node:assert/strict';
import { tf } from '@tensorweave/backend';
import { compile, hmmCircuit } from '@tensorweave/circuits';

const [ROWS, BATCH, COLUMNS] = [1024, 128, 4];
const rows = Array.from({ length: ROWS }, (_, row) => Array.from({ length: COLUMNS }, (_, i) => (row + i) % 3));

const backend = tf.backend();
const [write, readSync] = [backend.write.bind(backend), backend.readSync.bind(backend)];
let [uploads, downloads]: number[][] = [[], []];
// Indices do cross, since gather and scatterND check their range on the host. So do the constants of tf.zeros.
const isData = (values: unknown): boolean => values instanceof Float32Array && new Set(values).size > 1;
backend.write = (values, shape, dtype) => {
  if (isData(values)) uploads.push(values.length);
  return write(values, shape, dtype);
};
backend.readSync = (dataId) => {
  const values = readSync(dataId);
  if (isData(values)) downloads.push(values.length);
  return values;
};

for (const method of ['em', 'adam'] as const) {
  using model = await compile(hmmCircuit({ length: COLUMNS, units: 4, input: { type: 'categorical', categories: 3 } }));
  assert.equal(model.engine, 'ops');
  [uploads, downloads] = [[], []];
  const { history } = await model.fit(rows, { method, epochs: 3, batchSize: BATCH });
  assert(history[2].train > history[0].train);
  // The rows go over once. After that no batch of values crosses, in either direction.
  const large = (sizes: number[]): number[] => sizes.filter((size) => size >= BATCH * COLUMNS);
  assert.deepEqual([large(uploads), large(downloads)], [[ROWS * COLUMNS], []]);
}
