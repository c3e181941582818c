// rival.mjs PATH ROUNDS: replaces a folder again and again, while other processes do the same.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFolder } from '../../packages/io/dist/fs/atomic.js';

const [path, rounds] = process.argv.slice(2);
for (let round = 0; round < Number(rounds); round++) {
  await replaceFolder(path, (staged) => {
    mkdirSync(join(staged, 'inner'));
    for (const name of ['a', 'inner/b']) writeFileSync(join(staged, name), `${process.pid} ${round}`);
  });
}
