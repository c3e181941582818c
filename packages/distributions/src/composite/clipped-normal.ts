import type { tf } from '@tensorweave/backend';
import type { LocationScaleArgs } from '../continuous/location-scale.js';
import { Normal } from '../continuous/normal.js';
import { temporary } from '../core/ownership.js';
import { Clipped } from './clipped.js';
import type { ClippedArgs } from './clipped.js';

/** Normal(loc, scale), clipped to [minimum, maximum]. */
export class ClippedNormal extends Clipped {
  declare readonly distribution: Normal;

  constructor(args: LocationScaleArgs & ClippedArgs) {
    super(
      temporary(new.target, () => new Normal(args)),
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
