import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { selectBackend, tf } from '@tensorweave/backend';
import { Table } from '@tensorweave/host';
import { nonTensor, tensor, TensorClass } from '@tensorweave/tensorclass';
import { LazyStackedTensorDict, lazyStack, TensorDict, UnbatchedTensor } from '@tensorweave/tensordict';
import * as io from './index.js';
import { pythonFile, scratchPaths } from './testing/scratch.js';
import { writeZip } from './zip/write.js';

const scratch = scratchPaths();
beforeAll(() => selectBackend('wasm'));

const RECORDS = Array.from({ length: 7 }, (_, i) => ({ id: 2 ** 40 + i, x: i + 0.1, name: `né ${i}` }));
const FORMATS = 'memmap consolidated archive hdf5 zarr npz parquet arrow csv json jsonl mds'.split(
  ' ',
) as io.FormatName[];

describe.each(FORMATS)('a table as %s', (format) => {
  const path = scratch('table');
  beforeAll(() => io.convert(scratch('table.json', JSON.stringify(RECORDS)), path, { to: format }));

  it('streams in batches, with nothing rounded', async () => {
    const batches: unknown[] = [];
    for await (const table of io.readBatches(path, { batchSize: 3, format })) batches.push(table.toRecords());
    expect(batches).toEqual([RECORDS.slice(0, 3), RECORDS.slice(3, 6), RECORDS.slice(6)]);
  });

  it('loads some columns and rows, and leaves no tensor behind', async () => {
    const before = tf.memory().numTensors;
    const td = await io.load(path, { format, columns: ['name', 'x'], rows: [2, 4] });
    expect(td.toRecords()).toEqual([2, 3].map((i) => ({ name: `né ${i}`, x: Math.fround(i + 0.1) })));
    td.dispose();
    await expect(io.load(path, { format })).rejects.toThrow(/'id'.*largeIntegers/);
    await expect(io.load(path, { format, columns: ['y'] })).rejects.toThrow(/no column 'y'/);
    expect(tf.memory().numTensors).toBe(before);
    expect((await io.load(path, { format, exact: true })).toRecords()).toEqual(RECORDS);
  });
});

describe('load and save', () => {
  it('bring back a tensorclass', async () => {
    class Sample extends TensorClass({ x: tensor('float32'), name: nonTensor() }) {}
    const path = scratch('samples.data');
    await io.writeParquet(new Sample({ x: [1.5, 2], name: ['a', 'b'] }, { batchSize: [2] }), path);
    const samples = await io.readParquet(path, { as: Sample });
    expect([samples instanceof Sample, samples.x.arraySync(), samples.name]).toEqual([true, [1.5, 2], ['a', 'b']]);
  });

  it.each(['memmap', 'archive', 'consolidated'] as const)('bring back a lazy stack from %s', async (format) => {
    const path = scratch('ragged');
    await io.save(lazyStack([new TensorDict({ x: [1] }), new TensorDict({ x: [2, 3] })]), path, { format });
    const stack = await io.load(path, { lazy: true });
    expect([stack instanceof LazyStackedTensorDict, stack.toRecords()]).toEqual([true, [{ x: [1] }, { x: [2, 3] }]]);
    await expect(io.load(path)).rejects.toThrow(/differ in 'x'.*lazy: true/);
  });

  it('save the values of the moment of the call', async () => {
    const [td, path] = [new TensorDict({ x: [1, 2] }, { batchSize: [2] }), scratch('x.jsonl')];
    const saving = io.writeJson(td, path);
    td.dispose();
    await saving;
    expect(readFileSync(path, 'utf8')).toBe('{"x":1}\n{"x":2}\n');
  });

  it('exchange tables with apache-arrow', async () => {
    const source = new TensorDict(
      {
        x: [
          [1, 2],
          [3, 4],
        ],
        meta: { name: ['a', 'b'] },
      },
      { batchSize: [2] },
    );
    const table = await io.toArrow(source);
    expect([table.numRows, [...table.getChild('x')!.get(1)], table.getChild('meta')!.get(0).name]).toEqual([
      2,
      [3, 4],
      'a',
    ]);
    expect((await io.fromArrow(table, { rows: [1] })).toRecords()).toEqual([{ x: [3, 4], meta: { name: 'b' } }]);
  });

  it('write Parquet row by row, with null for NaN', async () => {
    const path = scratch('rows.parquet');
    await io.writeParquetRows([{ x: 1.5 }, { x: NaN, n: 2 }], path, { x: 'float', n: 'integer' });
    await expect(io.writeParquetRows([{ x: 'a' }], path, { x: 'float' })).rejects.toThrow(/row 1 has 'a'/);
    expect((await io.readTable(path)).toRecords()).toEqual([
      { x: 1.5, n: null },
      { x: null, n: 2 },
    ]);
  });

  it('describe a file of Python', async () => {
    const { format, batchSize, entries } = await io.describeFile(pythonFile('memmap/flat'));
    expect([format, batchSize, entries[0].key, entries[0].shape]).toEqual(['memmap', [6], ['state'], [6, 3]]);
  });
});

describe('guards', () => {
  const small = () => new TensorDict({ x: [1, 2] }, { batchSize: [2] });

  it('keep the old file when a key cannot be held, or a stream fails', async () => {
    const path = scratch('old.csv', 'old');
    await expect(io.save(small().set('w', new UnbatchedTensor(tf.ones([2]))), path)).rejects.toThrow(
      /'w' is an unbatched/,
    );
    const failing = function* () {
      yield new Table({ x: [1] });
      throw new Error('the source broke');
    };
    await expect(io.writeTable(failing(), path)).rejects.toThrow(/the source broke/);
    expect(readFileSync(path, 'utf8')).toBe('old');
  });

  it('never replace a folder of other files', async () => {
    const notes = scratch('notes.txt', 'mine');
    await expect(io.save(small(), dirname(notes))).rejects.toThrow(/holds other files/);
    expect(existsSync(notes)).toBe(true);
  });

  it('never bring a deleted folder back from what a killed save left', async () => {
    const path = scratch('steps');
    await io.save(small(), path);
    renameSync(path, join(dirname(path), '.steps.tensorweave-1-0-ready'));
    await expect(io.load(path)).rejects.toThrow(/no such file/);
  });

  it('keep keys and members inside their folder', async () => {
    const path = scratch('steps');
    await io.save(new TensorDict({ '../x': [1] }), path);
    expect((await io.load(path)).keys()).toEqual(['../x']);
    renameSync(join(path, '..%2Fx.memmap'), join(path, '../x.memmap'));
    await expect(io.load(path)).rejects.toThrow(/is missing/);
    const [zip, folder] = [scratch('bad.tdz'), scratch('out')];
    await writeZip(zip, [
      ['meta.json', '{}'],
      ['../x.memmap', 'abcd'],
    ]);
    await expect(io.unpackMemmap(zip, folder)).rejects.toThrow(/'..\/x.memmap' leads outside/);
  });

  it('refuse a declared size before allocating', async () => {
    const path = scratch('huge.zarr');
    await io.save(small(), path);
    const file = join(path, 'x/zarr.json');
    writeFileSync(
      file,
      readFileSync(file, 'utf8')
        .replace('"shape":[2]', '"shape":[2,1000000000]')
        .replace('"chunk_shape":[2]', '"chunk_shape":[1,1]'),
    );
    rmSync(join(path, 'x/c'), { recursive: true });
    await expect(io.load(path)).rejects.toThrow(/8000000000 bytes, which is over the limit/);
  });
});
