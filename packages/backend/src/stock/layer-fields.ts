// The private fields of tfjs's layers and of their weights.
import type { LayerVariable } from '@tensorflow/tfjs-layers';
import { tf } from '../tf.js';
import { wrapMethod } from './wrap-method.js';

interface Initializer {
  apply(shape: number[], dtype: string): tf.Tensor;
}

/** A layer, or a cell or layer inside one. */
interface LayerFields {
  [field: string]: unknown;
  weights: unknown[];
}

/** Keras's name for a weight, without the numbered scopes before it. */
export const shortName = (weight: LayerVariable): string =>
  weight.originalName.slice(weight.originalName.lastIndexOf('/') + 1);

function innermostOwner(layer: LayerFields, weight: unknown): LayerFields {
  const inner = [layer.cell, layer.cells, layer.forwardLayer, layer.backwardLayer, layer.layer].flat() as LayerFields[];
  const owner = inner.find((each) => each?.weights.includes(weight));
  return owner ? innermostOwner(owner, weight) : layer;
}

/** The weight `recurrent_kernel` has a `recurrentInitializer`, and `moving_mean` a `movingMeanInitializer`. */
const initializerField = (name: string): string =>
  `${name.replace(/_kernel$/, '').replace(/_(.)/g, (_, letter: string) => letter.toUpperCase())}Initializer`;

/** A new draw from the initializer of a layer's weight, if it has one. Call it inside a tidy. */
export function initialValue(owner: object, weight: LayerVariable, seed: number): tf.Tensor | undefined {
  const [name, layer] = [shortName(weight), innermostOwner(owner as LayerFields, weight)];
  const initializer = layer[initializerField(name)] as Initializer | undefined;
  if (!initializer) return undefined;
  const { shape, dtype } = weight.read();
  const fresh = (Object.create(initializer, { seed: { value: seed } }) as Initializer).apply(shape, dtype);
  if (name !== 'bias' || !layer.unitForgetBias) return fresh;
  const [input, forget, ...rest] = tf.split(fresh, 4);
  return tf.concat([input, tf.onesLike(forget), ...rest]);
}

/** Makes a weight read as `value`, and after a write as what `write` gives. Gives the function that undoes this. */
export function swapWeight(
  weight: LayerVariable,
  value: tf.Tensor,
  write: (value: tf.Tensor) => tf.Tensor,
): () => void {
  const fields = weight as unknown as { val: tf.Tensor };
  const { val } = fields;
  fields.val = value;
  const restoreWrite = wrapMethod(weight, 'write', () => (written) => {
    fields.val = write(written);
    return weight;
  });
  return () => {
    fields.val = val;
    restoreWrite();
  };
}

/** tfjs throws when a layer is disposed that never ran, or that is disposed already. */
export const canDisposeLayer = (layer: object): boolean => Boolean((layer as { _refCount: number | null })._refCount);
