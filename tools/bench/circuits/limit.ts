import { F32x4, getHeap, I32, kernel, KernelModule, loop, unroll } from '@tensorweave/kernels';

const CHAINS = 12;
const TURNS = 100_000;
const TASKS = 32;

const spin = kernel({ task: I32, out: I32 }, ({ task, out }) => {
  const at = out.add(task.mul(64));
  const [factor, addend] = [F32x4.load(at).add(0.5), F32x4.load(at, 16).add(1)];
  const chains = unroll(CHAINS, (i) => addend.add(i).mutable());
  loop(0, TURNS, 1, () => chains.forEach((chain) => chain.set(chain.mulAdd(factor, addend))));
  chains.reduce<F32x4>((sum, chain) => sum.add(chain), addend).store(at, 32);
});

/** The most that WebAssembly can do here: multiply-adds that never leave the registers. */
export function registerLoop(threads: number): { multiplyAdds: number; run(): void } {
  const [module, out] = [new KernelModule({ spin }), getHeap().allocate(64 * TASKS)];
  return {
    multiplyAdds: 4 * CHAINS * TURNS * TASKS,
    run: () => module.parallel('spin', TASKS, { args: [out], threads }),
  };
}
