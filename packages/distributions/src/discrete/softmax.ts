import type { tf } from '@tensorweave/backend';
import { LOG_WEIGHT, optional, POSITIVE, vector } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import { column } from '../math/axes.js';
import { weighted } from '../math/guarded.js';
import { div } from '../math/ops.js';
import { Choice } from './choice.js';

export interface SoftmaxArgs extends Validated {
  logits: Numeric;
  /** By default 1. Higher is more even. */
  temperature?: Numeric;
}

/** A categorical distribution with probabilities softmax(logits / temperature). */
export class Softmax extends Choice {
  constructor(args: SoftmaxArgs) {
    super();
    this.allowOnly(Softmax, args, ['logits', 'temperature']);
    this.hold(args, { logits: vector(LOG_WEIGHT), temperature: optional(POSITIVE, 1) });
    this.requirePossible(args, 'logits');
  }

  get temperature(): tf.Tensor {
    return this.property('temperature');
  }

  protected logWeights(): tf.Tensor {
    return weighted(column(div(1, this.given.temperature)), this.given.logits);
  }
}
