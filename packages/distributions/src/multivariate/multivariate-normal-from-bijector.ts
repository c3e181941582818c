import { Linear } from '../bijectors/vector-affine.js';
import type { Numeric, Validated } from '../core/parameters.js';
import { MultivariateNormal } from './multivariate-normal.js';

export interface MultivariateNormalFromBijectorArgs extends Validated {
  /** By default zeros. */
  loc?: Numeric;
  scale: Linear;
}

/** The distribution of loc + scale.forward(z), for a standard normal vector z. */
export class MultivariateNormalFromBijector extends MultivariateNormal {
  declare readonly scale: Linear;

  constructor(args: MultivariateNormalFromBijectorArgs) {
    super();
    this.allowOnly(MultivariateNormalFromBijector, args, ['loc', 'scale']);
    if (!(args?.scale instanceof Linear)) {
      this.refuse('scale must be a DiagLinear, TriangularLinear or DiagPlusLowRankLinear bijector.');
    }
    this.holdPart('scale', args.scale);
    this.holdLoc(args, { scale: [this.scale.eventDims] });
  }

  protected linear(): Linear {
    return this.scale;
  }
}
