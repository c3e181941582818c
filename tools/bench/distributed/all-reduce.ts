// Run under mpiexec. Rank 0 prints the median seconds of our calls and of the bare MPI calls, timed in turns.
import { selectBackend, tf, tidy } from '@tensorweave/backend';
import { ProcessGroup } from '@tensorweave/distributed';
import { TensorDict } from '@tensorweave/tensordict';
import koffi from 'koffi';
import { median } from '../harness.js';

const [WORLD, FLOAT, SUM] = [0x44000000, 0x4c00040a, 0x58000003];
const [FLOATS, LEAVES] = [2 ** 23, 32];

await selectBackend('wasm');
const group = await ProcessGroup.init();
const library = koffi.load(process.env.TENSORWEAVE_MPI_LIBRARY ?? 'libmpich.so.12');
const bare = library.func('int MPI_Allreduce(void *, void *, int, int, int, int)');
const [input, output] = [new Float32Array(FLOATS).fill(group.rank + 1), new Float32Array(FLOATS)];
const leaf = (_: unknown, i: number): [string, tf.Tensor] => [`w${i}`, tf.fill([FLOATS / LEAVES], group.rank + 1)];
const tensordict = tidy(() => new TensorDict(new Map(Array.from({ length: LEAVES }, leaf))));
const expected = (group.size * (group.size + 1)) / 2;

const calls: Record<string, () => Promise<number>> = {
  bare: async () => (bare(input, output, FLOATS, FLOAT, SUM, WORLD), output[FLOATS - 1]),
  async ours() {
    using total = await group.allReduce(tensordict);
    return tidy(() => tf.slice(total.getTensor('w9'), FLOATS / LEAVES - 1, 1).dataSync()[0]);
  },
};
const times: Record<string, number[]> = { bare: [], ours: [] };
for (let turn = 0; turn < 25; turn++) {
  for (const [name, call] of Object.entries(calls)) {
    await group.barrier();
    const start = performance.now();
    const last = await call();
    times[name].push((performance.now() - start) / 1000);
    if (last !== expected) throw new Error(`The ${name} sum is ${last}, not ${expected}.`);
  }
}
if (group.rank === 0) console.log(JSON.stringify({ bare: median(times.bare), ours: median(times.ours) }));
