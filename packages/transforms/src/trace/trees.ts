// Turns trees into lists of tensors and back. A random key travels as its two words.
import { random, tf, tree } from '@tensorweave/backend';
import type { AxisChange, RandomKey } from '@tensorweave/backend';
import { wordsOf } from '@tensorweave/backend/internal';
import { TraceError } from '@tensorweave/host/internal';

export interface Layout {
  structure: tree.Structure;
  /** For each leaf, whether it is a key. */
  keys: boolean[];
}

export type KeyMaker = (words: [high: tf.Tensor, low: tf.Tensor]) => unknown;

export const isData = (value: unknown): value is tf.Tensor | RandomKey =>
  value instanceof tf.Tensor || random.isKey(value);

/** Call it inside a tidy. */
export function takeApart(value: unknown, isLeaf = isData): { tensors: tf.Tensor[]; layout: Layout } {
  const { leaves, structure } = tree.flatten(value, isLeaf);
  const keys = leaves.map((leaf) => !(leaf instanceof tf.Tensor));
  return {
    tensors: leaves.flatMap((leaf) => (leaf instanceof tf.Tensor ? leaf : wordsOf(leaf))),
    layout: { structure, keys },
  };
}

/** Builds a tree from the front of `tensors`, and removes those that it used. */
export function putTogether<T>(
  { structure, keys }: Layout,
  tensors: tf.Tensor[],
  makeKey: KeyMaker,
  change?: AxisChange,
): T {
  const leaves = keys.map((isKey) => (isKey ? makeKey([tensors.shift()!, tensors.shift()!]) : tensors.shift()));
  return tree.unflatten(structure, leaves, change);
}

/** The keys that tensors of words hold, flat. */
export function readKeys([high, low]: [tf.Tensor, tf.Tensor]): RandomKey[] {
  const lows = low.dataSync();
  return Array.from(high.dataSync(), (word, i) => random.key([word >>> 0, lows[i] >>> 0]));
}

export const readKey: KeyMaker = (words) => readKeys(words)[0];

/** The objects in a structure that are no trees, and so could hide data. */
export function opaqueObjects(structure: tree.Structure): object[] {
  if (structure.kind === 'node') return structure.children.flatMap(opaqueObjects);
  return structure.kind === 'static' && typeof structure.value === 'object' && structure.value ? [structure.value] : [];
}

export const tensorFields = (holder: object): tf.Tensor[] =>
  ArrayBuffer.isView(holder) ? [] : Object.values(holder).filter((field) => field instanceof tf.Tensor);

/** Refuses a result that could not be made again from other tensors. Call it once the trace has ended. */
export function checkResult(transform: string, { structure }: Layout): void {
  for (const object of opaqueObjects(structure)) {
    if (typeof (object as PromiseLike<unknown>).then === 'function') {
      throw new TraceError(`${transform} cannot trace an async function. Await outside it, and pass the tensors in.`);
    }
    if (tensorFields(object).some((field) => field.isDisposed)) {
      throw new TraceError(
        `The function returned a ${object.constructor.name} that holds tensors, which ${transform} cannot rebuild. ` +
          'Return a plain object, or give the class a [FLATTEN] method.',
      );
    }
  }
}
