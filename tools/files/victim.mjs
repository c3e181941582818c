// victim.mjs JOB SOURCE PATH [STEP]: the process that kill.mjs kills as it saves SOURCE to PATH, or appends it. With
// STEP it does so once, and gets SIGKILL just before that change to the file system. Without, it goes on until it is
// killed. It calls what `save` and `appendMemmap` call, since loading tfjs in a hundred processes takes a minute.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { writeTree } from '../../packages/io/dist/api/write.js';
import { readFolder } from '../../packages/io/dist/memmap-format/folder.js';
import { appendRows } from '../../packages/io/dist/memmap-format/grow.js';

const [job, source, path, step] = process.argv.slice(2);
const rows = readFolder(source);
const work = () => (job === 'append' ? appendRows(path, rows) : writeTree(rows, path, {}));

if (step) {
  let count = 0;
  for (const name of ['writeSync', 'writeFileSync', 'renameSync', 'truncateSync', 'rmSync']) {
    const real = fs[name];
    fs[name] = (...args) => (++count === Number(step) ? process.kill(process.pid, 'SIGKILL') : real(...args));
  }
  syncBuiltinESMExports();
}
await work();
process.stdout.write('started');
while (!step) await work();
