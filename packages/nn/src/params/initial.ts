// Fresh weights from a seed, by the initializers that the layers were given.
import { ops, random, tf, tidy } from '@tensorweave/backend';
import type { Seed } from '@tensorweave/backend';
import type { TensorDict } from '@tensorweave/tensordict';
import { toModule } from './convert.js';
import { shortName, tabulate, type Weight, type WeightOwner, weightsOf } from './weights.js';

interface Initializer {
  apply(shape: number[], dtype: string): tf.Tensor;
}

/** A layer, or a cell or layer inside one. */
interface LayerFields {
  [field: string]: unknown;
  weights: unknown[];
}

/** A seed for a tfjs initializer, which would ignore 0. */
export const layerSeed = (seed: Seed): number => (random.bits(seed, [1])[0] >>> 1) + 1;

function innermostOwner(layer: LayerFields, weight: unknown): LayerFields {
  const inner = [layer.cell, layer.cells, layer.forwardLayer, layer.backwardLayer, layer.layer].flat() as LayerFields[];
  const owner = inner.find((each) => each?.weights.includes(weight));
  return owner ? innermostOwner(owner, weight) : layer;
}

/** The weight `recurrent_kernel` has a `recurrentInitializer`, and `moving_mean` a `movingMeanInitializer`. */
const initializerField = (name: string): string =>
  `${name.replace(/_kernel$/, '').replace(/_(.)/g, (_, letter: string) => letter.toUpperCase())}Initializer`;

function freshValue({ value, places: [place] }: Weight, seed: Seed): tf.Tensor {
  if (place.kind !== 'layer') return ops.alias(value);
  const [name, layer] = [shortName(place.weight), innermostOwner(place.layer as unknown as LayerFields, place.weight)];
  const initializer = layer[initializerField(name)] as Initializer | undefined;
  if (!initializer) return ops.alias(value);
  const seeded = Object.create(initializer, { seed: { value: layerSeed(seed) } }) as Initializer;
  const fresh = seeded.apply(value.shape, value.dtype);
  if (name !== 'bias' || !layer.unitForgetBias) return fresh;
  const [input, forget, ...rest] = tf.split(fresh, 4);
  return tf.concat([input, tf.onesLike(forget), ...rest]);
}

/** Like `fromModule`, with values drawn anew. A weight that has no initializer keeps its present value. */
export function initialParams(module: WeightOwner, options: { seed: Seed }): TensorDict {
  const key = random.key(options?.seed);
  return tidy(() => tabulate(weightsOf(module), (weight, index) => freshValue(weight, random.foldIn(key, index))));
}

/** Draws the weights of all layers anew, so that one seed decides a whole network. */
export function resetParameters<Module extends WeightOwner>(module: Module, options: { seed: Seed }): Module {
  tidy(() => void toModule(initialParams(module, options), module));
  return module;
}
