import { readFileSync } from 'node:fs';
import { selectBackend } from '@tensorweave/backend';
import { TensorDict } from '@tensorweave/tensordict';
import * as io from '../index.js';
import { scratchPaths } from '../testing/scratch.js';

const scratch = scratchPaths();
const RECORDS = [
  { x: 1.5, name: 'a' },
  { x: -2, name: 'b' },
];
let bytes: Buffer;

beforeAll(async () => {
  await selectBackend('cpu');
  const path = scratch('rows.bin');
  await io.save(new TensorDict({ x: [1.5, -2], name: ['a', 'b'] }, { batchSize: [2] }), path, {
    format: 'consolidated',
  });
  bytes = readFileSync(path);
});

it('lets no changed bit change what a consolidated file holds', async () => {
  for (let bit = 0; bit < 8 * bytes.length; bit++) {
    const changed = new Uint8Array(bytes);
    changed[bit >> 3] ^= 1 << (bit & 7);
    using td = await io.fromConsolidated(changed).catch(({ name }) => void expect(name).toBe('FileError'));
    if (td) expect(td.toRecords()).toEqual(RECORDS);
  }
});

it('is checked by whatever reads the numbers, and otherwise on request', async () => {
  const path = scratch('damaged.bin', Buffer.from(bytes).fill(1, 0, 1));
  for (const open of [io.load, io.readTable, io.fromConsolidated, (at: string) => io.loadMemmap(at, { verify: true })])
    await expect(open(path)).rejects.toThrow(/damaged.bin: .*checksum/);
  for (const td of [await io.loadMemmap(path), await io.fromConsolidated(path, { verify: false })])
    expect(td.at(1).getTensor('x').arraySync()).toBe(-2);
});

it('goes with a write in place, to a file or to bytes', async () => {
  for (const source of [scratch('copy.bin', bytes), new Uint8Array(bytes)]) {
    (await io.fromConsolidated(source)).assignAt_({ x: 7 }, 0);
    expect((await io.fromConsolidated(source)).getTensor('x').arraySync()).toEqual([7, -2]);
  }
});
