import { InputError } from '@tensorweave/host/internal';
import { toNode } from '../core/convert.js';
import { describeEntry, type Entry, numbersOf } from '../core/entries.js';
import { showKey, showShape } from '../core/errors.js';
import { isWrapper, nodeOf } from '../core/wrapper.js';
import { LazyNode } from '../core/lazy-node.js';
import { DictNode } from '../core/node.js';
import { transient } from '../core/ownership.js';
import type { Path } from '../core/paths.js';
import { sameShape, type Shape, sizeOf } from '../core/shapes.js';
import { unmatchedKey } from '../layout/join-nodes.js';
import { elementsOf, type NonTensorDataBase, sameValue } from '../leaves/non-tensor.js';
import { type NumericLeaf, plainValues } from '../leaves/numeric.js';
import type { Source, TensorCollection } from '../types/schema.js';

export interface CloseOptions {
  /** Floats agree within `atol + rtol · |expected|`; by default 1e-5 and 1.3e-6. Integers must be equal by default. */
  atol?: number;
  rtol?: number;
  /** Whether NaN agrees with NaN, as it does by default. */
  equalNaN?: boolean;
  /** Whether dtypes must be equal, as they must by default. */
  checkDType?: boolean;
  /** Compare only the keys that both have. */
  intersection?: boolean;
}

function positionOf(flat: number, shape: Shape): string {
  return showShape(shape.map((size, dim) => Math.floor(flat / sizeOf(shape, dim + 1)) % size));
}

function compareNumbers(a: NumericLeaf, b: NumericLeaf, options: CloseOptions, path: Path): string | undefined {
  if (!sameShape(a.shape, b.shape)) return `its shape is ${showShape(a.shape)}, not ${showShape(b.shape)}`;
  if (options.checkDType !== false && a.dtype !== b.dtype) return `its dtype is ${a.dtype}, not ${b.dtype}`;
  const isInexact = [a, b].some(({ dtype }) => dtype === 'float32' || dtype === 'complex64');
  const { atol = isInexact ? 1e-5 : 0, rtol = isInexact ? 1.3e-6 : 0, equalNaN = true } = options;
  const [got, wanted] = [plainValues(a, path), plainValues(b, path)];
  const misfits = [...got.keys()].filter((i) => {
    const [x, y] = [Number(got[i]), Number(wanted[i])];
    if (got[i] === wanted[i] || (equalNaN && Number.isNaN(x) && Number.isNaN(y))) return false;
    const gap = typeof got[i] === 'bigint' && typeof wanted[i] === 'bigint' ? Number(got[i] - wanted[i]) : x - y;
    return !(Number.isFinite(y) && Math.abs(gap) <= atol + rtol * Math.abs(y));
  });
  if (misfits.length === 0) return undefined;
  const [first] = misfits;
  const where = positionOf(a.dtype === 'complex64' ? first >> 1 : first, a.shape);
  return `${misfits.length} of ${got.length} values differ; at ${where} it has ${got[first]}, not ${wanted[first]}`;
}

function compareLeaves(a: Entry, b: Entry, batchSize: Shape, options: CloseOptions, path: Path): string | undefined {
  if (describeEntry(a) !== describeEntry(b)) return `it is ${describeEntry(a)}, not ${describeEntry(b)}`;
  const [numbers, others] = [numbersOf(a), numbersOf(b)];
  if (numbers && others) return compareNumbers(numbers, others, options, path);
  const [got, wanted] = [a, b].map((entry) => elementsOf(entry as NonTensorDataBase, batchSize, path));
  const first = got.findIndex((value, i) => !sameValue(value, wanted[i]));
  return first < 0 ? undefined : `its non-tensor value at ${positionOf(first, batchSize)} is another`;
}

function compareLevels(a: DictNode, b: DictNode, options: CloseOptions, path: Path): void {
  const fail = (where: Path, problem: string): never => {
    throw new InputError(`The tensordicts differ${where.length > 0 ? ` in ${showKey(where)}` : ''}: ${problem}.`);
  };
  if (!sameShape(a.batchSize, b.batchSize)) {
    fail(path, `the batch size is ${showShape(a.batchSize)}, not ${showShape(b.batchSize)}`);
  }
  if (a instanceof LazyNode && b instanceof LazyNode && a.stackDim === b.stackDim) {
    return a.members.forEach((member, i) => compareLevels(member, b.members[i], options, path));
  }
  const odd = options.intersection ? undefined : unmatchedKey(a.keys(), a, b);
  if (odd !== undefined) fail([...path, odd], a.peek(odd) ? 'it is not expected' : 'it is missing');
  for (const key of a.keys().filter((name) => b.peek(name))) {
    const [x, y, below] = [a.entry(key)!, b.entry(key)!, [...path, key]];
    if (x instanceof DictNode && y instanceof DictNode) compareLevels(x, y, options, below);
    else {
      const problem = compareLeaves(x, y, a.batchSize, options, below);
      if (problem) fail(below, problem);
    }
  }
}

/** Throws unless the two have the same batch size, keys, shapes and dtypes, and values that are close. */
export function assertClose(actual: TensorCollection, expected: Source, options: CloseOptions = {}): void {
  const node = nodeOf(actual);
  transient(() => compareLevels(node, isWrapper(expected) ? nodeOf(expected) : toNode(expected, node), options, []));
}
