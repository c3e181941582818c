import { tf, tree } from '@tensorweave/backend';
import { opaqueObjects } from '../trace/trees.js';
import type { Layout } from '../trace/trees.js';

/** All about a call that its trace depends on. */
export interface Signature {
  structure: tree.Structure;
  /** The shapes and dtypes, and which leaves are keys. */
  types: string;
  /** Compared by identity: the backend, the contexts, and what static objects hold that could change behind their backs. */
  hidden: unknown[];
}

const contexts: (() => unknown)[] = [];

/**
 * Declares state outside the arguments that changes what traced functions do, such as a mode. Every jitted function
 * then traces again when `read` gives another value, by `Object.is`.
 */
export function addTraceContext(read: () => unknown): void {
  contexts.push(read);
}

/** Objects are searched on every call, and one may lead to the whole heap. */
const MAX_OBJECTS = 1000;

function fieldsOf(object: object): unknown[] {
  if (ArrayBuffer.isView(object)) return Array.from(object as Float64Array);
  if (object instanceof Map || object instanceof Set) return [...object.entries()].flat();
  if (object instanceof Date) return [object.getTime()];
  // An optimizer's count of steps changes with each, and no update reads it.
  const ignored = object instanceof tf.Optimizer ? 'iterations_' : undefined;
  return Object.entries(object).flatMap((entry) => (entry[0] === ignored ? [] : entry));
}

/** The values and all that they hold, nearest first. A tensor stands for itself. */
function contentsOf(values: unknown[]): unknown[] {
  const [found, seen] = [[...values], new Set<object>()];
  for (const value of found) {
    if (typeof value !== 'object' || value === null || seen.has(value) || value instanceof tf.Tensor) continue;
    if (seen.add(value).size > values.length + MAX_OBJECTS) break;
    for (const field of fieldsOf(value)) found.push(field);
  }
  return found;
}

/** @param watched Outside state that the function is said to read. */
export function signatureOf({ structure, keys }: Layout, tensors: readonly tf.Tensor[], watched: unknown[]): Signature {
  return {
    structure,
    types: `${keys} ${tensors.map(({ dtype, shape }) => dtype + shape).join(' ')}`,
    hidden: [tf.backend(), ...contexts.map((read) => read()), ...contentsOf([...watched, ...opaqueObjects(structure)])],
  };
}

export function sameSignature(a: Signature, b: Signature): boolean {
  return (
    a.types === b.types &&
    a.hidden.length === b.hidden.length &&
    a.hidden.every((item, i) => Object.is(item, b.hidden[i])) &&
    tree.sameStructure(a.structure, b.structure)
  );
}
