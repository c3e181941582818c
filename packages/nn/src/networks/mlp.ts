import type { layers as layerTypes, Sequential } from '@tensorflow/tfjs-layers';
import { random, tfLayers } from '@tensorweave/backend';
import type { Seed } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import { checkInteger, checkOptions } from '@tensorweave/tensordict/internal';
import { describe } from '../core/describe.js';
import { layerSeed } from '../params/initial.js';

export interface MlpOptions {
  /** Decides the first weights, alike on every backend. */
  seed: Seed;
  /** Of the hidden layers; `'relu'` by default. The last layer has none. */
  activation?: Parameters<typeof layerTypes.dense>[0]['activation'];
  /** Multiplies the first weights of the last layer. 0 starts a flow at the identity, and a policy at uniform. */
  outputScale?: number;
}

/**
 * A `tf.Sequential` of dense layers with Glorot weights. `sizes` lists the input width and then each layer's.
 *
 * @example
 * ```ts
 * import { selectBackend } from '@tensorweave/backend';
 * import { mlp } from '@tensorweave/nn';
 *
 * await selectBackend();
 * console.log(mlp([4, 8, 2], { seed: 0, activation: 'tanh' }).countParams()); // => 58
 * ```
 */
export function mlp(sizes: readonly number[], options: MlpOptions): Sequential {
  if (!Array.isArray(sizes) || sizes.length < 2) {
    throw new InputTypeError(`mlp takes at least two widths, such as [4, 64, 2], but got ${describe(sizes)}.`);
  }
  sizes.forEach((size) => checkInteger('mlp: each width', size, 1));
  if (options?.seed === undefined) throw new InputTypeError('mlp: pass { seed }, an integer or a random.key.');
  const {
    seed,
    activation = 'relu',
    outputScale = 1,
  } = checkOptions('mlp', options, ['seed', 'activation', 'outputScale']);
  const dense = (units: number, i: number): layerTypes.Layer => {
    const isLast = i === sizes.length - 2;
    const scale = isLast ? outputScale ** 2 : 1;
    const glorot = { scale, mode: 'fanAvg', distribution: 'uniform', seed: layerSeed(random.foldIn(seed, i)) } as const;
    return tfLayers.layers.dense({
      units,
      inputShape: [sizes[i]],
      activation: isLast ? undefined : activation,
      kernelInitializer: scale === 0 ? 'zeros' : tfLayers.initializers.varianceScaling(glorot),
    });
  };
  return tfLayers.sequential({ layers: sizes.slice(1).map(dense) });
}
