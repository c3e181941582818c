import { tf } from '@tensorweave/backend';
import type { Distribution, Input } from '../core/distribution.js';
import { equal, exp, sub, where } from '../math/ops.js';

/** target(value) / sampling(value), which reweighs draws of `sampling` into estimates under `target`. */
export function importanceRatios<Value>(
  target: Distribution<Value>,
  sampling: Distribution<Value>,
  value: Input<Value>,
): tf.Tensor {
  return tf.tidy(() => {
    const logTarget = target.logProb(value);
    return where(equal(logTarget, -Infinity), 0, exp(sub(logTarget, sampling.logProb(value))));
  });
}
