import { defineElementwise, detach, ops, random, special, tf } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { registerKL } from '../core/kl-registry.js';
import { NON_NEGATIVE, REAL } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { REAL_LINE, Univariate } from '../core/univariate.js';
import type { Side, Support } from '../core/univariate.js';
import { circleLogOdds, circleLogOddsSlopes, quantileSlope } from '../math/arcs.js';
import { LOG_TWO_PI } from '../math/constants.js';
import {
  abs,
  add,
  div,
  floor,
  greater,
  greaterEqual,
  log,
  logSigmoid,
  maximum,
  mul,
  neg,
  square,
  sub,
  where,
} from '../math/ops.js';
import type { Operand } from '../math/ops.js';

export interface VonMisesArgs extends Validated {
  loc: Numeric;
  concentration: Numeric;
}

const logOddsSlopes = ['X', 'Loc', 'Concentration'].map((name, i) =>
  defineElementwise(`VonMisesLogOddsBy${name}`, { scalar: (x, loc, kappa) => circleLogOddsSlopes(x, loc, kappa)[i] }),
);
const logOdds = defineElementwise('VonMisesLogOdds', { scalar: circleLogOdds, derivatives: logOddsSlopes });

const drawSlope = defineElementwise('VonMisesDrawSlope', { scalar: quantileSlope });
/** Gives a centred draw its implicit gradient. */
const reparameterized = defineElementwise('VonMisesReparameterized', {
  scalar: (angle, _concentration) => angle,
  derivatives: [(angle) => tf.onesLike(angle), drawSlope],
});

/** The same angle within [−π, π]. */
const wrapped = (angle: tf.Tensor): tf.Tensor => sub(angle, mul(2 * Math.PI, floor(add(div(angle, 2 * Math.PI), 0.5))));

/** 1 − cos(angle), without cancelling near 0. */
const versine = (angle: tf.Tensor): tf.Tensor => mul(2, square(ops.sin(div(angle, 2))));

/**
 * Von Mises distribution of angles: p(x) = exp(κ · cos(x − loc)) / (2π · I₀(κ)), with κ = concentration.
 * Draws lie in [−π, π], the density is periodic, and the cdf counts from −π.
 */
export class VonMises extends Univariate {
  constructor(args: VonMisesArgs) {
    super();
    this.hold(args, { loc: REAL, concentration: NON_NEGATIVE });
  }

  get loc(): tf.Tensor {
    return this.property('loc');
  }

  get concentration(): tf.Tensor {
    return this.property('concentration');
  }

  protected support(): Support {
    return REAL_LINE;
  }

  protected draw(key: RandomKey, shape: Shape): tf.Tensor {
    const { loc, concentration } = this.given;
    return wrapped(add(loc, reparameterized(random.vonMises(key, detach(concentration), shape), concentration)));
  }

  protected logDensity(x: tf.Tensor): tf.Tensor {
    const { loc, concentration } = this.given;
    return sub(neg(mul(concentration, versine(sub(x, loc)))), logNormalizer(concentration));
  }

  protected logTail(x: tf.Tensor, side: Side): tf.Tensor {
    // In float32, ±π lie just past the ends of the circle.
    const angle = where(greater(abs(x), Math.PI), wrapped(x), x);
    const atEnd = greaterEqual(abs(angle), Math.PI);
    const inner = logOdds(where(atEnd, 0, angle), this.given.loc, this.given.concentration);
    const odds = where(atEnd, where(greater(angle, 0), Infinity, -Infinity), inner);
    return logSigmoid(side === 'lower' ? odds : neg(odds));
  }

  override entropy(): tf.Tensor {
    return this.statistic(() =>
      add(mul(this.given.concentration, this.variance()), logNormalizer(this.given.concentration)),
    );
  }

  /** The circular mean. */
  override mean(): tf.Tensor {
    return this.statistic(() => this.given.loc);
  }

  override mode(): tf.Tensor {
    return this.statistic(() => this.given.loc);
  }

  /** The circular variance, 1 − I₁(κ) / I₀(κ). The ratio nears 1 for large κ, where a series takes over. */
  override variance(): tf.Tensor {
    const { concentration } = this.given;
    return this.statistic(() => {
      const r = div(1, maximum(concentration, 1));
      const series = [1 / 2, 1 / 8, 1 / 8, 25 / 128].reduceRight<Operand>((rest, term) => mul(r, add(term, rest)), 0);
      const direct = sub(1, div(special.i1e(concentration), special.i0e(concentration)));
      return where(greater(concentration, 25), series, direct);
    });
  }
}

/** log(2π · I₀(κ)) − κ. */
const logNormalizer = (concentration: tf.Tensor): tf.Tensor => add(LOG_TWO_PI, log(special.i0e(concentration)));

registerKL(VonMises, VonMises, (p, q) => {
  const spread = p.variance();
  const meanDrop = add(spread, mul(sub(1, spread), versine(sub(p.loc, q.loc))));
  return sub(add(mul(q.concentration, meanDrop), logNormalizer(q.concentration)), p.entropy());
});
