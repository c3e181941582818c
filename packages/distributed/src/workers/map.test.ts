import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { selectBackend, tf } from '@tensorweave/backend';
import { loadMemmap, saveMemmap } from '@tensorweave/io';
import { ArrayStorage, fromSchema, lazyStack, TensorDict } from '@tensorweave/tensordict';
import fc from 'fast-check';
import { isShared, map, mapIter, shareMemory, WorkerError, WorkerPool } from '../index.js';
import { WindowStorage } from './window-storage.js';

const WORK = join(__dirname, '../testing/work.mjs');
const folder = mkdtempSync(join(tmpdir(), 'tensorweave-map-'));
const pool = new WorkerPool({ workers: 2 });
beforeAll(() => selectBackend('wasm'));
afterAll(() => pool.close().then(() => rmSync(folder, { recursive: true })));

const range = (count: number) => Array.from({ length: count }, (_, i) => i);
const rows = (count: number) => new TensorDict({ x: range(count) }, { batchSize: [count] });
const grid = () =>
  new TensorDict({ x: tf.reshape(tf.range(1, 25), [3, 4, 2]), z: tf.ones([3, 4]) }, { batchSize: [3, 4] });
const flat = (td: TensorDict, key: string) => Array.from(td.getTensor(key).dataSync());

it('maps every kind of entry, reports progress and leaks nothing', async () => {
  const ids = range(10).map((i) => 2n ** 60n + BigInt(i));
  const input = rows(10).set('id', ids).set(['deep', 'name'], range(10).map(String));
  const [before, progress] = [tf.memory().numTensors, [] as number[]];
  const result = await map(input, WORK, { pool, chunkSize: 4, onProgress: ({ done }) => progress.push(done) });
  expect(result.toRecords()).toEqual(range(10).map((i) => ({ x: i, y: 3 * i, id: ids[i], deep: { name: `${i}` } })));
  expect([progress.length, progress[2]]).toEqual([3, 10]);
  result.dispose();
  expect(tf.memory().numTensors).toBe(before);
  const live = flat(await map(rows(40), WORK, { pool, name: 'countTensors', chunkSize: 1 }), 'live');
  expect(new Set(live).size).toBe(1);
});

it('awaits the promise of a function that is not declared async, and frees its tensors', async () => {
  const live = flat(await map(rows(8), WORK, { pool, name: 'promised', chunkSize: 1 }), 'live');
  expect([live.length, new Set(live).size]).toEqual([8, 1]);
});

it('does not broadcast a short result over its rows of the destination', async () => {
  const out = rows(4);
  await expect(map(rows(4), WORK, { pool, name: 'firstRow', chunkSize: 2, out })).rejects.toThrow(/0:2 gave.*\[1\]/);
  expect(flat(out, 'x')).toEqual(range(4));
});

it('keeps the order of chunks and of keys', async () => {
  const input = new TensorDict({ shared: shareMemory(rows(5)).getEntry('x'), own: range(5) }, { batchSize: [5] });
  const result = await map(input, WORK, { pool, name: 'slowFirst', chunkSize: 2, args: 100 });
  expect(result.toRecords()).toEqual([100, 100, 102, 102, 104].map((start) => ({ start, order: 'shared,own' })));
});

it('takes other dims, lazy stacks, no rows and a destination', async () => {
  expect(flat(await map(grid(), WORK, { pool, dim: -1, chunkSize: 3 }), 'y')).toEqual(range(24).map((i) => 3 * i + 3));
  expect(flat(await map(lazyStack([rows(2), rows(2)]), WORK, { pool }), 'y')).toEqual([0, 3, 0, 3]);
  expect((await map(rows(0), WORK, { pool })).keys()).toEqual(['x', 'y']);
  const out = fromSchema({ x: [[]], y: [[], 'int64'] }, { batchSize: [3] });
  expect(await map(rows(3), WORK, { pool, out })).toBe(out);
  expect(out.toTypedArrays().y).toEqual(BigInt64Array.of(0n, 3n, 6n));
});

