import { ops } from '@tensorweave/backend';
import type { tf } from '@tensorweave/backend';
import { FLAG, vector } from '../core/parameters.js';
import type { Numeric } from '../core/parameters.js';
import { lastLength } from '../math/matrices.js';
import { where } from '../math/ops.js';
import { Choice } from './choice.js';
import { EXACTLY_ONE, weightName, weightSpecs } from './logits-or-probs.js';
import type { LogitsOrProbs } from './logits-or-probs.js';

export type MaskedCategoricalArgs = LogitsOrProbs & {
  /** True or 1 for the categories that may be chosen, of shape `[..., K]`. Each row needs at least one. */
  mask: Numeric;
};

/**
 * A categorical distribution over the allowed actions only. The others have probability 0 and gradient 0.
 *
 * @example
 * ```ts
 * import { selectBackend } from '@tensorweave/backend';
 * import { MaskedCategorical } from '@tensorweave/distributions';
 *
 * await selectBackend();
 * using gear = new MaskedCategorical({ logits: [0, 1, 2], mask: [true, true, false] });
 * console.log(gear.mode().arraySync(), gear.logProb(2).arraySync()); // => 1 -Infinity
 * ```
 */
export class MaskedCategorical extends Choice {
  constructor(args: MaskedCategoricalArgs) {
    super();
    this.hold(args, { mask: { ...vector(FLAG), keepType: true } });
    const weights = weightName(args);
    this.hold(args, weightSpecs(args) ?? this.refuse(EXACTLY_ONE));
    const length = lastLength(this.given.mask);
    if (length !== this.numCategories) {
      this.refuse(`mask has ${length} categories, but ${weights} has ${this.numCategories}.`);
    }
    this.requirePossible(args, 'mask', weights);
  }

  /** As a bool tensor. */
  get mask(): tf.Tensor {
    return this.property('mask', () => this.allowed());
  }

  protected logWeights(): tf.Tensor {
    return where(this.allowed(), this.givenLogWeights(), -Infinity);
  }

  private allowed(): tf.Tensor {
    return ops.cast(this.given.mask, 'bool');
  }
}
