// Weights to and from tensordicts.
import { tf, tidy } from '@tensorweave/backend';
import { InputError, InputTypeError } from '@tensorweave/host/internal';
import { KeyError, ShapeError, stack, unravelKey } from '@tensorweave/tensordict';
import type { TensorCollection, TensorDict } from '@tensorweave/tensordict';
import { checkOptions, sameShape, showShape } from '@tensorweave/tensordict/internal';
import { requireTensorDict } from '../core/describe.js';
import { leafKeys, showKey, showKeys } from '../core/keys.js';
import { tabulate, type Weight, type WeightOwner, weightsOf } from './weights.js';

export interface FromModuleOptions {
  /** Leave out frozen weights, and statistics such as a moving mean. */
  trainableOnly?: boolean;
}

const isFrozen = ({ value }: Weight): boolean => value instanceof tf.Variable && !value.trainable;

/**
 * The live variables of a module, layer or model, so that a write in place, such as `lerp_`, changes the network.
 * `clone()` takes a snapshot. The variables stay the module's.
 *
 * @example
 * ```ts
 * import { selectBackend } from '@tensorweave/backend';
 * import { fromModule, mlp } from '@tensorweave/nn';
 *
 * await selectBackend();
 * const [target, online] = [0, 1].map((seed) => fromModule(mlp([2, 2], { seed })));
 * target.lerp_(online, 0.005); // the soft update of a target network
 * console.log(target.paramCount()); // => 6
 * ```
 */
export function fromModule(module: WeightOwner, options: FromModuleOptions = {}): TensorDict {
  const { trainableOnly = false } = checkOptions('fromModule', options, ['trainableOnly']);
  const weights = weightsOf(module).filter((weight) => !(trainableOnly && isFrozen(weight)));
  return tabulate(weights, ({ value }) => value);
}

/** The present weights of modules that are built alike, stacked along a new batch dim, for `vmap`. */
export function fromModules(modules: readonly WeightOwner[], options?: FromModuleOptions): TensorDict {
  if (!Array.isArray(modules) || modules.length === 0)
    throw new InputTypeError('fromModules takes one or more modules.');
  return tidy(() => stack(modules.map((module) => fromModule(module, options))));
}

/** The weights that `params` names, once all are known to fit. */
export function matchWeights(caller: string, params: TensorDict, module: WeightOwner): Weight[] {
  const weights = weightsOf(module);
  const byName = new Map(weights.map((weight) => [showKey(unravelKey(weight.path)), weight]));
  return leafKeys(params).map((key) => {
    const weight = byName.get(showKey(key));
    if (!weight) {
      const names = showKeys(weights.map(({ path }) => unravelKey(path)));
      throw new KeyError(`${caller}: the module has no weight ${showKey(key)}. Its weights are ${names}.`);
    }
    const [own, given] = [weight.value, params.getTensor(key)];
    const problem = (what: string, mine: string, theirs: string): string =>
      `${caller}: the weight ${showKey(key)} has the ${what} ${mine}, but the new value has ${theirs}. No weight was changed.`;
    if (!sameShape(own.shape, given.shape)) {
      throw new ShapeError(problem('shape', showShape(own.shape), showShape(given.shape)));
    }
    if (own.dtype !== given.dtype) throw new InputTypeError(problem('dtype', own.dtype, given.dtype));
    return weight;
  });
}

/** Assigns values to the weights that `params` names, and leaves the others. If one does not fit, none changes. */
export function toModule<Module extends WeightOwner>(params: TensorCollection, module: Module): Module {
  tidy(() => {
    // A snapshot, since the values may be the very variables that are assigned.
    const values = requireTensorDict('toModule', params, 'The order is toModule(params, module).').detach();
    const weights = matchWeights('toModule', values, module);
    if (!weights.every(({ value }) => value instanceof tf.Variable)) {
      throw new InputError('toModule cannot assign inside withParams, where tensors stand in for the weights.');
    }
    for (const { path, value } of weights) (value as tf.Variable).assign(values.getTensor(path));
  });
  return module;
}