it.each([0, 1])('hands over shared memory and files themselves, cut along dim %d', async (dim) => {
  await saveMemmap(grid(), join(folder, `${dim}`));
  const [shared, file] = [shareMemory(grid()), await loadMemmap(join(folder, `${dim}`))];
  expect([grid(), shared, file].map(isShared)).toEqual([false, true, false]);
  for (const td of [shared, file]) {
    expect(flat(td, 'x')[0]).toBe(1);
    expect((await map(td, WORK, { pool, dim, chunkSize: 2, name: 'negateInPlace' })).keys()).toEqual([]);
    expect(flat(td, 'x')).toEqual(range(24).map((i) => -1 - i));
  }
});

it('reads a window as tf.slice does, at every row size', () => {
  const cases = fc.tuple(
    fc.array(fc.integer({ min: 1, max: 5 }), { minLength: 3, maxLength: 3 }),
    fc.nat(2),
    fc.nat(),
    fc.nat(),
  );
  const property = fc.property(cases, ([shape, dim, a, b]) => {
    const [start, last] = [a % shape[dim], b % shape[dim]].sort();
    const data = Float32Array.from(range(shape[0] * shape[1] * shape[2]));
    const window = new WindowStorage(new ArrayStorage(data, shape), dim, start, last + 1);
    const expected = tf.slice(tf.tensor(data, shape), [0, 0, 0].with(dim, start), [...window.shape]).dataSync();
    for (const size of range(expected.length + 1).filter((size) => expected.length % size === 0)) {
      expect(window.readRows(Int32Array.from(range(expected.length / size)), size)).toEqual(expected);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

it('runs only a few chunks ahead of its reader', async () => {
  const calls = new Int32Array(new SharedArrayBuffer(4));
  const results = mapIter(rows(100), WORK, { pool, name: 'countCalls', chunkSize: 1, args: calls });
  expect(flat((await results.next()).value!, 'x')).toEqual([0]);
  await new Promise((resolve) => setTimeout(resolve, 100));
  expect(calls[0]).toBeLessThanOrEqual(4);
  await results.return();
});

it('explains wrong arguments', async () => {
  await expect(map(rows(1), (() => {}) as any)).rejects.toThrow(/Export it from a module/);
  await expect(map(new TensorDict({}), WORK)).rejects.toThrow(/batchSize/);
  await expect(map(rows(1), WORK, { numWorkers: 2 } as any)).rejects.toThrow(/no option "numWorkers"/);
  await expect(map(rows(1), WORK, { pool, name: 'absent' })).rejects.toThrow(/exports no function "absent"/);
});

describe('faults', () => {
  const single = new WorkerPool({ workers: 1 });
  const misbehave = (args: string, more = {}) =>
    map(rows(6), WORK, { pool: single, name: 'misbehave', chunkSize: 2, args, ...more });
  afterAll(() => single.close());

  it.each([
    ['throws', /bad row/],
    ['returns a number', /must return a tensordict/],
    ['exits', /exited with code: 3/],
    ['crashes', /from a timer/],
  ])('rejects with the error and the chunk when a worker %s', async (fault, message) => {
    const before = tf.memory().numTensors;
    const error = await misbehave(fault).catch((error) => error);
    expect(error).toBeInstanceOf(WorkerError);
    expect(error.chunk).toEqual({ index: 2, start: 4, stop: 6 });
    expect(error.cause.message).toMatch(message);
    expect(tf.memory().numTensors).toBe(before + 1);
  });

  it('stops a worker in an endless loop on abort, and the pool goes on', async () => {
    const [controller, reason] = [new AbortController(), new Error('enough')];
    const onProgress = ({ done }: { done: number }) => done === 4 && setTimeout(() => controller.abort(reason), 50);
    await expect(misbehave('spins', { signal: controller.signal, onProgress })).rejects.toBe(reason);
    expect(flat(await map(rows(2), WORK, { pool: single }), 'y')).toEqual([0, 3]);
  });
});
