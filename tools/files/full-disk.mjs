// full-disk.mjs FOLDER: writes more than FOLDER has room for, which must be about 1 MB. The old content must stay.
import assert from 'node:assert/strict';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { selectBackend } from '@tensorweave/backend';
import * as io from '@tensorweave/io';
import { steps } from './steps.mjs';

await selectBackend('cpu');
const folder = process.argv[2];
const path = join(folder, 'steps');
const [small, large] = [steps(0, 10), steps(10, 400_000)];

async function staysWhole(format, overflow) {
  try {
    await io.save(small, path, { format });
    const before = readdirSync(folder, { recursive: true });
    await assert.rejects(overflow, ({ message }) => {
      assert.match(message, /steps.*: .*(disk is full|larger than the system allows)/);
      return true;
    });
    assert.deepEqual((await io.load(path, { format, separator: '.' })).toTypedArrays(), small.toTypedArrays());
    assert.deepEqual(readdirSync(folder, { recursive: true }).sort(), before.sort());
  } finally {
    rmSync(path, { recursive: true, force: true });
  }
}

const FORMATS = 'memmap consolidated archive safetensors hdf5 zarr parquet arrow npz csv json jsonl mds'.split(' ');
const records = Array.from({ length: 200_000 }, (_, x) => ({ x }));
for (const format of FORMATS) test(format, () => staysWhole(format, () => io.save(large, path, { format })));
test('append', () => staysWhole('memmap', () => io.appendMemmap(path, large)));
test('Parquet rows', () => staysWhole('parquet', () => io.writeParquetRows(records, path, { x: 'float' })));
