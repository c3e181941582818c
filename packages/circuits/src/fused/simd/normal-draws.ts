import type { RandomKey } from '@tensorweave/host';
import {
  copyBytes,
  F32x4,
  getHeap,
  I32,
  I32x4,
  kernel,
  KernelModule,
  loop,
  normalFromBits,
  randomBits,
  when,
} from '@tensorweave/kernels';

/** `count` floats at `address` to fill with mean + stddev · `random.fillNormal(key)`. */
export interface NormalDraw {
  address: number;
  count: number;
  key: RandomKey;
  mean: number;
  stddev: number;
}

/** A draw costs about this many multiply-adds. */
export const DRAW_COST = 80;

/** A task is six words, and a vector of its own for the draws that do not fill one. */
const TASK_BYTES = 48;
const SPARE = 32;

const normals = /* @__PURE__ */ kernel({ task: I32, tasks: I32 }, ({ task, tasks }) => {
  const record = tasks.add(task.mul(TASK_BYTES));
  const [out, count] = [I32.load(record), I32.load(record, 4)];
  const [high, low, mean, stddev] = [8, 12, 16, 20].map((offset) => F32x4.loadSplat(record, offset));
  const bitsAt = (i: I32): I32x4 => randomBits(high.bits(), low.bits(), I32x4.splat(i).add(I32x4.lanes(0, 1, 2, 3)));
  const draw = (bits: I32x4): F32x4 => normalFromBits(bits).mul(stddev).add(mean);
  // Each half is a long chain of dependent steps: in loops of their own, more vectors are under way at once.
  const [whole, end] = [count.and(-4), out.add(count.and(-4).mul(4))];
  loop(0, whole, 4, (i) => bitsAt(i).store(out.add(i.mul(4))));
  loop(out, end, 16, (at) => draw(I32x4.load(at)).store(at));
  when(count.ne(whole), () => {
    draw(bitsAt(whole)).store(record, SPARE);
    copyBytes(end, record.add(SPARE), count.sub(whole).mul(4));
  });
});

let compiled: KernelModule<'normals'> | undefined;

export function drawNormals(draws: readonly NormalDraw[], threads: number, meanwhile?: () => void): void {
  const heap = getHeap();
  const tasks = heap.allocate(draws.length * TASK_BYTES);
  draws.forEach(({ address, count, key, mean, stddev }, task) => {
    const at = (tasks + task * TASK_BYTES) / 4;
    heap.i32.set([address, count, key[0], key[1]], at);
    heap.f32.set([mean, stddev], at + 4);
  });
  try {
    (compiled ??= new KernelModule({ normals })).parallel('normals', draws.length, {
      args: [tasks],
      threads,
      meanwhile,
    });
  } finally {
    heap.free(tasks);
  }
}
