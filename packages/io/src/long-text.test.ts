// Non-tensor columns that are long enough to stay on disk.
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { selectBackend } from '@tensorweave/backend';
import { Table } from '@tensorweave/host';
import { NonTensorStack, TensorDict } from '@tensorweave/tensordict';
import { withInput } from './api/read-table.js';
import { withTree } from './api/read-tree.js';
import * as io from './index.js';
import { loadTree } from './tensors/load.js';
import { scratchPaths } from './testing/scratch.js';

const scratch = scratchPaths();
beforeAll(() => selectBackend('cpu'));

const COUNT = 20_000;
const texts = (start: number, stop: number) => Array.from({ length: stop - start }, (_, i) => `é"]},😀 ${start + i}`);
const rows = (start: number, stop: number) =>
  new TensorDict({ x: new Float32Array(stop - start), text: texts(start, stop) }, { batchSize: [stop - start] });
const textAt = async (path: string, options = {}) => (await io.load(path, options)).getNonTensor('text');
const saved = async (name = 'a') => {
  const path = scratch(name);
  await io.save(rows(0, COUNT), path);
  return path;
};
// Jest's own comparison is slow on long lists.
const expectSame = (actual: unknown, expected: unknown) =>
  expect(JSON.stringify(actual) === JSON.stringify(expected)).toBe(true);

describe.each(['a', 'a.zarr', 'a.h5', 'a.tdz'])('in %s', (name) => {
  it('streams in and out whole, with gaps, and by ranges', async () => {
    const [path, csv] = [scratch(name), scratch('back.csv')];
    const [text, gaps] = [texts(0, COUNT), texts(0, COUNT).map((cell, i) => (i % 9000 ? cell : null))];
    const table = new Table({ text, gaps });
    await io.writeTable([table.slice(0, 9001), table.slice(9001, COUNT)], path);
    await io.convert(path, csv);
    const back = await io.readTable(csv);
    expectSame([back.column('text').values, back.column('gaps').values], [text, gaps]);
    expect(await textAt(path, { rows: [16_380, 16_390] })).toEqual(texts(16_380, 16_390));
  });

  it('keeps two batch dimensions', async () => {
    const path = scratch(name);
    const text = texts(0, COUNT / 2).map((cell) => [cell, `${cell}!`]);
    const td = TensorDict.fromSchema({ x: [[]] }, { batchSize: [COUNT / 2, 2] });
    await io.save(td.set('text', new NonTensorStack(text)), path);
    expectSame(await textAt(path), text);
  });
});

it.each(['a.tdz', 'a.npz'])('notices a changed digit in %s', async (name) => {
  const path = await saved(name);
  const bytes = readFileSync(path);
  const digits = Buffer.from(name === 'a.tdz' ? '12345' : [...'12345'].join('\0\0\0'));
  bytes[bytes.indexOf(digits)] ^= 2;
  writeFileSync(path, bytes);
  await expect(io.load(path)).rejects.toThrow(/checksum/);
});

describe('in a memmap folder', () => {
  it('grows in place, as JSON, and shows in the open tensordict beside the rows of another writer', async () => {
    const path = await saved();
    const [td, list] = [await io.loadMemmap(path), join(path, 'text/meta.json')];
    const { ino } = statSync(list);
    await io.appendMemmap(td, rows(COUNT, COUNT + 2));
    expectSame(td.getNonTensor('text'), texts(0, COUNT + 2));
    await io.appendMemmap(path, rows(COUNT + 2, COUNT + 3));
    await io.appendMemmap(td, rows(COUNT + 3, COUNT + 5));
    expectSame(td.getNonTensor('text'), texts(0, COUNT + 5));
    expectSame(JSON.parse(readFileSync(list, 'utf8')).data, texts(0, COUNT + 5));
    expect(statSync(list).ino).toBe(ino);
  });

  it('leaves a copy of an open tensordict as it was, through an append', async () => {
    const td = await io.loadMemmap(await saved());
    const [copy, stack] = [td.clone(), td.getEntry('text')];
    await io.appendMemmap(td, rows(COUNT, COUNT + 2));
    expectSame(copy.getNonTensor('text'), texts(0, COUNT));
    expectSame(stack.values, texts(0, COUNT));
    expectSame(td.getNonTensor('text'), texts(0, COUNT + 2));
  });

  it('gives a reader the rows that it opened, through an append', async () => {
    const path = await saved();
    const td = await withInput(path, undefined, (input) =>
      withTree(input, {}, (root) => io.appendMemmap(path, rows(0, 9)).then(() => loadTree(root, {}))),
    );
    expectSame(td.getNonTensor('text'), texts(0, COUNT));
  });

  it('undoes a list that a killed append left open', async () => {
    const path = await saved();
    const list = join(path, 'text/meta.json');
    const old = readFileSync(list);
    writeFileSync(
      join(path, '.tensorweave-journal'),
      JSON.stringify({ version: 2, files: [['text/meta.json', old.length]] }),
    );
    writeFileSync(list, Buffer.concat([old.subarray(0, -2), Buffer.from(',"ha')]));
    expectSame(await textAt(path), texts(0, COUNT));
    await io.appendMemmap(path, rows(COUNT, COUNT + 1));
    expectSame(await textAt(path), texts(0, COUNT + 1));
  });

  it.each([-1, 1])('refuses a list that is off by %i values', async (off) => {
    const path = await saved();
    const list = join(path, 'text/meta.json');
    writeFileSync(list, JSON.stringify({ ...JSON.parse(readFileSync(list, 'utf8')), data: texts(0, COUNT + off) }));
    await expect(io.convert(path, scratch('b.zarr'))).rejects.toThrow(
      `${path}: text/meta.json cannot be read: its values do not fit`,
    );
  });
});
