import { cpSync } from 'node:fs';
import { selectBackend, tf } from '@tensorweave/backend';
import { TensorDict } from '@tensorweave/tensordict';
import fc from 'fast-check';
import { load, PersistentTensorDict, save } from '../index.js';
import { pythonFile, scratchPaths } from '../testing/scratch.js';

const scratch = scratchPaths();
beforeAll(() => selectBackend('wasm'));

const ID = 2n ** 60n;
const ROWS = 12;
const record = (i) => ({
  obs: [i, i + 0.5],
  next: { id: ID + BigInt(i), time: i + 0.1 },
  label: `r${i}`,
  task: 'walk',
});
const stepsOf = (numbers) =>
  new TensorDict(
    {
      obs: numbers.map((i) => record(i).obs),
      next: {
        id: BigInt64Array.from(numbers, (i) => record(i).next.id),
        time: Float64Array.from(numbers, (i) => i + 0.1),
      },
      label: numbers.map((i) => `r${i}`),
      task: 'walk',
    },
    { batchSize: [numbers.length] },
  );
const all = [...Array(ROWS).keys()];

describe.each(['h5', 'zarr'])('PersistentTensorDict over %s', (extension) => {
  const opened = async (options?) => {
    const path = scratch(`steps.${extension}`);
    await save(stepsOf(all), path, { chunkRows: 5 });
    return PersistentTensorDict.open(path, options);
  };

  it('reads what at() gives in memory, and leaves no tensor behind', async () => {
    await using store = await opened();
    const memory = stepsOf(all);
    const before = tf.memory().numTensors;
    for (const index of [
      3,
      -1,
      '2:9:3',
      '5:5',
      [7, 0, 7],
      [
        [1, 2],
        [11, 1],
      ],
      all.map((i) => i % 5 === 0),
    ]) {
      using rows = await store.read(index as never);
      using expected = memory.at(index as never);
      expect([rows.batchSize, rows.toRecords()]).toEqual([expected.batchSize, expected.toRecords()]);
    }
    expect(tf.memory().numTensors).toBe(before);
    expect((await store.read(4, { keys: [['next', 'id']] })).toRecords()).toEqual([{ next: { id: ID + 4n } }]);
    await expect(store.read(ROWS)).rejects.toThrow(/out of range/);
    await expect(store.read(0, { keys: ['reward'] })).rejects.toThrow(/no 'reward'/);
  });

  it('keeps the last of any writes, even when they overlap in time', async () => {
    const store = await opened();
    const expected = all.map(record);
    const writes = fc.sample(fc.array(fc.tuple(fc.nat(ROWS - 1), fc.nat(99)), { minLength: 1 }), {
      seed: 3,
      numRuns: 10,
    });
    await Promise.all(
      writes.map((pairs) => {
        for (const [row, i] of pairs) expected[row] = { ...record(i), label: `r${row}` };
        using values = stepsOf(pairs.map(([, i]) => i)).exclude('label');
        return store.write(
          pairs.map(([row]) => row),
          values,
        );
      }),
    );
    await store.close();
    expect((await load(store.path, { exact: true })).toRecords()).toEqual(expected);
    await expect(store.read(0)).rejects.toThrow(/closed/);
  });

  it('refuses a write whole', async () => {
    await using store = await opened();
    await expect(store.write(0, { obs: [9, 9], reward: 1 })).rejects.toThrow(/reward/);
    await expect(store.write(0, { obs: [9, 9, 9] })).rejects.toThrow(/obs/);
    await expect(store.write(0, { obs: [9, 9], label: 'new' })).rejects.toThrow(/'label' is non-tensor/);
    await expect(store.write(0, { obs: [9, 9], task: 'run' })).rejects.toThrow(/'task' is one value/);
    await store.write(0, await store.read(0));
    expect((await store.read(0)).toRecords()).toEqual([record(0)]);
    await using readOnly = await opened({ writable: false });
    await expect(readOnly.write(0, { obs: 1 })).rejects.toThrow(/reading only/);
  });

  it('creates a large store from a schema, and broadcasts into it', async () => {
    const schema = { obs: [[256], 'float32'], next: { step: [[], 'int64'] } } as const;
    await using store = await PersistentTensorDict.create(scratch(`new.${extension}`), schema, {
      batchSize: [2_000_000],
    });
    await store.write('-2:', { obs: 2, next: { step: ID } });
    expect(store.keys({ includeNested: true, leavesOnly: true })).toEqual(
      expect.arrayContaining(['obs', ['next', 'step']]),
    );
    const rows = (await store.read([0, -1])).toRecords();
    expect(rows).toEqual([0, 2].map((x) => ({ obs: Array(256).fill(x), next: { step: x && ID } })));
  });
});

const layouts = [
  'big-endian',
  'blosc',
  'defaults',
  'edge-chunks',
  'float16',
  'fortran',
  'int64-and-bool',
  'missing-chunks',
];
it.each([
  ...layouts.flatMap((name) => [`zarr/v2-${name}.zarr`, `zarr/v3-${name}.zarr`]),
  ...['chunked-gzip.hdf5', 'big-endian.hdf5', 'float16.h5', 'dtypes.h5'].map((name) => `hdf5/${name}`),
])("swaps two rows of Python's %s", async (name) => {
  const path = scratch('copy');
  cpSync(pythonFile(name), path, { recursive: true });
  const before = await load(path, { exact: true });
  const store = await PersistentTensorDict.open(path);
  await store.write([0, -1], await store.read([-1, 0]));
  await store.close();
  const expected = before.clone().updateAt_(before.at([-1, 0]), [0, -1]);
  expect((await load(path, { exact: true })).toTypedArrays()).toEqual(expected.toTypedArrays());
});

it('refuses to write into shards', async () => {
  await using store = await PersistentTensorDict.open(pythonFile('zarr/v3-sharded.zarr'));
  await expect(store.write(0, await store.read(0))).rejects.toThrow(/cannot be written.*shards/);
});
