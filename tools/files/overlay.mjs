// Stores that lie in a lower layer of an overlay, as in a container's image, can be written in place.
// Run in a mount namespace of its own, with an empty folder: .ci/checks/files-overlay.sh does.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { selectBackend } from '@tensorweave/backend';
import { loadMemmap, PersistentTensorDict, save } from '@tensorweave/io';
import { TensorDict } from '@tensorweave/tensordict';

await selectBackend('cpu');
const folders = ['lower', 'upper', 'work', 'merged'].map((name) => join(process.argv[2], name));
const [lower, upper, work, merged] = folders;
for (const folder of folders) mkdirSync(folder);
const ones = new TensorDict({ x: new Float32Array(1000).fill(1) }, { batchSize: [1000] });
for (const name of ['rows', 'rows.zarr', 'rows.h5']) await save(ones, join(lower, name));
execFileSync('mount', ['-t', 'overlay', 'none', '-o', `lowerdir=${lower},upperdir=${upper},workdir=${work}`, merged]);

test('a memory map', async () => {
  const mapped = await loadMemmap(join(merged, 'rows'));
  mapped.at('::2'); // enough rows to map the file
  mapped.assignAt_({ x: 7 }, 2);
  assert.deepEqual(mapped.at('::2').getTensor('x').arraySync().slice(0, 3), [1, 7, 1]);
});

for (const name of ['rows.zarr', 'rows.h5']) {
  test(name, async () => {
    const store = await PersistentTensorDict.open(join(merged, name));
    await store.write(1, { x: 7 });
    assert.deepEqual((await store.read('0:3')).getTensor('x').arraySync(), [1, 7, 1]);
    await store.close();
  });
}
