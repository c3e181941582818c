import { detach, ops, tf } from '@tensorweave/backend';
import type { Distribution, SampleOptions } from '../core/distribution.js';
import { add, sub } from '../math/ops.js';

/**
 * Discrete draws as float32, with the gradient of the distribution's mean: the biased but steady straight-through
 * estimator. It suits `OneHotCategorical`, `Bernoulli`, and anything else that has a mean.
 */
export function straightThroughSample(distribution: Distribution, options: SampleOptions): tf.Tensor {
  return tf.tidy(() => {
    const mean = distribution.mean();
    return add(detach(ops.cast(distribution.sample(options), 'float32')), sub(mean, detach(mean)));
  });
}
