// Stacks or concatenates the leaves that several tensordicts have under one key.
import { tf } from '@tensorweave/backend';
import type { HostArray, HostDType } from '@tensorweave/host';
import { InputTypeError } from '@tensorweave/host/internal';
import { describeEntry, isNumeric, type Leaf, shareEntry } from '../core/entries.js';
import { ShapeError, showKey, showShape } from '../core/errors.js';
import { alias } from '../core/ownership.js';
import type { Path } from '../core/paths.js';
import { sameShape, type Shape, sizeOf } from '../core/shapes.js';
import { copyRun } from '../leaves/copy-rows.js';
import { fullLike } from '../leaves/filled.js';
import { allocate, hasDirectMemory, type Span, spanOf, zerosOf } from '../leaves/memory.js';
import {
  elementsOf,
  MetaData,
  NonTensorData,
  NonTensorDataBase,
  NonTensorStack,
  sameValue,
} from '../leaves/non-tensor.js';
import {
  castValues,
  isExact,
  leafOver,
  type NumericLeaf,
  tensorOf,
  typeOf,
  valuesOf,
  widerDType,
} from '../leaves/numeric.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';
import { byParts, zerosTensor } from './move-leaves.js';

/** `stacks` adds `dim`; otherwise the parts are laid end to end along it. */
export interface Join {
  dim: number;
  stacks: boolean;
}

/** `describeWhat` names the things that have the shapes, for the error. */
export function joinedShape(shapes: readonly Shape[], { dim, stacks }: Join, describeWhat: () => string): number[] {
  const [first] = shapes;
  let length = 0;
  for (const shape of shapes) {
    const fits = stacks
      ? sameShape(shape, first)
      : shape.length === first.length && shape.every((size, at) => at === dim || size === first[at]);
    if (!fits) {
      throw new ShapeError(
        `Cannot ${stacks ? 'stack' : 'concatenate'} ${describeWhat()} ${showShape(first)} and ${showShape(shape)} ` +
          `along dim ${dim}. For ragged data, use lazyStack, collate or padSequence.`,
      );
    }
    length += stacks ? 1 : shape[dim];
  }
  return first.toSpliced(dim, stacks ? 0 : 1, length);
}

/** Copies part after part into `target()`, each as one run for every element of the dims before `dim`. */
function interleave(
  shapes: readonly Shape[],
  shape: Shape,
  dim: number,
  part: (i: number) => Span,
  target: () => Span,
): void {
  const [outer, stride] = [sizeOf(shape, 0, dim), sizeOf(shape, dim)];
  let [to, offset] = [target(), 0];
  for (let i = 0; i < shapes.length; i++) {
    const [from, run] = [part(i), sizeOf(shapes[i], dim)];
    // Fetching a part from another backend may have grown the wasm heap.
    if (to.data.length === 0) to = target();
    for (let k = 0; k < outer; k++)
      copyRun(to.data, to.start + k * stride + offset, from.data, from.start + k * run, run);
    offset += run;
  }
}

function joinTensors(parts: tf.Tensor[], shapes: readonly Shape[], shape: Shape, dim: number): tf.Tensor {
  const { dtype } = parts[0];
  if (parts.length === 1) return alias(parts[0], shape);
  if (hasDirectMemory(dtype)) {
    const out = allocate(shape, dtype);
    interleave(
      shapes,
      shape,
      dim,
      (i) => spanOf(parts[i]),
      () => spanOf(out),
    );
    return out;
  }
  if (sizeOf(shape) === 0) return zerosTensor(shape, dtype);
  return byParts(parts, (inputs) => {
    const matrices = inputs.filter((x) => x.size > 0).map((x) => tf.reshape(x, [sizeOf(shape, 0, dim), -1]));
    return tf.reshape(tf.concat(matrices, 1), shape as number[]);
  });
}

/** A type that holds the values of all the parts, at least one of which no tensor could hold. */
function exactType(parts: readonly NumericLeaf[]): HostDType {
  const types = new Set(parts.map(typeOf));
  if (types.size === 1) return [...types][0] as HostDType;
  return parts.some(({ dtype }) => dtype === 'float32') ? 'float64' : 'int64';
}

