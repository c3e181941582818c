import type { RandomStream } from '@tensorweave/host';
import { accumulate, argMax, searchCumulative } from '../../search.js';
import { shiftedExp } from '../log-domain/log-algebra.js';
import type { Learner } from './learner.js';

/** The units of an input or constant layer. For `x`, NaN means the sum or integral over all values. */
export interface InputUnits extends Learner {
  logValue(unit: number, x: number): number;
  /** Adds to the tally what follows from the output's derivative by this unit being sign · exp(logDerivative). */
  observe(unit: number, x: number, logDerivative: number, sign: number, tally: Float64Array): void;
  /** Where the unit is largest. */
  mode(unit: number): number;
  draw(unit: number, stream: RandomStream): number;
}

/** What follows from `logValue` alone, for units over the values 0 … size − 1. */
export abstract class DiscreteUnits {
  private readonly shares: Float64Array[] = [];
  private readonly totals: Float64Array[] = [];
  private readonly modes: number[] = [];

  constructor(readonly size: number) {}

  abstract logValue(unit: number, x: number): number;

  /** The unit's values divided by their sum; zeros if that is 0. */
  probabilities(unit: number): Float64Array {
    if (this.shares[unit]) return this.shares[unit];
    const values = new Float64Array(this.size).map((_, x) => this.logValue(unit, x));
    shiftedExp(values, this.size, values);
    const total = values.reduce((sum, value) => sum + value) || 1;
    return (this.shares[unit] = values.map((value) => value / total));
  }

  mode(unit: number): number {
    return (this.modes[unit] ??= argMax(this.probabilities(unit), this.size));
  }

  draw(unit: number, stream: RandomStream): number {
    this.totals[unit] ??= accumulate(this.probabilities(unit).slice(), this.size);
    return searchCumulative(this.totals[unit], this.size, stream.uniform());
  }
}
