import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { selectBackend } from '@tensorweave/backend';
import { NonTensorData, TensorDict } from '@tensorweave/tensordict';
import { withInput } from './api/read-table.js';
import { withTree } from './api/read-tree.js';
import { targetOf } from './fs/atomic.js';
import * as io from './index.js';
import { loadTree } from './tensors/load.js';
import { pythonFile, scratchPaths } from './testing/scratch.js';

const scratch = scratchPaths();
beforeAll(() => selectBackend('wasm'));

const rows = (...x: number[]) => new TensorDict({ x }, { batchSize: [x.length] });
const valuesAt = async (path: string) => (await io.load(path)).getTensor('x').arraySync();
const saved = async (name: string, td: TensorDict = rows(1, 2)) => {
  const path = scratch(name);
  await io.save(td, path);
  return path;
};

describe('saving over a path', () => {
  it.each(['a', 'a.zarr', 'a.mds'])("keeps a user's file in the store %s", async (name) => {
    const path = await saved(name);
    writeFileSync(join(path, '.DS_Store'), '');
    await io.save(rows(3), path);
    mkdirSync(join(path, 'notes'));
    writeFileSync(join(path, 'notes/todo.txt'), 'mine');
    await expect(io.save(rows(4), path)).rejects.toThrow(/other files, such as 'todo.txt'/);
    expect([await valuesAt(path), readFileSync(join(path, 'notes/todo.txt'), 'utf8')]).toEqual([[3], 'mine']);
  });

  it('keeps the folder that a roundabout path names', async () => {
    const file = scratch('notes.txt', 'mine');
    await expect(io.save(rows(1), `${dirname(file)}/absent/..`)).rejects.toThrow(/other files/);
    expect(readFileSync(file, 'utf8')).toBe('mine');
    // Not through `save`: if this broke, that would replace the current folder.
    expect(() => targetOf('')).toThrow(/path is empty/);
  });

  it('refuses what could not be loaded again', async () => {
    const path = await saved('a');
    const value = Array(70)
      .fill(0)
      .reduce((inner) => ({ inner }), 1);
    await expect(io.save(rows(3).set('deep', new NonTensorData(value)), path)).rejects.toThrow(/'deep'.*nested/);
    await expect(io.save(rows(3).set(Array(70).fill('k'), [1]), path)).rejects.toThrow(/nested 65 deep/);
    expect(await valuesAt(path)).toEqual([1, 2]);
  });

  it.each(['a', 'a.zarr'])('does not give a reader of %s the new numbers under the old structure', async (name) => {
    const path = await saved(name);
    const loading = withInput(path, undefined, (input) =>
      withTree(input, {}, (root) => io.save(rows(3, 4), path).then(() => loadTree(root, {}))),
    );
    await expect(loading).rejects.toThrow(/replaced after it was opened/);
  });

  it.each(['a.h5', 'a.zarr'])('stops the writes of an open %s', async (name) => {
    const path = await saved(name);
    await using store = await io.PersistentTensorDict.open(path);
    await io.save(rows(3, 4), path);
    await expect(store.write(0, { x: 9 })).rejects.toThrow(/replaced after it was opened/);
    expect(await valuesAt(path)).toEqual([3, 4]);
  });
});

describe('appending', () => {
  it('takes calls that overlap in turn', async () => {
    const td = await io.loadMemmap(await saved('a'));
    await Promise.all([3, 4, 5].map((x) => io.appendMemmap(td, rows(x))));
    expect(td.getTensor('x').arraySync()).toEqual([1, 2, 3, 4, 5]);
  });

  it("leaves another thread's append alone, but undoes that of an earlier process with this id", async () => {
    const path = await saved('a');
    const [journal, file] = [join(path, '.tensorweave-journal'), join(path, 'x.memmap')];
    writeFileSync(journal, JSON.stringify({ version: 1, pid: process.pid, thread: 999, files: [['x.memmap', 8]] }));
    writeFileSync(file, 'half', { flag: 'a' });
    await expect(io.appendMemmap(path, rows(3))).rejects.toThrow(/is changing this folder/);
    expect(statSync(file).size).toBe(12);
    utimesSync(journal, 1, 1);
    await io.appendMemmap(path, rows(3));
    expect(await valuesAt(path)).toEqual([1, 2, 3]);
  });
});

