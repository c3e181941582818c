import { detach, ops, random, tf, tidy, tree } from '@tensorweave/backend';
import { moveAxis } from '@tensorweave/backend/internal';
import { InputError } from '@tensorweave/host/internal';
import { asDistribution } from '../core/adapters.js';
import type { DistributionLike } from '../core/adapters.js';
import type { Distribution, SampleOptions } from '../core/distribution.js';
import { Parameterized } from '../core/parameterized.js';
import { toFloat, toParameter } from '../core/parameters.js';
import type { Numeric } from '../core/parameters.js';
import { leading, sameShape, show } from '../core/shapes.js';
import { Choice } from '../discrete/choice.js';
import { column, concatAxis, perEvent, sliceAxis, sumFirst, toShape } from '../math/axes.js';
import { finitePart } from '../math/guarded.js';
import { add, equal, exp, less, log, sub, where } from '../math/ops.js';
import { pick } from '../math/pick.js';
import { followPointers, passMessages } from './scans.js';

export interface HMMArgs {
  /** Of the first of K states. */
  initDist: Choice;
  /** A batch of K: member i is of the state after state i. */
  transDist: Choice;
  /** A batch of K: member i is of what is observed in state i. */
  obsDist: Distribution | DistributionLike;
}

export interface SequenceOptions {
  /** How many steps count, from 1 to T: one number, or one for each sequence. Later rows of the results are 0. */
  length?: Numeric;
}

export interface Filtered {
  /** log p(x), for each sequence. */
  logLikelihood: tf.Tensor;
  /** P(state at t | x up to t), of shape `[..., T, K]`. */
  alpha: tf.Tensor;
}

export interface Smoothed extends Filtered {
  /** p(x after t | state at t), scaled to sum to 1 over the states. The last row is ones. */
  beta: tf.Tensor;
  /** P(state at t | x). */
  gamma: tf.Tensor;
}

/** Sequences as log-weights, with time on the first axis. */
interface Trellis {
  /** `[1, ..., K]`: of the first state and observation. */
  start: tf.Tensor;
  /** `[T − 1, ..., K, K]`: of each transition and the observation after it. */
  steps: tf.Tensor;
  /** `[T, ..., 1]`: how many steps of the sequence come after this one, which is negative in the padding. */
  remaining: tf.Tensor;
}

/**
 * A hidden Markov model. Observations have the shape `[..., T, ...eventShape]`, so a batch of sequences runs at once.
 * All is computed in logs, with gradients. Results are the caller's to dispose.
 *
 * @example
 * ```ts
 * import { selectBackend } from '@tensorweave/backend';
 * import { Categorical, HMM, Normal } from '@tensorweave/distributions';
 *
 * await selectBackend();
 * const hmm = new HMM({
 *   initDist: new Categorical({ probs: [0.5, 0.5] }),
 *   transDist: new Categorical({ probs: [[0.9, 0.1], [0.2, 0.8]] }),
 *   obsDist: new Normal({ loc: [0, 5], scale: 1 }),
 * });
 * console.log(hmm.viterbi([0.1, -0.4, 5.2]).arraySync()); // => [0, 0, 1]
 * const { observations } = hmm.sample({ seed: 0, seqLen: 10 });
 * console.log(hmm.forwardBackward(observations).gamma.shape, hmm.logProb(observations).shape); // => [10, 2] []
 * ```
 */
export class HMM extends Parameterized {
  declare readonly initDist: Choice;
  declare readonly transDist: Choice;
  declare readonly obsDist: Distribution;

  constructor(args: HMMArgs) {
    super();
    const { initDist, transDist, obsDist } = args ?? {};
    const emissions = asDistribution(obsDist, 'HMM: obsDist');
    if (!(initDist instanceof Choice) || initDist.batchShape.length > 0) {
      this.refuse('initDist must be one Categorical, with no batch axes.');
    }
    const count = initDist.numCategories;
    if (!(transDist instanceof Choice) || transDist.numCategories !== count) {
      this.refuse(`transDist must be a Categorical over the ${count} states of initDist.`);
    }
    for (const [name, { batchShape }] of Object.entries({ transDist, obsDist: emissions })) {
      if (sameShape(batchShape, [count])) continue;
      this.refuse(`${name} needs the batch shape [${count}], one member for each state, but has ${show(batchShape)}.`);
    }
    this.holdPart('initDist', initDist);
    this.holdPart('transDist', transDist, 1);
    this.holdPart('obsDist', emissions, 1);
  }

  get numStates(): number {
    return this.initDist.numCategories;
  }

  /** Draws int32 `states` of shape `[...sampleShape, seqLen]`, and their `observations`. */
  sample(options: SampleOptions & { seqLen: number }): { states: tf.Tensor; observations: tf.Tensor } {
    const { seed, seqLen } = options;
    if (!Number.isInteger(seqLen) || seqLen < 1)
      throw new InputError(`HMM.sample: seqLen must be 1 or more, got ${seqLen}.`);
    const shape = [options.sampleShape ?? []].flat();
    return tf.tidy(() => {
      const [firstKey, nextKey, observationKey] = random.split(random.key(seed), 3);
      const first = this.initDist.sample({ seed: firstKey, sampleShape: [1, ...shape] });
      const successors = this.transDist.sample({ seed: nextKey, sampleShape: [seqLen - 1, ...shape] });
      const states = moveAxis(followPointers(first, successors), 0, -1);
      const candidates = this.obsDist.sample({ seed: observationKey, sampleShape: [...shape, seqLen] });
      return { states, observations: pick(candidates, states, this.obsDist.eventShape.length) };
    });
  }

