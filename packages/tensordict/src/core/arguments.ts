import { checkOptions, isPlainObject } from '@tensorweave/host/internal';

export { isPlainObject } from '@tensorweave/host/internal';

/** Throws for options given as in Python, by position or spelt as `batch_size` or `keepdim`, which would have no effect. */
export function refuseMisspelt(options: unknown, known: readonly string[]): void {
  if (options !== undefined) checkOptions('This call', options, known, { allowOthers: true });
}

/** The options of the methods that take theirs through `splitOptions`. */
const TRAILING_OPTIONS = ['keepDims', 'returnIndices', 'batchSize', 'nestedKeys', 'inplace', 'outKey', 'keepEntries'];

/** Takes apart arguments whose options object may follow any of the optional ones. */
export function splitOptions<Positional extends unknown[], Options>(
  args: readonly unknown[],
): [Positional, Partial<Options>] {
  const given = args.slice(0, args.findLastIndex((arg) => arg !== undefined) + 1);
  const options = isPlainObject(given.at(-1)) ? given.pop() : undefined;
  refuseMisspelt(options, TRAILING_OPTIONS);
  return [given as Positional, (options ?? {}) as Partial<Options>];
}
