import { detach, tf } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import { REAL, vector } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import { sumLast } from '../math/axes.js';
import { diagonalMatrix, lastLength } from '../math/matrices.js';
import { add, div, exp, mul, sub } from '../math/ops.js';
import { VectorAffine } from './vector-affine.js';

export interface ActNormArgs extends Validated {
  /** One number for each channel. `initialize` needs a `tf.Variable`. */
  shift: Numeric;
  /** The same. */
  logScale: Numeric;
}

/**
 * y = exp(logScale) ⊙ x + shift along the last axis, with parameters that start from the data (Kingma and Dhariwal,
 * "Glow", 2018).
 */
export class ActNorm extends VectorAffine {
  constructor(args: ActNormArgs) {
    super();
    this.hold(args, { shift: vector(REAL), logScale: vector(REAL) });
    this.requireEnding('logScale', [this.eventDims]);
  }

  get eventDims(): number {
    return lastLength(this.given.shift);
  }

  get shift(): tf.Tensor {
    return this.property('shift');
  }

  get logScale(): tf.Tensor {
    return this.property('logScale');
  }

  /**
   * Assigns the two variables so that `inverse(data)` has mean 0 and variance 1 in each channel, over all other axes.
   * A constant channel gets the scale 1. It reads `data` back.
   */
  initialize(data: Numeric): this {
    const { shift, logScale } = this.given;
    if (!(shift instanceof tf.Variable && logScale instanceof tf.Variable) || this.batchShape.length > 0) {
      throw new InputError(
        `ActNorm.initialize: shift and logScale must each be a tf.variable of shape [${this.eventDims}].`,
      );
    }
    const values = tf.tidy(() => detach(this.readOutput(data)).dataSync());
    const moments = Array.from({ length: this.eventDims }, (_, channel) => momentsOf(values, channel, this.eventDims));
    const broken = moments.findIndex(({ variance }) => !Number.isFinite(variance));
    if (broken >= 0) {
      const found = values.length === 0 ? 'no rows' : `NaN or an infinity in column ${broken}. Drop or fill those rows`;
      throw new InputError(`ActNorm.initialize: the data has ${found}.`);
    }
    tf.tidy(() => {
      shift.assign(tf.tensor1d(moments.map(({ mean }) => mean)));
      logScale.assign(tf.tensor1d(moments.map(({ variance }) => Math.log(variance || 1) / 2)));
    });
    return this;
  }

  protected fullMatrix(): tf.Tensor {
    return diagonalMatrix(exp(this.given.logScale));
  }

  protected map(x: tf.Tensor): tf.Tensor {
    return add(mul(exp(this.given.logScale), x), this.given.shift);
  }

  protected unmap(y: tf.Tensor): tf.Tensor {
    return div(sub(y, this.given.shift), exp(this.given.logScale));
  }

  protected logDet(): tf.Tensor {
    return sumLast(this.given.logScale);
  }
}

/** In float64, where a constant channel has a variance of exactly 0. */
function momentsOf(values: ArrayLike<number>, channel: number, channels: number): { mean: number; variance: number } {
  let [count, mean, squares] = [0, 0, 0];
  for (let i = channel; i < values.length; i += channels) {
    const gap = values[i] - mean;
    mean += gap / ++count;
    squares += gap * (values[i] - mean);
  }
  return { mean, variance: squares / count };
}
