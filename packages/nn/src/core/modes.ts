// Settings that hold while a callback runs. A jitted function is traced again for each value.
import { InputError, InputTypeError } from '@tensorweave/host/internal';
import { addTraceContext } from '@tensorweave/transforms';
import { describe } from './describe.js';

export class Mode<Value> {
  constructor(public value: Value) {
    addTraceContext(() => this.value);
  }

  during<Result>(caller: string, value: Value, work: () => Result): Result {
    const previous = this.value;
    this.value = value;
    try {
      const result = work();
      if (typeof (result as PromiseLike<unknown> | undefined)?.then !== 'function') return result;
      throw new InputError(`${caller} cannot wait for a promise. Await outside it, and wrap each synchronous step.`);
    } finally {
      this.value = previous;
    }
  }
}

/** How a probabilistic module turns its distribution into a value. */
export const InteractionType = Object.freeze({
  /** The mode of a discrete distribution. Otherwise the first that has a formula of mean, median and mode. */
  DETERMINISTIC: 'deterministic',
  MEAN: 'mean',
  MEDIAN: 'median',
  MODE: 'mode',
  /** A draw, which needs a seed. */
  RANDOM: 'random',
} as const);

export type InteractionType = (typeof InteractionType)[keyof typeof InteractionType];

export function checkInteractionType(label: string, type: unknown): InteractionType {
  const known = Object.values(InteractionType);
  if (known.includes(type as InteractionType)) return type as InteractionType;
  throw new InputTypeError(`${label} must be one of ${known.join(', ')}, but got ${describe(type)}.`);
}

const interaction = new Mode<InteractionType | undefined>(undefined);
const skipping = new Mode(false);
const aggregating = new Mode(true);
const training = new Mode(false);

/** What `withInteractionType` has set. Outside it each module follows its own default. */
export const interactionType = (): InteractionType | undefined => interaction.value;

/** Gives `work()`, during which all probabilistic modules follow `type`, or their defaults for `undefined`. */
export function withInteractionType<Result>(type: InteractionType | undefined, work: () => Result): Result {
  if (type !== undefined) checkInteractionType('The interaction type', type);
  return interaction.during('withInteractionType', type, work);
}

/** Whether modules whose out keys all exist are skipped. False by default. */
export const skipExisting = (): boolean => skipping.value;

/** Gives `work()`, during which `skipExisting()` is `skip`. A module that rewrites one of its in keys always runs. */
export function withSkipExisting<Result>(skip: boolean, work: () => Result): Result {
  return skipping.during('withSkipExisting', skip, work);
}

/** Whether the log-probabilities of the parts of a composite are summed, as they are by default. */
export const compositeLpAggregate = (): boolean => aggregating.value;

/** Gives `work()`. With `false`, a composite gives a tensordict with an entry `<key>LogProb` for each part. */
export function withCompositeLpAggregate<Result>(aggregate: boolean, work: () => Result): Result {
  return aggregating.during('withCompositeLpAggregate', aggregate, work);
}

/** Whether layers such as dropout and batch normalisation behave as in training. True inside a `trainStep`. */
export const isTraining = (): boolean => training.value;

/** Gives `work()`, during which `isTraining()` is `on`. */
export function withTraining<Result>(on: boolean, work: () => Result): Result {
  return training.during('withTraining', on, work);
}
