// Tensordicts to and from tf.data, whose pipelines dispose what they are fed and keep only plain objects whole.
import type { Dataset } from '@tensorflow/tfjs-data';
import { ops, random, tf, tidy, tree } from '@tensorweave/backend';
import type { Seed } from '@tensorweave/backend';
import { InputRangeError, InputTypeError } from '@tensorweave/host/internal';
import { cat, fromAny, isTensorCollection, stack } from '@tensorweave/tensordict';
import type { TensorCollection, TensorDict } from '@tensorweave/tensordict';
import { checkInteger } from '@tensorweave/tensordict/internal';
import { describe, requireTensorDict } from '../core/describe.js';

/** A `tf.data.Dataset`, by the one method that is used. */
export interface DatasetLike<Element = unknown> {
  iterator(): Promise<{ next(): Promise<IteratorResult<Element>> }>;
  readonly size?: number | null;
}

export interface DatasetOptions {
  /** Rows in an element. Without it each element is one row, with no batch dim. */
  batchSize?: number;
  /** Shuffles the rows, in another order on each pass. Without it they keep their order. */
  seed?: Seed;
  /** Leave out a last batch that is short. */
  dropLast?: boolean;
}

/** The plain form of a schema: nested objects of tensors. */
type Element<S> = unknown extends S
  ? tf.TensorContainerObject
  : { [K in keyof S]: S[K] extends tf.Tensor ? tf.Tensor : S[K] extends string ? string : Element<S[K]> };

/** A plain object with handles of its own, which tf.data may dispose. */
const toElement = (td: TensorDict): object => tree.map(td.toDict(), (leaf) => ops.stopGradient(leaf));

/**
 * A dataset over the first batch dim of `td`, which must outlive it. `data` is `tf.data`, which is passed in so that
 * this package need not load it. Only the rows of one element are read at a time.
 */
export function toDataset<S>(
  data: { generator(make: () => Iterator<never>): unknown },
  td: TensorCollection<S>,
  { batchSize, seed, dropLast = false }: DatasetOptions = {},
): Dataset<Element<S> & tf.TensorContainer> {
  if (typeof data?.generator !== 'function') throw new InputTypeError('The order is toDataset(tf.data, td, options).');
  const source = requireTensorDict('toDataset', td);
  if (source.batchSize.length === 0) throw new InputRangeError('toDataset needs a batch dim. Give td a batchSize.');
  const size = checkInteger('toDataset: batchSize', batchSize ?? 1, 1);
  let pass = 0;
  function* elements(): Generator<never> {
    const order = seed === undefined ? { shuffle: false } : { seed: random.foldIn(seed, pass++) };
    for (const rows of source.minibatches({ size, dropLast, ...order })) {
      const element = tidy(() => toElement(batchSize === undefined ? rows.at(0) : rows));
      rows.dispose();
      yield element as never;
    }
  }
  const count = (dropLast ? Math.floor : Math.ceil)(source.batchSize[0] / size);
  return Object.assign(data.generator(elements) as Dataset<never>, { size: count });
}

export interface FromDatasetOptions {
  /** How many batch dims an element has: 1 after `dataset.batch`, and by default 0. A tensordict keeps its own. */
  batchDims?: number;
}

/** An element as a tensordict. Like `forEachAsync`, it disposes the element. */
function takeElement(element: unknown, batchDims: number): TensorDict {
  if (isTensorCollection(element)) return element;
  try {
    if (tree.isPlainObject(element) || Array.isArray(element)) {
      return tidy(() => fromAny(element, { batchSize: [] }).autoBatchSize_(batchDims));
    }
    throw new InputTypeError(
      `An element is ${describe(element)}, which has no keys. Name it: dataset.map((x) => ({ x })).`,
    );
  } finally {
    tf.dispose(element as tf.TensorContainer);
  }
}

/** Each element of a dataset as a tensordict, which is the caller's. */
export async function* iterateDataset(
  dataset: DatasetLike,
  { batchDims = 0 }: FromDatasetOptions = {},
): AsyncGenerator<TensorDict, void, undefined> {
  if (typeof dataset?.iterator !== 'function')
    throw new InputTypeError(`Expected a dataset, but got ${describe(dataset)}.`);
  const iterator = await dataset.iterator();
  for (let next = await iterator.next(); !next.done; next = await iterator.next()) {
    yield takeElement(next.value, batchDims);
  }
}

/** A whole dataset as one tensordict: rows are stacked, and batches joined. */
export async function fromDataset(dataset: DatasetLike, options?: FromDatasetOptions): Promise<TensorDict> {
  if (dataset?.size === Infinity) throw new InputRangeError('The dataset never ends. Use take, or iterateDataset.');
  const parts: TensorDict[] = [];
  try {
    for await (const part of iterateDataset(dataset, options)) parts.push(part);
    if (parts.length === 0) throw new InputRangeError('The dataset is empty, so its keys are not known.');
    return parts[0].batchSize.length === 0 ? stack(parts) : cat(parts);
  } finally {
    for (const part of parts) part.dispose();
  }
}
