// Keys to the inputs and outputs of a LayersModel's own fit, fitDataset and predict.
import type { History, LayersModel, ModelFitArgs, ModelFitDatasetArgs } from '@tensorflow/tfjs-layers';
import { ops, tf, tidy } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import type { Merged, NestedKey, TensorCollection, TensorDict } from '@tensorweave/tensordict';
import { sizeOf } from '@tensorweave/tensordict/internal';
import { requireTensorDict } from '../core/describe.js';
import { type InKeys, missingKey, readInKeys, showKeys } from '../core/keys.js';
import { reshaped } from '../core/shapes.js';
import type { Writes } from '../core/types.js';
import { writeEntries } from '../modules/outputs.js';
import { namesOf } from '../networks/layers.js';
import { type DatasetLike, iterateDataset } from './datasets.js';

/** Each is a list in the model's order, or an object with a key for each of its names. By default, those names. */
export interface ModelKeys<Out extends InKeys = InKeys> {
  inKeys?: InKeys;
  /** The targets in fitting, and where `predict` writes. */
  outKeys?: Out;
}

/** In the order of the model's inputs and outputs. */
export interface ModelData {
  xs: tf.Tensor[];
  ys: tf.Tensor[];
}

/** A dataset of batches, or a function that gives one epoch's. Each batch is disposed after use. */
export type Batches = DatasetLike | ((epoch: number) => Iterable<TensorCollection> | AsyncIterable<TensorCollection>);

const labelOf = (model: LayersModel): string => `The model "${model.name}"`;

function keysFor(model: LayersModel, side: 'inKeys' | 'outKeys', given: InKeys | undefined): NestedKey[] {
  const wanted = namesOf(model, side === 'inKeys' ? 'inputs' : 'outputs');
  const { keys, names = wanted } = readInKeys(side, given ?? wanted);
  if (keys.length === wanted.length && wanted.every((name) => names.includes(name))) {
    return wanted.map((name) => keys[names.indexOf(name)]);
  }
  const got = showKeys(names === wanted ? keys : names);
  throw new InputTypeError(`${labelOf(model)} needs a key for each of ${showKeys(wanted)}, but ${side} has ${got}.`);
}

/** New handles, with all batch dims as one. Without batch dims, the entries' first axis is taken to count the rows. */
function rowsAt(model: LayersModel, td: TensorDict, keys: readonly NestedKey[]): tf.Tensor[] {
  const { batchSize } = td;
  return keys.map((key) => {
    if (!td.has(key)) throw missingKey(labelOf(model), key, td);
    const x = ops.stopGradient(td.getTensor(key));
    return batchSize.length > 1 ? tf.reshape(x, [sizeOf(batchSize), ...x.shape.slice(batchSize.length)]) : x;
  });
}

/** The arguments of `model.fit`, `evaluate` or `trainOnBatch`. They are the caller's. */
export function modelData(model: LayersModel, td: TensorCollection, keys: ModelKeys = {}): ModelData {
  const source = requireTensorDict('modelData', td);
  const [inKeys, outKeys] = [keysFor(model, 'inKeys', keys.inKeys), keysFor(model, 'outKeys', keys.outKeys)];
  return tidy(() => ({ xs: rowsAt(model, source, inKeys), ys: rowsAt(model, source, outKeys) }));
}

/** `model.fit` on the entries of a tensordict. Other options are those of `model.fit`. */
export async function fit(
  model: LayersModel,
  td: TensorCollection,
  options: ModelKeys & Omit<ModelFitArgs, 'validationData'> & { validationData?: TensorCollection } = {},
): Promise<History> {
  const { inKeys, outKeys, validationData, ...args } = options;
  const prepare = (data: TensorCollection): ModelData => modelData(model, data, { inKeys, outKeys });
  const [train, held] = tidy(() => [prepare(td), validationData && prepare(validationData)] as const);
  try {
    return await model.fit(train.xs, train.ys, { ...args, validationData: held && [held.xs, held.ys] });
  } finally {
    tf.dispose([train.xs, train.ys, held?.xs, held?.ys]);
  }
}

/** As much of a dataset as `model.fitDataset` uses. */
function feed(model: LayersModel, batches: Batches, keys: ModelKeys): DatasetLike<ModelData> {
  let epoch = 0;
  async function* elements(): AsyncGenerator<ModelData> {
    const source = typeof batches === 'function' ? batches(epoch++) : iterateDataset(batches, { batchDims: 1 });
    for await (const batch of source) {
      let data: ModelData;
      try {
        data = modelData(model, batch, keys);
      } finally {
        (batch as TensorDict).dispose?.();
      }
      yield data;
    }
  }
  return { size: typeof batches === 'function' ? null : batches.size, iterator: async () => elements() };
}

/** `model.fitDataset` on batches with keys. Other options are those of `model.fitDataset`. */
export function fitDataset(
  model: LayersModel,
  batches: Batches,
  options: ModelKeys & Omit<ModelFitDatasetArgs<never>, 'validationData'> & { validationData?: Batches },
): Promise<History> {
  const { inKeys, outKeys, validationData, ...args } = options;
  const prepare = (source: Batches): never => feed(model, source, { inKeys, outKeys }) as never;
  return model.fitDataset(prepare(batches), { ...args, validationData: validationData && prepare(validationData) });
}

/** Writes what `model.predict` gives into `td`, and returns it. `batchSize` rows run at a time, by default 32. */
export function predict<S, const Out extends InKeys = readonly NestedKey[]>(
  model: LayersModel,
  td: TensorCollection<S>,
  options?: ModelKeys<Out> & { batchSize?: number },
): TensorDict<Merged<S, Out extends readonly NestedKey[] ? Writes<Out> : unknown>>;
export function predict(
  model: LayersModel,
  td: TensorCollection,
  { inKeys, outKeys, batchSize }: ModelKeys & { batchSize?: number } = {},
): unknown {
  const source = requireTensorDict('predict', td);
  const keys = keysFor(model, 'outKeys', outKeys);
  tidy(() => {
    const outputs = [model.predict(rowsAt(model, source, keysFor(model, 'inKeys', inKeys)), { batchSize })].flat();
    const unfold = (y: tf.Tensor): tf.Tensor =>
      source.batchSize.length > 1 ? reshaped(y, [...source.batchSize, ...y.shape.slice(1)]) : y;
    const entries = keys.map((key, i): [NestedKey, tf.Tensor] => [key, unfold(outputs[i])]);
    writeEntries(source, entries, { label: labelOf(model) });
  });
  return source;
}
