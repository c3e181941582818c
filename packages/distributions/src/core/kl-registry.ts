import type { tf } from '@tensorweave/backend';
import { InputError, InputTypeError } from '@tensorweave/host/internal';
import type { AnyDistribution } from './distribution.js';
import { NoFormulaError } from './errors.js';
import { show } from './shapes.js';

type Rule = (p: never, q: never) => tf.Tensor;

const rules = new Map<object, Map<object, Rule>>();

/**
 * Teaches `p.klDivergence(q)` the formula for two classes and their subclasses. The most specific `P`, then the most
 * specific `Q`, wins. `rule` runs inside `tidy`, and its result is broadcast to both batch shapes.
 */
export function registerKL<P extends AnyDistribution, Q extends AnyDistribution>(
  first: { prototype: P },
  second: { prototype: Q },
  rule: (p: P, q: Q) => tf.Tensor,
): void {
  if (![first, second].every((type) => type?.prototype) || typeof rule !== 'function') {
    throw new InputTypeError('registerKL takes two classes, and then a function of their instances.');
  }
  const row = rules.get(first.prototype) ?? new Map<object, Rule>();
  rules.set(first.prototype, row.set(second.prototype, rule));
}

function* ancestors(object: object): Generator<object> {
  for (let next = Object.getPrototypeOf(object); next; next = Object.getPrototypeOf(next)) yield next;
}

export function noKL(p: AnyDistribution, q: AnyDistribution, reason = ''): NoFormulaError {
  return new NoFormulaError(
    `${p.constructor.name}.klDivergence: there is no formula for other, a ${q.constructor.name}${reason}. ` +
      'Estimate it with estimateKL, or add one with registerKL.',
  );
}

export function applyKLRule(p: AnyDistribution, q: AnyDistribution): tf.Tensor {
  for (const first of ancestors(p)) {
    for (const second of ancestors(q)) {
      const rule = rules.get(first)?.get(second);
      if (rule) return rule(p as never, q as never);
    }
  }
  throw noKL(p, q);
}

/** For a rule: refuses a pair that differs in `what`, by default their event shapes. */
export function requireAlike(
  p: AnyDistribution,
  q: AnyDistribution,
  what = 'event shape',
  values: [unknown, unknown] = [p.eventShape, q.eventShape],
): void {
  const [mine, theirs] = values.map(show);
  if (mine === theirs) return;
  throw new InputError(`${p.constructor.name}.klDivergence: its ${what} is ${mine}, but that of other is ${theirs}.`);
}
