// neighbour.mjs JOB PATH ID ROUNDS: saves or appends rows that all bear ID, while processes of other namespaces do too.
// With ROUNDS as "die", it ends in the middle of one append. Like victim.mjs, it spares itself loading tfjs.
import { setTimeout } from 'node:timers/promises';
import { writeTree } from '../../packages/io/dist/api/write.js';
import { appendRows } from '../../packages/io/dist/memmap-format/grow.js';

const [job, path, id, rounds] = process.argv.slice(2);
const ROWS = 3000;

/** A slow source, so that the writers overlap. */
async function read(start, stop) {
  await setTimeout(2);
  return new Uint8Array(stop - start).fill(Number(id));
}
const column = { kind: 'array', dtype: 'uint8', shape: [ROWS], read };
const entries = new Map([
  ['a', column],
  ['text', { kind: 'values', values: new Array(ROWS).fill(`writer ${id}`) }],
  ['b', rounds === 'die' ? { ...column, read: () => process.exit(9) } : column],
]);
const rows = { kind: 'group', entries, batchSize: [ROWS] };
for (let round = 0; round < (Number(rounds) || 1); round++)
  await (job === 'append' ? appendRows(path, rows) : writeTree(rows, path, {}));
