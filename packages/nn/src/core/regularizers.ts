// The penalties that layers put on their weights, which `model.fit` adds to its loss.
import type { tf } from '@tensorweave/backend';

/** A layer, a model or an ensemble. */
export interface Regularized {
  calculateLosses(): tf.Tensor[];
}

let running: Set<Regularized> | undefined;

/** Tells the step that is being taken, if any, that this part has run. */
export function noteRun(part: Regularized): void {
  running?.add(part);
}

/** Gives `work()`, and adds to `parts` those that run in it. With `undefined`, they count for no step. */
export function notingRuns<Result>(parts: Set<Regularized> | undefined, work: () => Result): Result {
  const outer = running;
  running = parts;
  try {
    return work();
  } finally {
    running = outer;
  }
}
