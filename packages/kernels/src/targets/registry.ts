import { InputRangeError, UnavailableError } from '@tensorweave/host/internal';
import { canCompile, once } from '../runtime/features.js';
import { loadNativeTargets } from './native/native-target.js';
import type { Target } from './target.js';
import { wasmTarget } from './wasm/wasm-target.js';

const native = /* @__PURE__ */ once((): { targets: Target[]; problem?: string } => {
  try {
    return { targets: loadNativeTargets() };
  } catch (error) {
    return { targets: [], problem: String((error as Error).message).split('\n')[0] };
  }
});

/** Every target that can run here, the fastest first. The addon gives one for each instruction set of the processor. */
export const availableTargets = (): Target[] => [...native().targets, ...(canCompile() ? [wasmTarget] : [])];

/** The target that is used, and why. `TENSORWEAVE_KERNELS` may name one, which is an error if it cannot load. */
export const targetChoice: () => { target: Target; reason: string } = /* @__PURE__ */ once(() => {
  const named = globalThis.process?.env?.TENSORWEAVE_KERNELS || undefined;
  if (named === 'wasm') return { target: wasmTarget, reason: 'TENSORWEAVE_KERNELS names it' };
  if (named !== undefined && named !== 'native')
    throw new InputRangeError(`TENSORWEAVE_KERNELS is "${named}". Set it to wasm or native, or unset it.`);
  const { targets, problem } = native();
  if (targets[0]) return { target: targets[0], reason: named ? 'TENSORWEAVE_KERNELS names it' : 'the addon loaded' };
  if (named)
    throw new UnavailableError(
      `TENSORWEAVE_KERNELS is "native", but ${problem}. Unset the variable to use WebAssembly instead.`,
    );
  return { target: wasmTarget, reason: problem! };
});

let forced: Target | undefined;

export const activeTarget = (): Target => forced ?? targetChoice().target;

/** For tests: what is planned from now on uses `target`. */
export function useTarget(target: Target): void {
  forced = target;
}

/** Gives `work()`, which plans for `target`. */
export function withTarget<T>(target: Target, work: () => T): T {
  const outer = forced;
  forced = target;
  try {
    return work();
  } finally {
    forced = outer;
  }
}
