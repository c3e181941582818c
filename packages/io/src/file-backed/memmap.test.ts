import { readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { selectBackend, tf } from '@tensorweave/backend';
import { nonTensor, tensor, TensorClass } from '@tensorweave/tensorclass';
import { fromTypedArrays, LazyStackedTensorDict, lazyStack, TensorDict } from '@tensorweave/tensordict';
import fc from 'fast-check';
import * as io from '../index.js';
import { scratchPaths } from '../testing/scratch.js';

const scratch = scratchPaths();
beforeAll(() => selectBackend('wasm'));

const ID = 2n ** 60n;
const steps = (start, count) => {
  const rows = Array.from({ length: count }, (_, i) => start + i);
  return new TensorDict(
    {
      obs: rows.map((i) => [i, -i]),
      next: { id: BigInt64Array.from(rows, (i) => ID + BigInt(i)) },
      label: rows.map((i) => `r${i}`),
    },
    { batchSize: [count] },
  );
};
const floatsIn = (path) => [...new Float32Array(new Uint8Array(readFileSync(path)).buffer)];

describe('a memmap folder', () => {
  it('gives any rows, by positional reads at first and then through the mapping', async () => {
    const td = await io.saveMemmap(steps(0, 500), scratch('steps'));
    const rows = fc.array(fc.integer({ min: -500, max: 499 }), { minLength: 1, maxLength: 40 });
    fc.assert(
      fc.property(rows, (index) => {
        using batch = td.at(index);
        const expected = index.map((i) => (i + 500) % 500);
        expect(batch.toRecords()).toEqual(
          expected.map((i) => ({ obs: [i, -i], next: { id: ID + BigInt(i) }, label: `r${i}` })),
        );
      }),
      { seed: 1, numRuns: 60 },
    );
    if (process.platform !== 'linux') return;
    const isMapped = () => readFileSync('/proc/self/maps', 'utf8').includes(io.savedPath(td));
    expect(isMapped()).toBe(true);
    td.dispose();
    await new Promise((resolve) => setTimeout(resolve, 600));
    expect(isMapped()).toBe(false);
  });

  it('gives the same rows when a second thread shares the copying', async () => {
    const count = 5003;
    const x = Int32Array.from({ length: 3 * count }, (_, i) => i);
    const td = await io.saveMemmap(fromTypedArrays({ x }, { batchSize: [count] }), scratch('numbers'));
    for (let step = 2; step < 200; step++) {
      const rows = Int32Array.from({ length: count }, (_, i) => (i * step) % count);
      using batch = td.at(rows);
      const found = batch.getTensor('x').dataSync();
      expect(found.findIndex((value, i) => value !== 3 * rows[Math.floor(i / 3)] + (i % 3))).toBe(-1);
    }
  });

  it('writes rows in place, where every other opening sees them', async () => {
    const path = scratch('steps');
    const [writer, reader] = [await io.saveMemmap(steps(0, 3), path), await io.loadMemmap(path)];
    expect(reader.getTensor('obs').dataSync()[2]).toBe(1);
    writer.assignAt_({ obs: [7, 8], next: { id: 5n - ID } }, 1);
    expect(floatsIn(join(path, 'obs.memmap'))).toEqual([0, -0, 7, 8, 2, -2]);
    expect(readFileSync(join(path, 'next/id.memmap')).readBigInt64LE(8)).toBe(5n - ID);
    expect(reader.getTensor('obs').dataSync()[2]).toBe(7);
  });

  it('stores changes to non-tensor data, from two openings', async () => {
    const path = scratch('steps');
    const first = await io.saveMemmap(steps(0, 3).select('label').set('task', 'walk'), path);
    const second = await io.loadMemmap(path);
    first.assignAt_({ label: 'a', task: 'run' }, 0);
    second.setAt_('label', 'c', 2);
    expect((await io.load(path)).toDict()).toEqual({ label: ['a', 'r1', 'c'], task: ['run', 'walk', 'walk'] });
    const single = await io.consolidate(first, scratch('steps.bin'));
    expect(() => single.setAt_('label', 'b', 1)).toThrow(/'label' is non-tensor data/);
    expect(single.get('label')).toEqual(['a', 'r1', 'r2']);
  });

  it('keeps float64 and float16 exactly', async () => {
    const half = { dtype: 'float16', shape: [2], data: Uint16Array.of(0x3c01, 0x7bff) };
    const source = fromTypedArrays({ half, wide: Float64Array.of(0.1, 1e300) }, { batchSize: [2] });
    const path = scratch('exact');
    const td = await io.saveMemmap(source, path);
    expect(td.at([1, 0]).toTypedArrays()).toEqual({
      half: Float32Array.of(65504, 1 + 2 ** -10),
      wide: Float64Array.of(1e300, 0.1),
    });
    expect([...readFileSync(join(path, 'half.memmap'))]).toEqual([1, 0x3c, 0xff, 0x7b]);
  });

  it('refuses a write that would not reach the files', async () => {
    const path = scratch('steps');
    const td = await io.saveMemmap(steps(0, 2), path);
    expect(() => td.set('extra', [1, 2])).toThrow(/locked/);
    const readOnly = await io.loadMemmap(path, { writable: false });
    expect(() => readOnly.assignAt_({ obs: [9, 9] }, 0)).toThrow(/obs\.memmap: it is open for reading only/);
    expect(floatsIn(join(path, 'obs.memmap'))).toEqual([0, -0, 1, -1]);
  });

  it('reports a file that is cut off or replaced after it was mapped', async () => {
    const path = scratch('steps');
    const td = await io.saveMemmap(steps(0, 5000), path);
    td.at('::2');
    truncateSync(join(path, 'obs.memmap'), 8);
    expect(() => td.at(4999)).toThrow(/obs\.memmap: it is cut off/);
    await io.save(steps(1, 5000), path);
    expect(() => td.at(0)).toThrow(/replaced.*refreshMemmap/);
    expect((await io.refreshMemmap(td)).getAt('obs', 0).arraySync()).toEqual([1, -1]);
  });

  it('makes a folder beyond 4 GB at once, and reaches its last row', async () => {
    const path = scratch('large');
    const td = await io.memmapLike({ obs: [[1024], 'float32'] }, path, { batchSize: [1_100_000] });
    td.assignAt_(3, -1);
    expect(statSync(join(path, 'obs.memmap')).size).toBe(1_100_000 * 4096);
    expect(
      td
        .at('-300:')
        .getTensor('obs')
        .dataSync()
        .reduce((sum, x) => sum + x, 0),
    ).toBe(3 * 1024);
    expect(() => td.get('obs')).toThrow(/over the limit.*minibatches/);
  });

  it('opens some columns and rows', async () => {
    const path = scratch('steps');
    await io.save(steps(0, 5), path);
    const td = await io.loadMemmap(path, { columns: ['obs'], rows: [2, 4] });
    expect(td.toRecords()).toEqual([{ obs: [2, -2] }, { obs: [3, -3] }]);
    expect([io.isMemmap(td), io.isMemmap(td.reshape([1, 2])), io.isMemmap(td.at(0))]).toEqual([true, true, false]);
  });

  it('keeps a ragged lazy stack lazy', async () => {
    const ragged = lazyStack([new TensorDict({ x: [1] }), new TensorDict({ x: [2, 3] })]);
    const td = await io.saveMemmap(ragged, scratch('ragged'));
    expect(td).toBeInstanceOf(LazyStackedTensorDict);
    expect((await io.refreshMemmap(td)).toRecords()).toEqual([{ x: [1] }, { x: [2, 3] }]);
  });
});

describe('growing a folder', () => {
  it('appends rows, which others see after a refresh', async () => {
    const path = scratch('steps');
    const td = await io.saveMemmap(steps(0, 2), path);
    await io.appendMemmap(path, steps(2, 3));
    expect(td.toRecords()).toEqual(steps(0, 2).toRecords());
    await io.appendMemmap(td, steps(5, 1));
    expect(td.toRecords()).toEqual(steps(0, 6).toRecords());
    expect(td.isLocked).toBe(true);
  });

  it('starts from no rows', async () => {
    const td = await io.memmapLike(steps(0, 1), scratch('empty'), { batchSize: [0] });
    await io.appendMemmap(td, steps(0, 2));
    expect(td.toRecords()).toEqual(steps(0, 2).toRecords());
  });

  it.each([
    [(rows) => rows.exclude('obs'), /'obs' is in the folder/],
    [(rows) => rows.set('obs', [[1, 2, 3]]), /\[1, 3\] to \[2, 2\] in 'obs'/],
    [(rows) => rows.set(['next', 'id'], [0.5]), /next\/id.*cannot hold 0.5/],
  ])('leaves the folder as it was when rows do not fit (%#)', async (spoil, message) => {
    const path = scratch('steps');
    await io.save(steps(0, 2), path);
    await expect(io.appendMemmap(path, spoil(steps(2, 1)))).rejects.toThrow(message);
    expect((await io.loadMemmap(path)).toRecords()).toEqual(steps(0, 2).toRecords());
  });

  it('adds entries, with the levels above them', async () => {
    const path = scratch('steps');
    const td = await io.saveMemmap(steps(0, 2), path);
    const made = await io.makeMemmap(td, ['stats', 'sum'], [2, 1], { dtype: 'float64' });
    await io.makeMemmap(td, 'done', tf.tensor([true, false]));
    td.setAt_(['stats', 'sum'], 0.1, 1);
    expect(made.storedType).toBe('float64');
    expect((await io.loadMemmap(path)).at(1).toRecords()).toMatchObject([{ stats: { sum: [0.1] }, done: false }]);
    await expect(io.makeMemmap(td, 'done', [2])).rejects.toThrow(/'done' exists/);
    await expect(io.makeMemmap(td, 'short', [1])).rejects.toThrow(/'short' has the shape \[1\]/);
  });

  it('keeps a tensorclass over its files', async () => {
    class Step extends TensorClass({ obs: tensor('float32', { shape: [2] }), label: nonTensor() }) {}
    const path = scratch('steps');
    await io.save(steps(0, 2).exclude('next'), path);
    const td = await io.loadMemmap(path, { as: Step });
    await io.appendMemmap(td, steps(2, 1).exclude('next'));
    expect([td instanceof Step, io.isMemmap(td), td.at(2).label]).toEqual([true, true, 'r2']);
  });
});

describe('single files', () => {
  it('packs and unpacks an archive, and repairs its checksums after a write', async () => {
    const [folder, archive, again] = [scratch('steps'), scratch('steps.tdz'), scratch('again')];
    await io.save(steps(0, 2), folder);
    await io.packMemmap(folder, archive);
    expect([archive, folder, again].map(io.isMemmapArchive)).toEqual([true, false, false]);
    await expect(io.loadArchive(archive).then((td) => td.fill_('obs', 1))).rejects.toThrow(/reading only/);
    (await io.loadArchive(archive, { writable: true })).fill_('obs', 4);
    await expect(io.load(archive, { exact: true })).rejects.toThrow(/checksum.*refreshArchiveChecksums/);
    await io.refreshArchiveChecksums(archive);
    await io.unpackMemmap(archive, again);
    expect(floatsIn(join(again, 'obs.memmap'))).toEqual([4, 4, 4, 4]);
  });

  it.each([undefined, 'steps.bin'])('consolidates into %s', async (name) => {
    const source = steps(0, 3);
    const td = await io.consolidate(source, name && scratch(name));
    expect([source, td].map(io.isConsolidated)).toEqual([false, true]);
    expect(td.toRecords()).toEqual(source.toRecords());
  });

  it('opens an array again from its description', async () => {
    const td = await io.consolidate(steps(0, 3), scratch('steps.bin'));
    const id = new io.MemoryMappedTensor(JSON.parse(JSON.stringify(td.getEntry(['next', 'id']))));
    expect(id.readAll().data).toEqual(BigInt64Array.of(ID, ID + 1n, ID + 2n));
  });
});
