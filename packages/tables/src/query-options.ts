import type { Seed } from '@tensorweave/host';
import type { ReadingOptions } from './notices.js';
import type { Conditions } from './queries/conditions.js';

export interface LoadOptions extends ReadingOptions {
  /** Names the file in errors. */
  source?: string;
  /** At most this many. Small jobs start none. */
  threads?: number;
  /** Has no effect. For quick cold starts, see `tensorweave compile`. */
  quickStart?: boolean;
}

/** What is known of the row that a question is about. */
export interface EvidenceOptions extends ReadingOptions {
  /** Values by column. Gaps are passed over. */
  given?: object;
  /** Ranges and sets by column, such as `{ age: { atLeast: 65 }, city: ['Oslo', 'Bodo'] }`. */
  where?: Conditions;
}

export interface QueryOptions extends EvidenceOptions {
  /** Levels from 0 to 1. Default 0.05, 0.25, 0.5, 0.75 and 0.95. */
  quantiles?: readonly number[];
}

export interface SampleOptions extends EvidenceOptions {
  /** Default 1. */
  count?: number;
  /** Default 0: the same call gives the same rows. */
  seed?: Seed;
  /** Whether to leave gaps where the training rows have them. Default false. */
  gaps?: boolean;
}

export interface ImputeOptions extends ReadingOptions {
  /**
   * What a missing number or date gets. Default `mean`. A category gets its most probable value, except that with `draw`
   * all the gaps of a row are drawn together.
   */
  estimate?: 'mean' | 'median' | 'draw';
  /** Of the draws. Default 0. */
  seed?: Seed;
  /** Whether to leave a gap that training rows like this one nearly always have. Default false. */
  keepExpectedGaps?: boolean;
  /** With draws, whether to leave gaps as often as training rows like this one have them. Default false. */
  gaps?: boolean;
}

export interface IntervalOptions extends ReadingOptions {
  /** The chance that an interval holds the value. Default 0.9. */
  level?: number;
}

export interface PredictOptions extends IntervalOptions {
  /** The column to predict, whose own cells are passed over. By default the one that `fit` was given. */
  target?: string;
  /** How many of the values that moved each answer most to list. Default 0. It costs a prediction for each column. */
  reasons?: number;
}

export interface AnomalyOptions extends ReadingOptions {
  /** How many of a row's oddest fields to list. Default 3. */
  fields?: number;
}

export interface SurpriseOptions extends AnomalyOptions {
  /** Lists only the fields whose probability is below this. */
  below?: number;
}