  /** log p(x) of each sequence, summed over all paths of states. */
  logProb(observations: Numeric, options?: SequenceOptions): tf.Tensor {
    return tf.tidy(() => filter(this.trellis(observations, options)).logLikelihood);
  }

  /** Filtering. */
  forward(observations: Numeric, options?: SequenceOptions): Filtered {
    return tidy(() => {
      const trellis = this.trellis(observations, options);
      const { logAlpha, logLikelihood } = filter(trellis);
      return { logLikelihood, alpha: toRows(exp(logAlpha), trellis) };
    });
  }

  /** The `beta` of `forwardBackward`. */
  backward(observations: Numeric, options?: SequenceOptions): tf.Tensor {
    return tf.tidy(() => {
      const trellis = this.trellis(observations, options);
      return toRows(exp(logBetaOf(trellis)), trellis);
    });
  }

  /** Smoothing. */
  forwardBackward(observations: Numeric, options?: SequenceOptions): Smoothed {
    return tidy(() => {
      const trellis = this.trellis(observations, options);
      const { logAlpha, logLikelihood } = filter(trellis);
      const logBeta = logBetaOf(trellis);
      const logGamma = normalized(add(logAlpha, logBeta));
      const [alpha, beta, gamma] = [logAlpha, logBeta, logGamma].map((logs) => toRows(exp(logs), trellis));
      return { alpha, beta, gamma, logLikelihood };
    });
  }

  /** The most probable sequence of states, as int32 of shape `[..., T]`. */
  viterbi(observations: Numeric, options?: SequenceOptions): tf.Tensor {
    return tf.tidy(() => {
      const { start, steps, remaining } = tree.map(this.trellis(observations, options), detach);
      const best = passMessages(start, steps, ops.max);
      const count = steps.shape[0];
      const predecessors = ops.argMax(add(column(sliceAxis(best, 0, count, 0)), steps), -2);
      const last = ops.argMax(sliceAxis(best, count, count + 1, 0), -1);
      const states = ops.reverse(followPointers(last, ops.reverse(predecessors, 0)), 0);
      return moveAxis(where(less(tf.reshape(remaining, states.shape), 0), 0, states), 0, -1);
    });
  }

  private trellis(observations: Numeric, { length }: SequenceOptions = {}): Trellis {
    const x = observations instanceof tf.Tensor ? observations : toFloat('HMM: the observations', observations);
    const { eventShape } = this.obsDist;
    const batch = leading(x.shape, eventShape.length);
    const count = batch.pop();
    if (!count) {
      throw new InputError(
        `HMM: the observations need at least one step before events ${show(eventShape)}, got ${show(x.shape)}.`,
      );
    }
    const spec = {
      expected: `from 1 to ${count}`,
      accepts: (n: number) => Number.isInteger(n) && n >= 1 && n <= count,
    };
    const lengths = toShape(toParameter('HMM: length', length ?? count, spec), batch);
    const remaining = column(sub(lengths, perEvent(tf.range(1, count + 1), batch.length)));
    const padding = less(remaining, 0);

    // Padding may hold anything, so it is replaced before it is scored.
    const perState = tf.expandDims(moveAxis(x, batch.length, 0), batch.length + 1);
    const values = where(perEvent(padding, eventShape.length), 0, perState);
    const emissions = where(padding, 0, this.obsDist.logProb(values));
    const later = tf.expandDims(sliceAxis(emissions, 1, count, 0), batch.length + 1);
    // Past its end a sequence keeps its state, which changes neither a sum over paths nor the best path.
    const ended = column(sliceAxis(padding, 1, count, 0));
    const steps = where(ended, log(tf.eye(this.numStates)), add(this.transDist.logits, later));
    return { start: add(this.initDist.logits, sliceAxis(emissions, 0, 1, 0)), steps, remaining };
  }
}

/** Logs that sum to 1 over the states. An impossible sequence keeps rows of −∞. */
const normalized = (logs: tf.Tensor): tf.Tensor => sub(logs, finitePart(ops.logSumExp(logs, -1, true)));

/** Zeroes the padding, and moves time back beside the states. */
const toRows = (values: tf.Tensor, { remaining }: Trellis): tf.Tensor =>
  moveAxis(where(less(remaining, 0), 0, values), 0, -2);

function filter({ start, steps }: Trellis): { logAlpha: tf.Tensor; logLikelihood: tf.Tensor } {
  const logAlpha = normalized(passMessages(start, steps, ops.logSumExp));
  const paths = add(column(sliceAxis(logAlpha, 0, steps.shape[0], 0)), steps);
  const perStep = concatAxis([ops.logSumExp(start, -1), ops.logSumExp(paths, [-2, -1])], 0);
  return { logAlpha, logLikelihood: sumFirst(perStep) };
}

function logBetaOf({ start, steps, remaining }: Trellis): tf.Tensor {
  const reversed = passMessages(toShape(0, start.shape), ops.reverse(ops.matrixTranspose(steps), 0), ops.logSumExp);
  return where(equal(remaining, 0), 0, normalized(ops.reverse(reversed, 0)));
}
