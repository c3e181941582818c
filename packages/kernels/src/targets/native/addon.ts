import { UnavailableError } from '@tensorweave/host/internal';
import { canShareMemory } from '../../runtime/features.js';

/** The addon's code for one kind of processor. Its C headers describe the plans; it checks them, and every address. */
export interface InstructionSet {
  readonly name: string;
  readonly lanes: number;
  /** The kernels that were printed into it, and the steps that a loop can take, one name a line. */
  readonly kernels: string;
  readonly steps: string;
  multiply(memory: Uint8Array, plan: Int32Array, threads: number): void;
  loop(memory: Uint8Array, plan: Int32Array, threads: number): void;
  /** The plan is a kernel's position, the number of tasks, and the arguments. */
  run(memory: Uint8Array, plan: Int32Array, threads: number, meanwhile?: () => void): void;
}

/** Throws why there are none. The package is named at run time alone, so no bundler follows it. */
export function loadInstructionSets(): InstructionSet[] {
  if (!canShareMemory()) throw new UnavailableError('this host loads no addons');
  let load: () => InstructionSet[];
  try {
    const here = import.meta.url ?? __filename;
    load = process.getBuiltinModule('node:module').createRequire(here)('@tensorweave/native').loadAddon;
  } catch (cause) {
    throw new UnavailableError('@tensorweave/native is not installed beside this code', { cause });
  }
  return load();
}

const views = new WeakMap<WebAssembly.Memory, Uint8Array>();

/** All of a memory, however it has grown. */
export function bytesIn(memory: WebAssembly.Memory): Uint8Array {
  let view = views.get(memory);
  if (view?.buffer !== memory.buffer) views.set(memory, (view = new Uint8Array(memory.buffer)));
  return view;
}
