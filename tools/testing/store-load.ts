// Four writer processes and a reader on one store, whose server crashes midway. No row may be torn or lost.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { selectBackend } from '@tensorweave/backend';
import { StoreError, TensorDictStore } from '@tensorweave/distributed';
import { TensorDict } from '@tensorweave/tensordict';
import { runNode } from './programs.js';
import { RedisServer } from './redis-server.js';

const [WRITERS, WRITES, WIDTH] = [4, 100_000, 64];
/** Write n fills row n and also one of these further rows, over which the writers compete. */
const CONTESTED = 8;

const sequence = (length: number, at: (i: number) => number): number[] => Array.from({ length }, (_, i) => at(i));

async function write(store: TensorDictStore, n: number): Promise<void> {
  const stamp = n + 1;
  using row = new TensorDict({ stamp, body: new Float32Array(WIDTH).fill(stamp), note: `${stamp}` });
  // Only a write that was not acknowledged is repeated.
  for (let tries = 0; ; tries++) {
    try {
      return await store.write([n, WRITES + (Math.floor(n / WRITERS) % CONTESTED)], row);
    } catch (error) {
      if (!(error instanceof StoreError) || tries === 2) throw error;
    }
  }
}

/** The stamp of each row, which all its entries must share. */
async function readWhole(store: TensorDictStore, index: Parameters<TensorDictStore['read']>[0]): Promise<Float32Array> {
  using rows = await store.read(index);
  const { stamp, body, note } = rows.toTypedArrays() as { stamp: Float32Array; body: Float32Array; note: unknown[] };
  const isWhole =
    body.every((x, i) => x === stamp[Math.floor(i / WIDTH)]) && stamp.every((x, i) => x === Number(note[i]));
  assert(isWhole, 'A row is torn.');
  return stamp;
}

async function watch(server: RedisServer): Promise<void> {
  using template = new TensorDict({ stamp: [0], body: [sequence(WIDTH, () => 0)], note: [''] }, { batchSize: [1] });
  await using store = await TensorDictStore.create(server.url, template, {
    name: 'load',
    batchSize: [WRITES + CONTESTED],
  });
  let [isWriting, hasCrashed] = [true, false];
  const writers = sequence(WRITERS, Number).map((i) => runNode([fileURLToPath(import.meta.url), server.url, `${i}`]));
  const ended = Promise.all(writers).finally(() => (isWriting = false));
  const seen = new Set<number>();
  while (isWriting) {
    const stamps = await readWhole(store, `${WRITES}:`);
    for (const stamp of stamps) seen.add(stamp);
    if (!hasCrashed && stamps[0] > WRITES / 3) hasCrashed = await server.restart().then(() => true);
  }
  for (const { ok, output } of await ended) assert(ok, output);
  assert(hasCrashed && seen.size > 100, 'The reader did not overlap with the writers.');
  await server.restart();
  const lost = (await readWhole(store, `0:${WRITES}`)).filter((stamp, n) => stamp !== n + 1).length;
  assert.equal(lost, 0, `${lost} rows are lost.`);
  console.log(`${WRITES} writes, 2 crashes: no row lost, and none torn among the ${seen.size} seen meanwhile.`);
}

await selectBackend('wasm');
const [url, writer] = process.argv.slice(2);
if (url) {
  await using store = await TensorDictStore.fromStore(url, 'load');
  const waiting = sequence(WRITES / WRITERS, (i) => i * WRITERS + Number(writer)).values();
  await Promise.all(
    Array.from({ length: 32 }, async () => {
      for (const n of waiting) await write(store, n);
    }),
  );
} else {
  test('no row is torn or lost', async () => {
    const server = await RedisServer.start('--appendonly', 'yes', '--appendfsync', 'always');
    await watch(server).finally(() => server.stop());
  });
}
