// Draws whose parameters decide how many random words they take. They run on the host, one stream for each key.
import { RandomStream } from '@tensorweave/host';
import type { Seed } from '@tensorweave/host';
import { drawLogGamma } from '@tensorweave/host/internal';
import { mulOrZero } from '../elementwise/define.js';
import { tensorOf, valuesOf } from '../engine/host-data.js';
import { primitive } from '../engine/primitive.js';
import type { PrimitiveSpec } from '../engine/primitive.js';
import { maximum } from '../ops/arithmetic.js';
import { broadcastTo } from '../ops/broadcast.js';
import { toFloat } from '../ops/convert.js';
import type { Numeric } from '../ops/convert.js';
import { exp } from '../ops/functions.js';
import { broadcastShapes } from '../shapes.js';
import type { Shape } from '../shapes.js';
import { logDrawSlope } from '../special/scalars.js';
import { defineSmooth } from '../special/smooth.js';
import { tf } from '../tf.js';
import { wordsOf } from './keys.js';
import { drawBinomial, drawPoisson, drawVonMises } from './rejection.js';

type Draw = (stream: RandomStream, first: number, second: number) => number;

function sampler(name: string, drawOne: Draw, gradient?: PrimitiveSpec<void>['gradient']) {
  const draw = primitive({
    name,
    batching: 'leading',
    gradient,
    forward(inputs) {
      // Under vmap there is a key for each member of the batch.
      const [highs, lows, first, second = first] = inputs.map(valuesOf);
      const out = new Float32Array(first.length);
      const perKey = out.length / highs.length;
      for (let k = 0; k < highs.length; k++) {
        const stream = new RandomStream([highs[k] >>> 0, lows[k] >>> 0]);
        for (let i = k * perKey; i < (k + 1) * perKey; i++) out[i] = drawOne(stream, first[i], second[i]);
      }
      return tensorOf(out, inputs[2].shape);
    },
  });
  return (seed: Seed, parameters: Numeric[], shape?: Shape): tf.Tensor =>
    tf.tidy(() => {
      const tensors = parameters.map(toFloat);
      const target =
        shape ??
        broadcastShapes(
          name,
          tensors.map((x) => x.shape),
        );
      return draw([...wordsOf(seed), ...tensors.map((x) => broadcastTo(x, target))]);
    });
}

const slopeOfLogDraw = defineSmooth('LogGammaDrawSlope', logDrawSlope, 2);
const logGammaDraws = sampler('RandomLogGamma', drawLogGamma, (dy, { inputs, output }) =>
  mulOrZero(dy, slopeOfLogDraw(inputs[2], output)),
);
const poissonDraws = sampler('RandomPoisson', drawPoisson);
const binomialDraws = sampler('RandomBinomial', drawBinomial);
const vonMisesDraws = sampler('RandomVonMises', drawVonMises);

/** The logarithms of Gamma(concentration, 1) draws, which do not underflow. They carry implicit gradients. */
export function loggamma(seed: Seed, concentration: Numeric, shape?: Shape): tf.Tensor {
  return logGammaDraws(seed, [concentration], shape);
}

/** Gamma(concentration, 1) draws of at least 2⁻¹²⁶. They carry implicit gradients. */
export function gamma(seed: Seed, concentration: Numeric, shape?: Shape): tf.Tensor {
  return tf.tidy(() => maximum(exp(loggamma(seed, concentration, shape)), 2 ** -126));
}

/** Poisson counts, as float32. */
export function poisson(seed: Seed, rate: Numeric, shape?: Shape): tf.Tensor {
  return poissonDraws(seed, [rate], shape);
}

/** The successes among `count` trials of chance `prob`, as float32. */
export function binomial(seed: Seed, count: Numeric, prob: Numeric, shape?: Shape): tf.Tensor {
  return binomialDraws(seed, [count, prob], shape);
}

/** Von Mises angles in [−π, π] around 0. They carry no gradient. */
export function vonMises(seed: Seed, concentration: Numeric, shape?: Shape): tf.Tensor {
  return vonMisesDraws(seed, [concentration], shape);
}
