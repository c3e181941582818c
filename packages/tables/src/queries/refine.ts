import { normaliseLogs } from '../structures/components.js';
import type { Budget, Effort, Term } from './integrator.js';
import { thin } from './thin.js';

/** A sample of terms is too small if it is worth fewer than so many of equal weight. */
const LEAST_TERMS = 5;
const GROWTH = 8;
/** Further tries keep at most so many terms for the circuit, and hand on so many. */
const MOST = { scored: 2048, handed: 64 };

/** A row's terms, with the log of each one's part of the sum. */
export interface Weighed {
  readonly terms: readonly Term[];
  readonly logs: Float64Array;
}

export interface Attempt extends Weighed {
  readonly effort: Effort;
}

function isPoor({ terms, logs, effort: { hasDropped, hasMissed } }: Attempt): boolean {
  if (hasMissed || (hasDropped && terms.length < LEAST_TERMS)) return true;
  const shares = logs.slice();
  normaliseLogs(shares);
  return shares.reduce((sum, share, i) => sum + (terms[i].isSampled ? share ** 2 : 0), 0) > 1 / LEAST_TERMS;
}

/** The guesses that pick terms see one column at a time. Where the circuit leaves few of them standing, this tries more. */
export function refine(first: Attempt, budget: Budget, attempt: (budget: Budget) => Attempt, turn: number): Weighed {
  let [last, { carried, kept }] = [first, budget];
  while (isPoor(last) && GROWTH * last.effort.visited <= budget.stretches && carried < budget.stretches) {
    [carried, kept] = [GROWTH * carried, Math.max(kept, Math.min(GROWTH * kept, MOST.scored))];
    last = attempt({ ...budget, carried, kept });
  }
  if (last === first) return first;
  const summands = last.terms.map((own, i) => ({ own, log: last.logs[i], priority: last.logs[i] }));
  const chosen = thin(summands, Math.max(budget.kept, MOST.handed), (turn + 0.5) % 1);
  return { terms: chosen.map(({ own }) => own), logs: Float64Array.from(chosen, ({ log }) => log) };
}
