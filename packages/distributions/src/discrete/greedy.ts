import type { Numeric, Validated } from '../core/parameters.js';
import { EpsilonGreedy } from './epsilon-greedy.js';

export interface GreedyArgs extends Validated {
  preferences: Numeric;
}

/** An even choice among the categories with the highest preference. */
export class Greedy extends EpsilonGreedy {
  constructor(args: GreedyArgs) {
    super({ ...args, epsilon: 0 });
  }
}
