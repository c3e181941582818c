import { currentBody, emit, lift, type Local, op, type ValueType } from './body.js';
import { unsigned } from './encoding.js';
import { I32 } from './scalars.js';

/** The parameters of a kernel by name, in the order in which callers pass them. */
export type Signature = Record<string, ValueType>;

export type Arguments<S extends Signature> = { [Name in keyof S]: InstanceType<S[Name]> };

/** A function that has yet to be emitted. It returns nothing: results go to the heap. */
export interface Kernel<S extends Signature = Signature> {
  readonly signature: S;
  write(parameters: Arguments<S>): void;
}

/**
 * Defines a kernel. `write` runs when a module is compiled, and what it does with its parameters becomes the code.
 *
 * @example
 * ```ts
 * import { F32x4, getHeap, I32, kernel, KernelModule } from '@tensorweave/kernels';
 *
 * const addOne = kernel({ task: I32, data: I32 }, ({ task, data }) => {
 *   const at = data.add(task.mul(16));
 *   F32x4.load(at).add(1).store(at);
 * });
 * const data = getHeap().allocate(32);
 * new KernelModule({ addOne }).parallel('addOne', 2, { args: [data] });
 * console.log(getHeap().floats(data, 8).join()); // => 1,1,1,1,1,1,1,1
 * getHeap().free(data);
 * ```
 */
export function kernel<S extends Signature>(signature: S, write: (parameters: Arguments<S>) => void): Kernel<S> {
  return { signature, write };
}

/** Calls another kernel, which joins the module. */
export function call<S extends Signature>(
  callee: Kernel<S>,
  args: { [Name in keyof S]: Arguments<S>[Name] | number },
): void {
  const operands = Object.entries(callee.signature).map(([name, type]) => lift(type, args[name] as Local | number));
  const index = currentBody().functionIndex(callee);
  emit(operands, op('call', [0x10, ...unsigned(index)], index));
}

/** Calls one of the addon's own loops, which its `layers.h` describes. Only for use where `isNative()`. */
export function callAddon(
  name: 'dense' | 'transpose' | 'read_soon' | 'read_on' | 'read_share',
  args: readonly (I32 | number)[],
): void {
  emit(
    args.map((each) => lift(I32, each)),
    op(`call_${name}`, []),
  );
}

/** Calls the kernel at `position` among those that the module was given. It must take just these integers. */
export function callAt(position: I32, args: readonly I32[]): void {
  const signature = currentBody().signatureIndex(args.map(({ type }) => type.typeCode));
  emit([...args, position], op('call_at', [0x11, ...unsigned(signature), 0]));
}
