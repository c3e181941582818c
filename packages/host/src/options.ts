import { isPlainObject } from './arguments.js';
import { describe } from './describe.js';
import { OptionError } from './errors.js';
import { closestName } from './spelling.js';

export interface OptionRules {
  /** The class of the error. Default `OptionError`. */
  Refusal?: new (message: string) => Error;
  /** For options that are also passed on: lets all names through but Python's spellings of the known ones. */
  allowOthers?: boolean;
}

/** The names in `given` that have a value and are not among `known`. */
export const unknownNames = (given: object, known: readonly string[]): string[] =>
  Object.keys(given).filter((name) => !known.includes(name) && given[name as keyof object] !== undefined);

/** `batch_size` and `batchSize` come out alike, and so do `keepdim` and `keepDims`. */
const stemOf = (name: string): string => name.toLowerCase().replace(/_|s$/g, '');

/** Refuses options that would be ignored: those given by position, as in Python, and those that `call` does not know. */
export function checkOptions<T>(call: string, options: T, known: readonly string[], rules: OptionRules = {}): T {
  const { Refusal = OptionError, allowOthers } = rules;
  // Where any name may pass, only its class tells a tensor in the place of the options.
  if (allowOthers ? !isPlainObject(options) : typeof options !== 'object' || !options || Symbol.iterator in options) {
    throw new Refusal(`${call} takes the options { ${known.join(', ')} }, but got ${describe(options)}.`);
  }
  for (const name of unknownNames(options as object, known)) {
    const meant = allowOthers ? known.find((each) => stemOf(each) === stemOf(name)) : closestName(name, known);
    if (allowOthers && (!meant || meant in (options as object))) continue;
    const hint = meant ? ` Did you mean "${meant}"?` : '';
    const list = allowOthers ? '' : ` Its options are ${known.join(', ')}.`;
    throw new Refusal(`${call} has no option "${name}".${hint}${list}`);
  }
  return options;
}
