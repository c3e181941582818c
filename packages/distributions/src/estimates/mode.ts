import { detach, ops, tidy } from '@tensorweave/backend';
import { moveAxis } from '@tensorweave/backend/internal';
import { mapEvents } from '../composite/events.js';
import type { Distribution } from '../core/distribution.js';
import { pick } from '../math/pick.js';
import { checkNumSamples } from './kl.js';
import type { EstimateOptions } from './kl.js';

/** An approximate mode: for each member of the batch, the most probable of `numSamples` draws. */
export function estimateMode<Value>(distribution: Distribution<Value>, options: EstimateOptions): Value {
  const sampleShape = checkNumSamples('estimateMode', options);
  return tidy(() => {
    const [draws, logProbs] = distribution.sampleAndLogProb({ seed: options.seed, sampleShape });
    const best = ops.argMax(detach(logProbs), 0);
    return mapEvents(distribution, [draws], ([x], rank) => pick(moveAxis(x, 0, -1 - rank), best, rank));
  });
}
