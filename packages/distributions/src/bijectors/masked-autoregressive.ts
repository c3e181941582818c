import { tf } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import type { WithLogDet } from '../core/bijector.js';
import { show } from '../core/shapes.js';
import { sumLast } from '../math/axes.js';
import { lastLength } from '../math/matrices.js';
import { abs, less, where } from '../math/ops.js';
import { fullPair } from './as-bijector.js';
import type { BijectorLike } from './as-bijector.js';
import { Coupling } from './coupling.js';
import type { Direction } from './coupling.js';

export interface MaskedAutoregressiveArgs<Params> {
  /**
   * Computes the parameters of every entry from a vector, as `nn.made` does. Those of an entry must depend only on the
   * entries before it, in any fixed order, or the log-determinant is wrong.
   */
  conditioner: (y: tf.Tensor) => Params;
  /** Makes an elementwise bijector from them. It runs inside `tidy`. */
  bijector: (params: Params) => BijectorLike;
}

/** The conditioner sees 0 for anything larger, since ∞ times a masked weight would put NaN in every entry. */
const LARGEST_INPUT = 1e30;

/**
 * y = bijector(conditioner(y)).forward(x), for vectors (Papamakarios et al., "Masked Autoregressive Flow", 2017).
 * `inverse`, and so a density, runs the conditioner once. `forward`, and so a draw, runs it once for each entry.
 * Inside `Inverse` it is an inverse autoregressive flow, with the opposite costs.
 */
export class MaskedAutoregressive<Params = tf.Tensor> extends Coupling<Params> {
  constructor(args: MaskedAutoregressiveArgs<Params>) {
    super(args, 1);
    this.allowOnly(MaskedAutoregressive, args, ['conditioner', 'bijector']);
  }

  protected couple(value: tf.Tensor, direction: Direction): WithLogDet {
    if (direction !== 'forwardAndLogDet') return this.pass(value, value, direction);
    // Each pass settles one more entry.
    let y = tf.zerosLike(value);
    for (let settled = 1; settled < lastLength(value); settled++) {
      const last = y;
      y = tf.tidy(() => this.pass(last, value, direction)[0]);
      last.dispose();
    }
    return this.pass(y, value, direction);
  }

  private pass(y: tf.Tensor, value: tf.Tensor, direction: Direction): WithLogDet {
    const inner = this.innerFor(where(less(abs(y), LARGEST_INPUT), y, 0), '0', (ndims) => ndims === 0);
    // Such an axis would broadcast against the entries, and mix them in silence.
    if (inner.batchShape.length > y.rank) {
      throw new InputError(
        `MaskedAutoregressive: the inner bijector has the batch shape ${show(inner.batchShape)}, with more axes than ` +
          `the value of shape ${show(y.shape)}. Take the last axis of the conditioner's result apart with tf.unstack.`,
      );
    }
    const [result, logDet] = fullPair(inner[direction](value), 0);
    return [result, sumLast(logDet)];
  }
}
