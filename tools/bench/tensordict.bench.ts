import { random, selectBackend, tf } from '@tensorweave/backend';
import { stack, TensorDict } from '@tensorweave/tensordict';
import { geometricMean, median, runPeer, type Section } from './harness.js';

const NAMES = Array.from({ length: 8 }, (_, i) => `l${i}`);
const KEYS = [...NAMES, ...NAMES.map((name) => ['nested', name])];
const FLAT_KEYS = [...NAMES, ...NAMES.map((name) => `nested.${name}`)];

/** The peer's method: the median of nine rounds of 30 ms. Calls come in bursts, so that the clock costs little. */
function medianSeconds(work: () => unknown, burst: number): number {
  const round = (): number => {
    const start = performance.now();
    let calls = 0;
    for (; performance.now() - start < 30; calls += burst) for (let i = 0; i < burst; i++) work();
    return (performance.now() - start) / 1000 / calls;
  };
  return median(Array.from({ length: 9 }, round));
}

/** The operations of peers/time_tensordict.py. Every leaf of a result is fetched, and the result is then freed. */
export function operations(): Record<string, () => unknown> {
  const leaves = (seed: number): Record<string, tf.Tensor> =>
    Object.fromEntries(NAMES.map((name, i) => [name, random.normal(seed + i, [256, 16])]));
  const source = { ...leaves(0), nested: leaves(8) };
  const td = new TensorDict(source, { batchSize: [256] }).loose();
  const other = td.mul(2);
  const rows = tf.tensor1d(Int32Array.from({ length: 64 }, (_, i) => (i * 97 + 13) % 256));
  const steps = Array.from({ length: 32 }, (_, i) => td.at(i));
  const buffer = steps[0].newZeros([100_000]);
  const fetch = (result: TensorDict, keys = KEYS): void => {
    for (const key of keys) if (result.get(key).size === 0) throw new Error(`${key} is empty.`);
    result.dispose();
  };
  return {
    create: () => fetch(new TensorDict(source, { batchSize: [256] })),
    getNested: () => td.get(['nested', 'l3']),
    indexRow: () => fetch(td.at(7)),
    gather64: () => fetch(td.at(rows)),
    reshape: () => fetch(td.reshape([16, 16])),
    stack32: () => fetch(stack(steps)),
    add: () => fetch(td.add(other)),
    flattenKeys: () => fetch(td.flattenKeys(), FLAT_KEYS),
    writeRow: () => buffer.assignAt_(steps[0], 1234),
  };
}

const RUNS = 3;

export default async function tensordict(): Promise<Section[]> {
  await selectBackend('wasm');
  const works = Object.entries(operations());
  const timeAll = (): number[] => works.map(([name, work]) => medianSeconds(work, name === 'getNested' ? 100 : 5));
  // The two take turns, so that a slow spell of the machine meets both.
  const runs = Array.from({ length: RUNS }, () => ({ ours: timeAll(), peer: runPeer('time_tensordict.py') }));
  const rows = works.map(([operation], i) => {
    const ours = median(runs.map((run) => run.ours[i])) * 1e6;
    const python = runs[0].peer && median(runs.map((run) => run.peer![operation])) * 1e6;
    return { operation, µs: ours, 'Python µs': python, speedup: python && python / ours };
  });
  const mean = runs[0].peer
    ? [{ operation: 'geometric mean', speedup: geometricMean(rows.map((row) => row.speedup!)) }]
    : [];
  return [{ title: 'A tensordict of 16 leaves of shape [256, 16], on wasm', rows: [...rows, ...mean] }];
}
