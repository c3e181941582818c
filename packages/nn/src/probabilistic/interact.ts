// One value from a distribution, by an interaction type.
import { tree } from '@tensorweave/backend';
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

const isDiscrete = (value: unknown): boolean => tree.leaves(value).some(({ dtype }) => dtype !== 'float32');

/** A value to act on without a draw. The mean of a discrete distribution would not be one. Call it inside a tidy. */
export function deterministicValue(distribution: AnyDistribution): unknown {
  if ('deterministicSample' in distribution) return (distribution.deterministicSample as () => unknown)();
  const mode = ifKnown(distribution, 'mode');
  if (isDiscrete(mode)) return mode;
  const mean = ifKnown(distribution, 'mean');
  // With no mode to go by, only a draw tells whether the values are whole numbers.
  const isValid = mean !== undefined && (mode !== undefined || !isDiscrete(distribution.sample({ seed: 0 })));
  const value = isValid ? mean : (ifKnown(distribution, 'median') ?? mode);
  if (value !== undefined) return value;
  throw new NoFormulaError(
    `${distribution.constructor.name} has no formula for a deterministic value. Use the interaction type "random".`,
  );
}
