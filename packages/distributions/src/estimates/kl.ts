import { detach, ops, random, tf, tree } from '@tensorweave/backend';
import type { Seed } from '@tensorweave/backend';
import { checkInteger, InputError } from '@tensorweave/host/internal';
import type { Distribution, Input } from '../core/distribution.js';
import { drawAndScoreAs } from '../core/draws.js';
import { NoFormulaError } from '../core/errors.js';
import { broadcastShapes, show } from '../core/shapes.js';
import type { Shape } from '../core/shapes.js';
import { weighted } from '../math/guarded.js';
import { exp, isInfinite, sub, where } from '../math/ops.js';

export interface EstimateOptions {
  seed: Seed;
  numSamples: number;
}

export function checkNumSamples(caller: string, options: EstimateOptions): number {
  if (options?.seed === undefined) throw new InputError(`${caller}: pass { seed, numSamples }.`);
  return checkInteger(`${caller}: numSamples`, options.numSamples, 1);
}

/** Independent draws of `p` for every pair of members of the two batches. */
function drawsFor<Value>(
  caller: string,
  p: Distribution<Value>,
  q: Distribution<Value>,
  options: EstimateOptions,
): Shape {
  const batch = broadcastShapes(p.batchShape, q.batchShape);
  if (batch) return [checkNumSamples(caller, options), ...batch];
  throw new InputError(
    `${caller}: the batch shapes ${show(p.batchShape)} of p and ${show(q.batchShape)} of q do not broadcast.`,
  );
}

/**
 * An unbiased estimate of KL(p ‖ q) from draws of p. Its gradient is unbiased too, by the score function, so it serves
 * discrete distributions and mixtures.
 *
 * @example
 * ```ts
 * import { selectBackend } from '@tensorweave/backend';
 * import { estimateKL, Normal } from '@tensorweave/distributions';
 *
 * await selectBackend();
 * const [p, q] = [0, 1].map((loc) => new Normal({ loc, scale: 1 }));
 * console.log(estimateKL(p, q, { seed: 0, numSamples: 10_000 }).dataSync()[0].toFixed(1)); // => 0.5
 * ```
 */
export function estimateKL<Value>(p: Distribution<Value>, q: Distribution<Value>, options: EstimateOptions): tf.Tensor {
  const shape = drawsFor('estimateKL', p, q, options);
  return tf.tidy(() => {
    const [draws, asDrawn] = tree.map(drawAndScoreAs(p, random.key(options.seed), shape), detach) as [
      Input<Value>,
      tf.Tensor,
    ];
    // A draw that has rounded to a bound of the support cannot be scored again.
    const scored = p.logProb(draws);
    const logP = where(isInfinite(scored), asDrawn, scored);
    const logRatio = sub(logP, q.logProb(draws));
    // The weight is 1, and its gradient is the score.
    return ops.mean(weighted(exp(sub(logP, detach(logP))), logRatio), 0);
  });
}

/** The same estimate, with the gradient taken through the draws: far less noisy, but only right if they carry one. */
export function estimateKLReparameterized<Value>(
  p: Distribution<Value>,
  q: Distribution<Value>,
  options: EstimateOptions,
): tf.Tensor {
  const shape = drawsFor('estimateKLReparameterized', p, q, options);
  if (!p.isReparameterized) {
    throw new InputError(
      `estimateKLReparameterized: the draws of p, a ${p.constructor.name}, carry no gradient. Use estimateKL.`,
    );
  }
  return tf.tidy(() => {
    const [draws, logP] = drawAndScoreAs(p, random.key(options.seed), shape);
    return ops.mean(sub(logP, q.logProb(draws as Input<Value>)), 0);
  });
}

/** The exact KL divergence where there is a formula, and else the best estimate that p allows. */
export function estimateKLBestEffort<Value>(
  p: Distribution<Value>,
  q: Distribution<Value>,
  options: EstimateOptions,
): tf.Tensor {
  try {
    return p.klDivergence(q);
  } catch (error) {
    if (!(error instanceof NoFormulaError)) throw error;
    return (p.isReparameterized ? estimateKLReparameterized : estimateKL)(p, q, options);
  }
}
