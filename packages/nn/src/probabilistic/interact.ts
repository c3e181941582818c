// One value from a distribution, by an interaction type.
import { tf, tree } from '@tensorweave/backend';
import { type AnyDistribution, NoFormulaError } from '@tensorweave/distributions';

type Statistic = 'mean' | 'median' | 'mode';

export function ifKnown(distribution: AnyDistribution, statistic: Statistic): unknown {
  try {
    return distribution[statistic]();
  } catch (error) {
    if (error instanceof NoFormulaError) return undefined;
    throw error;
  }
}

/** A value to act on without a draw. The mean of a discrete distribution would not be one. Call it inside a tidy. */
export function deterministicValue(distribution: AnyDistribution): unknown {
  if ('deterministicSample' in distribution) return (distribution.deterministicSample as () => unknown)();
  const mode = ifKnown(distribution, 'mode');
  if (tree.leaves(mode).some((leaf) => leaf instanceof tf.Tensor && leaf.dtype !== 'float32')) return mode;
  const value = ifKnown(distribution, 'mean') ?? ifKnown(distribution, 'median') ?? mode;
  if (value !== undefined) return value;
  throw new NoFormulaError(
    `${distribution.constructor.name} has no formula for a mean, median or mode. Use the interaction type "random".`,
  );
}
