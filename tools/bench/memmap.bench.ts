// One shuffled epoch after another over a 4 GB memmap folder, beside Python's tensordict on the same rows.
import { closeSync, existsSync, openSync, readdirSync, readSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { selectBackend, tf, tidy } from '@tensorweave/backend';
import { random } from '@tensorweave/host';
import { loadMemmap, memmapLike } from '@tensorweave/io';
import { fromTypedArrays } from '@tensorweave/tensordict';
import { runPeer, type Section } from './harness.js';
import { inScratch } from './scratch.js';

const [ROWS, WIDTH, BATCH, BLOCK] = [1_000_000, 512, 256, 10_000];

interface Result {
  open: number;
  /** Seconds per batch in the first epoch, which maps the pages, and in the second. */
  first: number;
  later: number;
  /** The sum of the last element of every leaf of every batch. */
  total: number;
}

async function writeFolder(path: string): Promise<void> {
  const noise = (seed: number, width: number): Float32Array =>
    random.fillUniform(random.key(seed), new Float32Array(BLOCK * width));
  const source = {
    obs: noise(1, WIDTH),
    action: noise(2, 8),
    next: { obs: noise(3, WIDTH), reward: noise(4, 1), step: Int32Array.from({ length: BLOCK }, (_, i) => i) },
  };
  using block = fromTypedArrays(source, { batchSize: [BLOCK] });
  using folder = await memmapLike(block, path, { batchSize: [ROWS] });
  for (let start = 0; start < ROWS; start += BLOCK) folder.assignAt_(block, `${start}:${start + BLOCK}`);
}

/** Reads every file once, so that neither side pays for the disk. */
function warmCache(folder: string): void {
  const block = new Uint8Array(2 ** 22);
  for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
    if (!name.endsWith('.memmap')) continue;
    const fd = openSync(join(folder, name), 'r');
    while (readSync(fd, block) > 0);
    closeSync(fd);
  }
}

/** Not by `slice` or `dataSync`, which on wasm copy the whole tensor out again, where Python copies nothing. */
const lastOf = (x: tf.Tensor): number =>
  tf.gather(tf.reshape(x, [x.size]), tf.tensor1d([x.size - 1], 'int32')).dataSync()[0];

async function timeProduct(path: string, order: Int32Array): Promise<Result & { megabytes: number }> {
  let start = performance.now();
  using folder = await loadMemmap(path);
  const open = (performance.now() - start) / 1000;
  let peak = 0;
  const epoch = (): [seconds: number, total: number] => {
    let total = 0;
    start = performance.now();
    for (let at = 0; at < order.length; at += BATCH) {
      tidy(() => {
        for (const leaf of folder.at(order.subarray(at, at + BATCH)).values({ includeNested: true, leavesOnly: true }))
          total += lastOf(leaf);
      });
      if (at % (64 * BATCH) > 0) continue;
      const { heapUsed, external } = process.memoryUsage();
      peak = Math.max(peak, heapUsed + external);
    }
    return [(performance.now() - start) / 1000 / Math.ceil(order.length / BATCH), total];
  };
  const [[first, total], [later]] = [epoch(), epoch()];
  return { open, first, later, total, megabytes: peak / 1e6 };
}

export default async function (): Promise<Section[]> {
  await selectBackend();
  return inScratch(async (inFolder) => {
    // Naming a folder keeps it for the next run.
    const path = process.env.TENSORWEAVE_BENCH_MEMMAP ?? inFolder('steps');
    if (!existsSync(path)) await writeFolder(path);
    warmCache(path);
    const order = random.permutation(0, ROWS);
    writeFileSync(inFolder('order'), order);
    const ours = await timeProduct(path, order);
    const peer = runPeer<Result>('time_memmap.py', [path, inFolder('order'), String(BATCH)]);
    if (peer && peer.total !== ours.total)
      throw new Error(`Python read other values: ${peer.total}, not ${ours.total}.`);
    const row = (work: string, field: 'open' | 'first' | 'later'): Section['rows'][number] => ({
      work,
      'tensorweave ms': ours[field] * 1000,
      'Python ms': peer && peer[field] * 1000,
      'times as fast': peer && peer[field] / ours[field],
    });
    return [
      {
        title: `${ROWS.toLocaleString('en')} rows of 5 leaves, 4.1 GB, in shuffled batches of ${BATCH}`,
        rows: [row('open', 'open'), row('a batch, first epoch', 'first'), row('a batch, second epoch', 'later')],
      },
      { title: 'Memory', rows: [{ 'peak of heap and buffers, MB': ours.megabytes }] },
    ];
  });
}
