import { FixedModel } from './fixed-model.js';
import { Adam, type AdamState } from './learning/adam.js';
import { type CountOptions, Em, type ExpectedCounts } from './learning/em.js';
import { type Gradients, gradientsOf } from './learning/gradients.js';
import type { AdamOptions, EmOptions } from './learning/options.js';
import { RunningCounts } from './learning/running-counts.js';
import { entropyOf, meansAndVariances, momentOf } from './queries/expectations.js';
import type { Rows } from './rows.js';

export { type FusedOptions, whyNotFused } from './fixed-model.js';
export type { AdamOptions, AdamState, EmOptions, Rows };

/** A `FixedModel` that can be trained. They are apart so that a bundle for inference carries no training code. */
export class FusedModel extends FixedModel {
  private parts: { em?: Em; adam?: Adam } = {};

  /** The gradient of Σ cotangent · result by each learnable tensor. */
  gradients(x: Rows, cotangent: ArrayLike<number>, of: 'forward' | 'logProb'): Gradients {
    return gradientsOf(of === 'logProb' ? this.distribution(of) : this.evaluator, x, cotangent, of);
  }

  /** The gradient of each row's `logProb` by its soft evidence. */
  softGradient(x: Rows): Float32Array {
    return this.inputs.softGradient(x);
  }

  /** The entropy of each row's gaps given the rest, if the circuit is deterministic. */
  entropy(x: Rows): Float64Array {
    return entropyOf(this.distribution('entropy'), x);
  }

  /** The expected product of the variables to their `powers`, given each row. */
  moment(x: Rows, powers: ReadonlyMap<number, number>): Float64Array {
    return momentOf(this.distribution('moment'), x, powers);
  }

  moments(x: Rows): { mean: Float32Array; variance: Float32Array } {
    return meansAndVariances(this.distribution('moments'), this.inputs, x);
  }

  /** One step of EM. Gives the mean `logProb` before it. */
  emStep(x: Rows, options: EmOptions & CountOptions = {}): number {
    return this.em.step(x, options);
  }

  /** The first half of `emStep`, which changes nothing. */
  expectedCounts(x: Rows, options: CountOptions = {}): ExpectedCounts {
    return this.em.expectedCounts(x, options);
  }

  /** One tensor's part of `counts`, in its layout. Writing to it changes `counts`, unless the tensor is tied. */
  countsOf(counts: Float64Array, id: string): Float64Array {
    return this.em.countsOf(counts, id);
  }

  /** The second half of `emStep`. */
  applyCounts(counts: Float64Array, options: EmOptions = {}): void {
    this.em.apply(counts, options);
  }

  /** The state of a stepwise EM, which starts at zero and lasts as long as the model. */
  runningCounts(positions: ReadonlyMap<string, ArrayLike<number>> = new Map()): RunningCounts {
    return new RunningCounts(this.evaluator, this.em, positions);
  }

  /** One step of Adam on minus the mean `logProb`. Gives that mean before it. */
  adamStep(x: Rows, options: AdamOptions = {}): number {
    this.distribution('adamStep');
    return this.adam.step(x, options);
  }

  adamState(): AdamState {
    return this.adam.state();
  }

  restoreAdam(state: AdamState): void {
    this.adam.restore(state);
  }

  override dispose(): void {
    super.dispose();
    this.parts = {};
  }

  private get em(): Em {
    return (this.parts.em ??= new Em(this.distribution('emStep')));
  }

  private get adam(): Adam {
    return (this.parts.adam ??= new Adam(this.evaluator));
  }
}
