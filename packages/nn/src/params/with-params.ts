import type { LayerVariable } from '@tensorflow/tfjs-layers';
import { detach, tidy } from '@tensorweave/backend';
import { swapWeight } from '@tensorweave/backend/internal';
import type { tf } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import { TensorDict, unravelKey } from '@tensorweave/tensordict';
import type { TensorCollection } from '@tensorweave/tensordict';
import { requireTensorDict } from '../core/describe.js';
import { showKey } from '../core/keys.js';
import { Mode } from '../core/modes.js';
import { notingRuns } from '../core/regularizers.js';
import { matchWeights } from './convert.js';
import { type Place, standIns, type WeightOwner } from './weights.js';

type Restore = () => void;

/** A trace has captured the weights that were in place, so it must not serve once others are. */
const activeSwap = new Mode<object | undefined>(undefined);

function swapLayerWeight(weight: LayerVariable, params: TensorDict, path: string[]): Restore {
  // Batch normalisation writes its moving statistics, which now live in `params`.
  return swapWeight(weight, params.getTensor(path), (value) => {
    tidy(() => void params.set_(path, detach(value)));
    return params.getTensor(path);
  });
}

function swapEntry(td: TensorDict, key: string[], value: tf.Tensor): Restore {
  const put = (entry: tf.Tensor): void => {
    // The plain `set`, since a TensorDictParams would make a new variable.
    const set = (): unknown => TensorDict.prototype.set.call(td, key, entry);
    if (td.isLocked) td.withUnlocked(set);
    else set();
    standIns.add(td.getTensor(key));
  };
  // It keeps alive a variable that only `td` held.
  const saved = new TensorDict({ old: td.getTensor(key) });
  put(value);
  return () => {
    put(saved.get('old'));
    saved.dispose();
  };
}

function swapField(holder: Record<string, unknown>, name: string, value: tf.Tensor): Restore {
  const old = holder[name];
  holder[name] = value;
  standIns.add(value);
  return () => void (holder[name] = old);
}

function swap(place: Place, params: TensorDict, path: string[]): Restore {
  if (place.kind === 'layer') return swapLayerWeight(place.weight, params, path);
  if (place.kind === 'entry') return swapEntry(place.td, place.key, params.getTensor(path));
  if (place.kind === 'field') return swapField(place.holder, place.name, params.getTensor(path));
  throw new InputError(
    `withParams cannot replace ${showKey(unravelKey(path))}, since code holds that variable itself. ` +
      'Keep it in a TensorDictParams and get it from there on each call, or exclude it from the params.',
  );
}

/**
 * Gives `work()`, during which the module runs with the weights that `params` names. Gradients reach those tensors.
 * The old weights are back afterwards, also after a throw.
 *
 * @example
 * ```ts
 * import { selectBackend, tf } from '@tensorweave/backend';
 * import { asFunction, fromModule, mlp, withParams } from '@tensorweave/nn';
 *
 * await selectBackend();
 * const net = mlp([2, 1], { seed: 0 });
 * using ones = fromModule(net).apply(tf.onesLike);
 * console.log(withParams(net, ones, () => asFunction(net)(tf.tensor([[3, 4]]))).arraySync()); // => [[8]]
 * ```
 */
export function withParams<Result>(module: WeightOwner, params: TensorCollection, work: () => Result): Result {
  const values = requireTensorDict('withParams', params, 'The order is withParams(module, params, fn).');
  const restores: Restore[] = [];
  try {
    for (const { path, value, places } of matchWeights('withParams', values, module)) {
      if (values.getTensor(path) !== value) for (const place of places) restores.push(swap(place, values, path));
    }
    // The regularizers of these layers are on the weights that are set aside.
    return notingRuns(undefined, () => activeSwap.during('withParams', {}, work));
  } finally {
    for (const restore of restores.reverse()) restore();
  }
}
