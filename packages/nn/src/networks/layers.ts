// Calling tfjs layers, which know one batch axis only.
import type { layers, LayersModel } from '@tensorflow/tfjs-layers';
import { tf } from '@tensorweave/backend';
import type { Shape } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import { ShapeError } from '@tensorweave/tensordict';
import { sameShape, showShape, sizeOf } from '@tensorweave/tensordict/internal';
import { isTraining } from '../core/modes.js';
import { noteRun } from '../core/regularizers.js';
import { reshaped } from '../core/shapes.js';

export type Layer = layers.Layer;

/** By its methods, since a program may hold several copies of tfjs-layers. */
export function isLayer(value: unknown): value is Layer {
  return typeof (value as Partial<Layer> | null | undefined)?.computeOutputShape === 'function';
}

export const isModel = (value: unknown): value is LayersModel => isLayer(value) && 'inputLayers' in value;

/** The names of a model's inputs or outputs. A Sequential lacks `inputNames` until it has run. */
export const namesOf = (model: LayersModel, side: 'inputs' | 'outputs'): string[] =>
  model[side].map(({ sourceLayer }) => sourceLayer.name);

/** The shape of one row of an input, if the layer states it. A length may be `null`. */
function statedRow(layer: Layer, input: number): readonly (number | null)[] | undefined {
  return (isModel(layer) ? layer.inputs[input]?.shape : layer.batchInputShape)?.slice(1);
}

/** The axes of `x` that count rows. */
function rowAxes(layer: Layer, x: tf.Tensor, input: number, batchRank: number): Shape {
  const row = statedRow(layer, input);
  if (!row) {
    // A convolution or a recurrent layer knows at least the rank of a row.
    const ndim = layer.inputSpec?.[input]?.ndim;
    return x.shape.slice(0, ndim ? Math.max(x.rank - ndim + 1, batchRank) : batchRank);
  }
  const rank = x.rank - row.length;
  if (rank >= 0 && row.every((length, axis) => length === null || length === x.shape[rank + axis])) {
    return x.shape.slice(0, rank);
  }
  throw new ShapeError(
    `The layer "${layer.name}" takes rows of shape ${showShape(row)}, but its input has the shape ${showShape(x.shape)}.`,
  );
}

/** Applies a layer with all row axes folded into one. Call it inside a tidy. */
export function callLayer(layer: Layer, inputs: readonly tf.Tensor[], batchRank: number): tf.Tensor[] {
  if (isModel(layer) && layer.inputs.length !== inputs.length) {
    throw new InputError(`The model "${layer.name}" takes ${layer.inputs.length} inputs, but got ${inputs.length}.`);
  }
  const [rows, ...others] = inputs.map((x, input) => rowAxes(layer, x, input, batchRank));
  const misfit = others.find((axes) => !sameShape(axes, rows));
  if (misfit) {
    throw new ShapeError(
      `The inputs of "${layer.name}" have the batch shapes ${showShape(rows)} and ${showShape(misfit)}. Make them equal.`,
    );
  }
  const folded = inputs.map((x) => reshaped(x, [sizeOf(rows), ...x.shape.slice(rows.length)]));
  const result = layer.apply(folded.length === 1 ? folded[0] : folded, { training: isTraining() });
  noteRun(layer);
  const outputs = (Array.isArray(result) ? result : [result]) as tf.Tensor[];
  return rows.length === 1 ? outputs : outputs.map((y) => reshaped(y, [...rows, ...y.shape.slice(1)]));
}

/** What each result of `asFunction` applies, so that its weights can be found. */
export const layersOfFunctions = new WeakMap<object, Layer>();

/**
 * A layer or model with one output, as a typed function that follows `isTraining()` and takes any number of batch
 * axes, none included. For a layer that states no input shape, all axes but the last are batch axes. A function, such
 * as the result of `made`, is given back.
 */
export function asFunction(layer: Layer | ((x: tf.Tensor) => tf.Tensor)): (...inputs: tf.Tensor[]) => tf.Tensor {
  if (typeof layer === 'function') return layer;
  const apply = (...inputs: tf.Tensor[]): tf.Tensor =>
    tf.tidy(() => {
      const outputs = callLayer(layer, inputs, Math.max(inputs[0].rank - 1, 0));
      if (outputs.length === 1) return outputs[0];
      throw new InputError(`"${layer.name}" has ${outputs.length} outputs. Wrap it in a TensorDictModule instead.`);
    });
  layersOfFunctions.set(apply, layer);
  // A module would take the name for its label.
  return Object.defineProperty(apply, 'name', { value: '' });
}

/** Makes the weights of a layer that states its input shape, which tfjs leaves until the first call. */
export function buildIfPossible(layer: Layer): void {
  const row = layer.built || isModel(layer) ? undefined : statedRow(layer, 0);
  if (row) tf.tidy(() => void layer.apply(tf.zeros([1, ...row.map((length) => length ?? 1)])));
}

/** Whether the layer may yet make weights. One that has none does not override `build`. */
export function awaitsWeights(layer: Layer): boolean {
  if (layer.built || isModel(layer)) return false;
  let definer: object = layer;
  while (!Object.hasOwn(definer, 'build')) definer = Object.getPrototypeOf(definer);
  return !Object.hasOwn(definer, 'addWeight');
}
