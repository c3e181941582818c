import { isPlainObject } from '@tensorweave/host/internal';
import { describe } from './errors.js';

export { isPlainObject } from '@tensorweave/host/internal';

const squash = (name: string): string => name.toLowerCase().replace(/_|s$/g, '');

/** Throws for options given as in Python, by position or spelt as `batch_size` or `keepdim`, which would have no effect. */
export function refuseMisspelt(options: unknown, known: readonly string[]): void {
  if (options === undefined) return;
  if (!isPlainObject(options)) {
    throw new TypeError(`Expected an object with the options {${known.join(', ')}}, but got ${describe(options)}.`);
  }
  for (const name in options) {
    const meant = known.includes(name) ? undefined : known.find((each) => squash(each) === squash(name));
    if (meant && !(meant in options)) throw new TypeError(`There is no option "${name}". Did you mean "${meant}"?`);
  }
}

/** The options of the methods that take theirs through `splitOptions`. */
const TRAILING_OPTIONS = ['keepDims', 'returnIndices', 'batchSize', 'nestedKeys', 'inplace', 'outKey', 'keepEntries'];

/** Takes apart arguments whose options object may follow any of the optional ones. */
export function splitOptions<Positional extends unknown[], Options>(
  args: readonly unknown[],
): [Positional, Partial<Options>] {
  const given = args.slice(0, args.findLastIndex((arg) => arg !== undefined) + 1);
  const options = isPlainObject(given.at(-1)) ? given.pop() : {};
  refuseMisspelt(options, TRAILING_OPTIONS);
  return [given as Positional, options as Partial<Options>];
}
