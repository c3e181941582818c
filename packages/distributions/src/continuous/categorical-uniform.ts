import { ops, random, tf } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { drawAs } from '../core/draws.js';
import { LOG_WEIGHT, REAL, vector } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { Univariate } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { Categorical } from '../discrete/categorical.js';
import { column, sumLast } from '../math/axes.js';
import { eitherTail, safeLog } from '../math/guarded.js';
import { lastLength } from '../math/matrices.js';
import { add, clip, div, floor, less, log, mul, square, sub } from '../math/ops.js';

export interface CategoricalUniformArgs extends Validated {
  low: Numeric;
  high: Numeric;
  /** The log-weights of the bins, along the last axis. */
  logits: Numeric;
}

/** A histogram: [low, high] is cut into K equal bins, one is chosen by `logits`, and the value is uniform within it. */
export class CategoricalUniform extends Univariate {
  constructor(args: CategoricalUniformArgs) {
    super();
    this.hold(args, { low: REAL, high: REAL, logits: vector(LOG_WEIGHT) });
    this.require(args, ['low', 'high'], 'low must be less than high.', () => less(this.given.low, this.given.high));
  }

  get low(): tf.Tensor {
    return this.property('low');
  }

  get high(): tf.Tensor {
    return this.property('high');
  }

  get logits(): tf.Tensor {
    return this.property('logits');
  }

  get numBins(): number {
    return lastLength(this.given.logits);
  }

  override get isReparameterized(): boolean {
    return false;
  }

  protected support(): Support {
    const { low, high } = this.given;
    return { low, high, inside: low, kind: 'closed' };
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    const [binKey, offsetKey] = random.split(key);
    // The offset stays clear of the edges, so that rounding seldom moves a draw into an empty neighbour.
    const offset = clip(random.uniform(offsetKey, shape), 2 ** -16, 1 - 2 ** -16);
    const position = add(ops.cast(drawAs(this.bins(), binKey, shape), 'float32'), offset);
    return clip(add(this.given.low, mul(position, this.binWidth())), this.given.low, this.given.high);
  }

  protected logDensity(x: tf.Tensor): tf.Tensor {
    const bin = clip(floor(this.positionOf(x)), 0, this.numBins - 1);
    return sub(this.bins().logProb(bin), log(this.binWidth()));
  }

  protected logTail(x: tf.Tensor, side: Side): tf.Tensor {
    const covered = clip(sub(column(this.positionOf(x)), tf.range(0, this.numBins)), 0, 1);
    const logSum = (shares: tf.Tensor): tf.Tensor => ops.logSumExp(add(this.bins().logits, safeLog(shares)), -1);
    return eitherTail(side, logSum(covered), logSum(sub(1, covered)));
  }

  override entropy(): tf.Tensor {
    return this.statistic(() => add(this.bins().entropy(), log(this.binWidth())));
  }

  override mean(): tf.Tensor {
    return this.statistic(() => add(this.given.low, mul(this.binWidth(), this.expect(this.centres()))));
  }

  override variance(): tf.Tensor {
    return this.statistic(() => {
      const betweenBins = this.expect(square(sub(this.centres(), column(this.expect(this.centres())))));
      return mul(square(this.binWidth()), add(betweenBins, 1 / 12));
    });
  }

  private bins(): Categorical {
    return new Categorical({ logits: this.given.logits });
  }

  private binWidth(): tf.Tensor {
    return div(sub(this.given.high, this.given.low), this.numBins);
  }

  /** The distance from `low`, in bins. */
  private positionOf(x: tf.Tensor): tf.Tensor {
    return div(sub(x, this.given.low), this.binWidth());
  }

  private centres(): tf.Tensor {
    return add(tf.range(0, this.numBins), 0.5);
  }

  private expect(perBin: tf.Tensor): tf.Tensor {
    return sumLast(mul(this.bins().probs, perBin));
  }
}
