import type { tf } from '@tensorweave/backend';
import type { LocationScaleArgs } from '../continuous/location-scale.js';
import { Logistic } from '../continuous/logistic.js';
import { temporary } from '../core/ownership.js';
import { Clipped } from './clipped.js';
import type { ClippedArgs } from './clipped.js';

/** Logistic(loc, scale), clipped to [minimum, maximum]. */
export class ClippedLogistic extends Clipped {
  declare readonly distribution: Logistic;

  constructor(args: LocationScaleArgs & ClippedArgs) {
    super(
      temporary(new.target, () => new Logistic(args)),
      args,
    );
  }

  get loc(): tf.Tensor {
    return this.property('loc', () => this.distribution.loc);
  }

  get scale(): tf.Tensor {
    return this.property('scale', () => this.distribution.scale);
  }
}
