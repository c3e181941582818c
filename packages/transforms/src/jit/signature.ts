import { tf, tree } from '@tensorweave/backend';
import { opaqueObjects, tensorFields } from '../trace/trees.js';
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

export function signatureOf({ structure, keys }: Layout, tensors: readonly tf.Tensor[]): Signature {
  const contents = (object: object): unknown[] =>
    ArrayBuffer.isView(object) ? Array.from(object as Float64Array) : tensorFields(object);
  return {
    structure,
    types: `${keys} ${tensors.map(({ dtype, shape }) => dtype + shape).join(' ')}`,
    hidden: [tf.backend(), ...contexts.map((read) => read()), ...opaqueObjects(structure).flatMap(contents)],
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
