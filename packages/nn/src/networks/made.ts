import { ops, tf, tfLayers } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import { ShapeError } from '@tensorweave/tensordict';
import { checkInteger, checkOptions, showShape } from '@tensorweave/tensordict/internal';
import { describe } from '../core/describe.js';
import { layersOfFunctions } from './layers.js';
import { mlp, type MlpOptions } from './mlp.js';

export interface MadeOptions extends MlpOptions {
  /** The length of the vectors. */
  size: number;
  /** The widths of the hidden layers. Below `size − 1`, a layer hides some earlier entries from later ones. */
  hidden: readonly number[];
  /** How many numbers each entry gets. */
  outputs: number;
}

/** From `[..., size]` to `[..., size, outputs]`. The result is the caller's, and `dispose` frees the weights. */
export interface Made extends Disposable {
  (x: tf.Tensor): tf.Tensor;
  dispose(): void;
}

export function checkHidden(caller: string, hidden: readonly number[]): void {
  if (!Array.isArray(hidden))
    throw new InputTypeError(`${caller}: hidden lists widths, such as [64, 64], but is ${describe(hidden)}.`);
  hidden.forEach((width) => checkInteger(`${caller}: each hidden width`, width, 1));
}

/**
 * A network whose numbers for entry i depend only on the entries before i (Germain et al., "MADE", 2015): the
 * conditioner of a `MaskedAutoregressive`. It is an `mlp` in which a unit reads only units that see no later entry than
 * it may itself.
 */
export function made(options: MadeOptions): Made {
  const names = ['size', 'hidden', 'outputs', 'seed', 'activation', 'outputScale'] as const;
  const { size, hidden, outputs, ...rest } = checkOptions('made', options, names);
  checkInteger('made: size', size, 1);
  checkInteger('made: outputs', outputs, 1);
  checkHidden('made', hidden);
  if (rest.seed === undefined) throw new InputTypeError('made: pass { seed }, an integer or a random.key.');

  // For each unit of each layer, the last entry that it may see.
  const lastSeen = [
    Float32Array.from({ length: size }, (_, entry) => entry),
    ...hidden.map((width) =>
      Float32Array.from({ length: width }, (_, unit) => Math.floor((unit * (size - 1)) / width)),
    ),
    Float32Array.from({ length: size * outputs }, (_, unit) => Math.floor(unit / outputs) - 1),
  ];
  const activation = tfLayers.layers.activation({ activation: rest.activation ?? 'relu' });
  const network = mlp(
    lastSeen.map(({ length }) => length),
    rest,
  );

  const apply = (x: tf.Tensor): tf.Tensor => {
    if (!(x instanceof tf.Tensor)) throw new InputTypeError(`made takes a tensor, not ${describe(x)}.`);
    if (x.shape.at(-1) !== size) {
      throw new ShapeError(`made takes vectors of length ${size}, but its input has the shape ${showShape(x.shape)}.`);
    }
    return tf.tidy(() => {
      const result = network.layers.reduce(
        (input, layer, i) => {
          const [kernel, bias] = layer.getWeights();
          const mayRead = ops.lessEqual(tf.tensor(lastSeen[i], [lastSeen[i].length, 1]), lastSeen[i + 1]);
          const sums = ops.add(ops.matMul(input, ops.where(mayRead, kernel, 0)), bias);
          return i < hidden.length ? (activation.apply(sums) as tf.Tensor) : sums;
        },
        tf.reshape(x, [x.size / size, size]),
      );
      return tf.reshape(result, [...x.shape, outputs]);
    });
  };
  layersOfFunctions.set(apply, network);
  let isDisposed = false;
  const dispose = (): void => {
    if (!isDisposed) network.dispose();
    isDisposed = true;
  };
  return Object.assign(apply, { dispose, [Symbol.dispose]: dispose });
}