it.each([
  ['external-link.h5', /'e' is a link that leads to another file/],
  ['external-storage.h5', /'x': its data is stored in another file/],
  ['lzf.h5', /'x': its compression \(lzf\)/],
])('refuses the HDF5 file %s, which h5py wrote', async (name, message) => {
  await expect(io.load(join(__dirname, 'testing', name))).rejects.toThrow(message);
});

it('says that a damaged HDF5 chunk is damaged, and keeps no report of it open', async () => {
  const bytes = readFileSync(pythonFile('hdf5/chunked-gzip.hdf5'));
  const path = scratch('damaged.h5', bytes.fill(7, bytes.indexOf('x^') + 2, bytes.indexOf('x^') + 12));
  await expect(io.load(path)).rejects.toThrow(/.speed.: HDF5 reports: filter/);
  if (process.platform !== 'linux') return;
  const open = readdirSync('/proc/self/fd').map((fd) => `/proc/self/fd/${fd}`);
  expect(open.filter((link) => existsSync(link) && readlinkSync(link).includes('tmpfile_'))).toEqual([]);
});

it.each([
  [{ columns: 'x' }, /columns must be a list/],
  [{ rows: 5 }, /rows must be \[start, stop\].*but is 5/],
])('names the option in %j', async (options, message) => {
  for (const name of ['a', 'a.csv'])
    await expect(io.load(await saved(name), options as never)).rejects.toThrow(message);
});

describe('Arrow', () => {
  it('refuses a file whose second batch is wiped', async () => {
    const path = scratch('a.arrow');
    await io.writeTable([await io.parseCsv('x\n1'), await io.parseCsv('x\n2')], path);
    const bytes = readFileSync(path);
    const starts = [...bytes.toString('latin1').matchAll(/\xff{4}(?!\0{4})/g)].map(({ index }) => index);
    writeFileSync(path, bytes.fill(0, starts.at(-1), starts.at(-1)! + 8));
    await expect(io.load(path)).rejects.toThrow(/record batch 2 of 2 is damaged/);
  });

  it('gives no fewer rows without an error, whichever byte is zeroed', async () => {
    const path = scratch('a.arrow');
    await io.writeTable([await io.parseCsv('x\n1\n2\n3'), await io.parseCsv('x\n4\n5')], path);
    const bytes = readFileSync(path);
    for (let at = 0; at < bytes.lastIndexOf(Buffer.from([255, 255, 255, 255, 0, 0, 0, 0])); at++) {
      if (bytes[at] === 0) continue;
      writeFileSync(path, Buffer.from(bytes).fill(0, at, at + 1));
      const outcome = await io.readTable(path).then(
        ({ numRows }) => numRows,
        ({ name }) => name,
      );
      expect([5, 'FileError']).toContain(outcome);
    }
  });

  it('does not drop the second of two streams', async () => {
    const stream = readFileSync(pythonFile('arrow/mix-0.arrow'));
    const path = scratch('two.arrow', Buffer.concat([stream, stream]));
    await expect(io.readTable(path)).rejects.toThrow(`damaged at byte ${stream.length - 8}, or a second one`);
  });
});

describe('zarr', () => {
  it('refuses a group that has lost its metadata', async () => {
    const path = await saved('a.zarr', rows(1, 2).set(['next', 'y'], [3, 4]));
    rmSync(join(path, 'next/zarr.json'));
    await expect(io.load(path)).rejects.toThrow(/'next'.*metadata is missing/);
  });

  it('shows one store what another wrote into a compressed chunk', async () => {
    const path = scratch('copy');
    cpSync(pythonFile('zarr/v3-defaults.zarr'), path, { recursive: true });
    await using reader = await io.PersistentTensorDict.open(path);
    await using writer = await io.PersistentTensorDict.open(path);
    const first = await reader.read(0);
    expect((await writer.read(1)).toRecords()).not.toEqual(first.toRecords());
    await writer.write(1, first);
    expect((await reader.read(1)).toRecords()).toEqual(first.toRecords());
  });
});

it.each(['arrow', 'parquet', 'npz'])('reads a %s table of int64 lists that has no rows', async (format) => {
  using empty = TensorDict.fromSchema({ x: [[2], 'int64'] }, { batchSize: [0] });
  const path = scratch(`empty.${format}`);
  await io.save(empty, path);
  expect((await io.readTable(path)).numRows).toBe(0);
});
