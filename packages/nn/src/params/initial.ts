// Fresh weights from a seed, by the initializers that the layers were given.
import { ops, random, type tf, tidy } from '@tensorweave/backend';
import type { Seed } from '@tensorweave/backend';
import { initialValue } from '@tensorweave/backend/internal';
import type { TensorDict } from '@tensorweave/tensordict';
import { toModule } from './convert.js';
import { tabulate, type Weight, type WeightOwner, weightsOf } from './weights.js';

/** A seed for a tfjs initializer, which would ignore 0. */
export const layerSeed = (seed: Seed): number => (random.bits(seed, [1])[0] >>> 1) + 1;

function freshValue({ value, places: [place] }: Weight, seed: Seed): tf.Tensor {
  const fresh = place.kind === 'layer' && initialValue(place.layer, place.weight, layerSeed(seed));
  return fresh || ops.alias(value);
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
