import type { tf } from '@tensorweave/backend';
import { detachedEntry, toValue } from '../core/detach.js';
import { isNumeric, numbersOf } from '../core/entries.js';
import { NodeWrapper, wrapperOf, nodeOf, produce } from '../core/wrapper.js';
import { LazyNode } from '../core/lazy-node.js';
import { DictNode } from '../core/node.js';
import { alias, isTensor, isVariable, scoped, transient } from '../core/ownership.js';
import type { Path } from '../core/paths.js';
import { range, repeated, sizeOf } from '../core/shapes.js';
import { lendValue } from '../core/walk.js';
import { createNode, type CreateOptions } from '../functions/creating.js';
import { moveNode } from '../layout/move-nodes.js';
import { selectMove } from '../layout/moves.js';
import { reshapeTo, unsqueezeMove } from '../layout/shape-moves.js';
import type { StoredArray } from '../leaves/memory.js';
import { type Batched, nest } from '../leaves/nested-lists.js';
import { elementsOf, type NonTensorDataBase } from '../leaves/non-tensor.js';
import { type NumericLeaf, plainValues, readableValues } from '../leaves/numeric.js';
import type { TensorDict } from '../tensor-dict.js';
import type { PlainOf, Schema, Source, TensorCollection } from '../types/schema.js';

type Plain = Record<string, unknown>;

/** The levels as plain objects. `Object.fromEntries` keeps a key such as `__proto__` an ordinary property. */
function toPlain(node: DictNode, read: (level: DictNode, key: string, path: Path) => unknown, path: Path = []): Plain {
  return Object.fromEntries(
    node.keys().map((key) => {
      const [sample, below] = [node.peek(key), [...path, key]];
      return [key, sample instanceof DictNode ? toPlain(sample, read, below) : read(node, key, below)];
    }),
  );
}

function toTreeOf(node: DictNode): unknown {
  const items = node.keys().map((key) => {
    const sample = node.peek(key);
    return [key, sample instanceof DictNode ? toTreeOf(sample) : lendValue(node, key)] as const;
  });
  const isList = items.length > 0 && items.every(([key], i) => key === String(i));
  return isList ? items.map(([, value]) => value) : Object.fromEntries(items);
}

function nestedValues(
  leaf: NumericLeaf,
  path: Path,
  fromBigInt: (value: bigint) => unknown = (value) => value,
): unknown {
  const values = plainValues(leaf, path).map((value) => (typeof value === 'bigint' ? fromBigInt(value) : value));
  return nest(values, leaf.dtype === 'complex64' ? [...leaf.shape, 2] : leaf.shape);
}

/** One record for each element of the first batch dim. */
function recordsOf(node: DictNode, path: Path): Plain[] {
  const rows = node.batchSize[0];
  if (node instanceof LazyNode && node.stackDim === 0) {
    return node.members.flatMap((member) => recordsOf(moveNode(member, unsqueezeMove(member.batchSize, 0)), path));
  }
  const keys = node.keys();
  const columns = keys.map((key): readonly unknown[] => {
    const [entry, below] = [node.entry(key)!, [...path, key]];
    if (entry instanceof DictNode) return recordsOf(entry, below);
    const numbers = numbersOf(entry);
    if (!numbers) return elementsOf(entry as NonTensorDataBase, [rows], below);
    const values = nestedValues(numbers, below);
    return isNumeric(entry) ? (values as unknown[]) : repeated(values, rows);
  });
  return range(rows).map((row) => Object.fromEntries(keys.map((key, i) => [key, columns[i][row]])));
}

/** To and from plain JavaScript. */
export class ExportingMethods extends NodeWrapper {
  /** Nested plain objects of what `get` gives, so the tensors are lent. */
  toDict<S>(this: TensorCollection<S>): PlainOf<S, tf.Tensor> {
    return toPlain(nodeOf(this), lendValue) as PlainOf<S, tf.Tensor>;
  }

  /** Like `toDict`, with an array for each level whose keys are `'0'`, `'1'` and so on. */
  toTree(): unknown {
    return toTreeOf(nodeOf(this));
  }

  /**
   * Nested plain objects with a flat copy of each leaf, in its exact type: an int64 entry gives a BigInt64Array. Bool
   * gives a Uint8Array, and the 16-bit floats a Float32Array of the same values.
   */
  toTypedArrays<S>(this: TensorCollection<S>): PlainOf<S, StoredArray> {
    const read = (level: DictNode, key: string, path: Path): unknown => {
      const numbers = numbersOf(level.entry(key));
      return numbers ? readableValues(numbers, path).data : lendValue(level, key);
    };
    return transient(() => toPlain(nodeOf(this), read)) as PlainOf<S, StoredArray>;
  }

  /** A plain object of numbers, booleans and arrays for each element of the batch, in row-major order. */
  toRecords(): Record<string, unknown>[] {
    const node = nodeOf(this);
    const { batchSize } = node;
    return transient(() =>
      recordsOf(batchSize.length === 1 ? node : moveNode(node, reshapeTo(batchSize, [sizeOf(batchSize)])), []),
    );
  }

  /** What `JSON.stringify` writes: nested objects with nested arrays. An integer that no number equals is a string. */
  toJSON(): Record<string, unknown> {
    const read = (level: DictNode, key: string, path: Path): unknown => {
      const numbers = numbersOf(level.entry(key));
      return numbers ? nestedValues(numbers, path, String) : lendValue(level, key);
    };
    return transient(() => toPlain(nodeOf(this), read));
  }

  /** Arrays nested by the batch size, with `toDict()` of each element. Here the tensors are the caller's. */
  toList<S>(this: TensorCollection<S>): Batched<PlainOf<S, tf.Tensor>> {
    const tensors: unknown[] = [];
    const take = (level: DictNode, key: string, path: Path): unknown => {
      const held = detachedEntry(level.entry(key)!, path);
      const entry = isTensor(held) && isVariable(held) ? alias(held) : held;
      tensors.push(entry);
      return toValue(entry);
    };
    const listOf = (node: DictNode): unknown =>
      node.batchSize.length === 0
        ? toPlain(node, take)
        : range(node.batchSize[0]).map((i) => listOf(moveNode(node, selectMove(node.batchSize, 0, i))));
    let list: unknown;
    scoped(() => {
      list = listOf(nodeOf(this));
      return tensors;
    });
    return list as Batched<PlainOf<S, tf.Tensor>>;
  }

  /** `fromDict`, with a result of this one's class if that is a tensorclass. */
  fromDictInstance<Src extends Source>(source: Src, options?: CreateOptions): TensorDict<Schema<Src>> {
    const { kind } = nodeOf(this);
    return produce(() => {
      const node = createNode(source, options);
      return kind ? nodeOf(kind.fromTensorDict(wrapperOf(node))) : node;
    });
  }
}
