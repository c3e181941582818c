import { tidy } from '@tensorweave/backend';
import type { Seed, tf } from '@tensorweave/backend';
import { OneHotCategorical } from '@tensorweave/distributions';

/** One draw from each row of logits, as a one-hot row. With `doSoftmax: false` the rows are probabilities. */
export function randOneHot(values: tf.Tensor, options: { seed: Seed; doSoftmax?: boolean }): tf.Tensor {
  const weights = options?.doSoftmax === false ? { probs: values } : { logits: values };
  return tidy(() => new OneHotCategorical(weights).sample({ seed: options?.seed }));
}