export function joinNumbers(parts: readonly NumericLeaf[], join: Join, path: Path): NumericLeaf {
  const shapes = parts.map((part) => part.shape);
  const shape = joinedShape(shapes, join, () => `${showKey(path)} with the shapes`);
  if (!parts.some(isExact)) {
    const dtype = parts.reduce<tf.DataType>((wider, part) => widerDType(wider, part.dtype), 'bool');
    const tensors = parts.map((part) => tensorOf(part, path, dtype));
    return joinTensors(tensors, shapes, shape, join.dim);
  }
  const dtype = exactType(parts);
  const data = zerosOf(dtype, sizeOf(shape));
  const part = (i: number): Span => ({ data: castValues(valuesOf(parts[i], path), dtype, path).data, start: 0 });
  interleave(shapes, shape, join.dim, part, () => ({ data, start: 0 }));
  return leafOver({ dtype, shape, data } as HostArray);
}

/** Lengthens one dim of a leaf with a constant. */
export function padNumbers(
  leaf: NumericLeaf,
  dim: number,
  [before, after]: readonly [number, number],
  value: number,
  path: Path,
): NumericLeaf {
  const filler = (length: number): NumericLeaf[] =>
    length > 0 ? [fullLike(leaf, leaf.shape.with(dim, length), value, path)] : [];
  return joinNumbers([...filler(before), leaf, ...filler(after)], { dim, stacks: false }, path);
}

function joinNonTensors(parts: readonly NonTensorDataBase[], batches: readonly Shape[], join: Join, path: Path): Leaf {
  const [first] = parts;
  const isShared = (): boolean =>
    parts.every((part) => part instanceof NonTensorData && sameValue(part.data, first.toList()));
  if ((first instanceof MetaData || !join.stacks) && isShared()) return first;
  if (first instanceof MetaData) {
    throw new InputTypeError(
      `The MetaData ${showKey(path)} differs. Use NonTensorData for a value that each may have.`,
    );
  }
  const shape = joinedShape(batches, join, () => 'the batch sizes');
  const lists = parts.map((part, i) => elementsOf(part, batches[i], path));
  const values: unknown[] = [];
  for (let outer = 0; outer < sizeOf(shape, 0, join.dim); outer++) {
    lists.forEach((list, i) => {
      const run = sizeOf(batches[i], join.dim);
      for (let k = 0; k < run; k++) values.push(list[outer * run + k]);
    });
  }
  return NonTensorStack.over(values, shape);
}

export function sameTensor(a: tf.Tensor, b: tf.Tensor): boolean {
  if (a.dtype !== b.dtype || !sameShape(a.shape, b.shape)) return false;
  if (a.dataId === b.dataId) return true;
  const others = b.dataSync();
  return a.dataSync().every((value, i) => sameValue(value, others[i]));
}

/** The first of unbatched tensors, which must be equal. */
export function commonUnbatched(parts: readonly UnbatchedTensor[], path: Path): UnbatchedTensor {
  if (parts.every((part) => sameTensor(part.data, parts[0].data))) return parts[0];
  throw new InputTypeError(`The unbatched tensor ${showKey(path)} differs. Give it the batch dims, or exclude it.`);
}

/** `batches` has the batch size of the level that holds each part. */
export function joinLeaves(parts: readonly Leaf[], batches: readonly Shape[], join: Join, path: Path): Leaf {
  if (parts.every(isNumeric)) return joinNumbers(parts, join, path);
  if (parts.every((part) => part instanceof NonTensorDataBase)) return joinNonTensors(parts, batches, join, path);
  if (parts.every((part) => part instanceof UnbatchedTensor)) return shareEntry(commonUnbatched(parts, path)) as Leaf;
  const kinds = [...new Set(parts.map(describeEntry))].join(' in one and ');
  throw new InputTypeError(`Cannot join ${showKey(path)}: it is ${kinds} in another.`);
}
