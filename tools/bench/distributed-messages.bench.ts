import { selectBackend } from '@tensorweave/backend';
import { TensorDictStore } from '@tensorweave/distributed';
import { isInstalled, runRanks } from '../testing/programs.js';
import { RedisServer } from '../testing/redis-server.js';
import { outputOf, script } from './distributed/processes.js';
import { median, type Section } from './harness.js';

async function allReduce(): Promise<Section[]> {
  if (!isInstalled('mpiexec', 'mpich')) return [];
  const { bare, ours } = JSON.parse(await outputOf(runRanks(2, [script('all-reduce.js')])));
  const row = { 'allReduce (ms)': 1000 * ours, 'MPI_Allreduce (ms)': 1000 * bare, ratio: ours / bare };
  return [{ title: '32 MB in 32 tensors on 2 ranks, against the bare call on one array', rows: [row] }];
}

async function milliseconds(call: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  for (let turn = 0; turn < 200; turn++) {
    const start = performance.now();
    await call();
    times.push(performance.now() - start);
  }
  return median(times);
}

async function store(): Promise<Section[]> {
  if (!isInstalled('redis-server', 'redis-server')) return [];
  await selectBackend('wasm');
  const server = await RedisServer.start();
  try {
    const schema = { obs: [[64]], reward: [[]], done: [[], 'bool'] } as const;
    await using buffer = await TensorDictStore.create(server.url, schema, { batchSize: [1_000_000] });
    const rows: Section['rows'] = [];
    for (const count of [1, 256]) {
      const index = Array.from({ length: count }, (_, i) => (i * 611_953) % buffer.length);
      using batch = await buffer.read(index);
      const write = await milliseconds(() => buffer.write(index, batch));
      const read = await milliseconds(async () => (await buffer.read(index)).dispose());
      rows.push({ 'scattered rows': count, 'write (ms)': write, 'read (ms)': read });
    }
    return [{ title: 'A Redis store on loopback, with rows of 261 bytes', rows }];
  } finally {
    await server.stop();
  }
}

export default async function run(): Promise<Section[]> {
  return [...(await allReduce()), ...(await store())];
}
