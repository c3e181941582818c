// Checks of what a caller passes.
import { describe } from './describe.js';
import { closestName } from './spelling.js';

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  // Two steps up rather than a comparison with Object.prototype, which differs between realms.
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function checkInteger(name: string, value: unknown, least = -Infinity, most = Infinity): number {
  if (Number.isSafeInteger(value) && (value as number) >= least && (value as number) <= most) return value as number;
  const range = most < Infinity ? ` from ${least} to ${most}` : least > -Infinity ? ` of at least ${least}` : '';
  throw new RangeError(`${name} must be a whole number${range}, but got ${describe(value)}.`);
}

/** Refuses options that would be ignored: those given by position, as in Python, and those that `call` does not know. */
export function checkOptions<T>(call: string, options: T, known: readonly string[]): T {
  if (typeof options !== 'object' || options === null || Symbol.iterator in options) {
    throw new TypeError(`${call} takes the options { ${known.join(', ')} }, but got ${describe(options)}.`);
  }
  for (const name of Object.keys(options)) {
    if (known.includes(name)) continue;
    const meant = closestName(name, known);
    const hint = meant === undefined ? '' : ` Did you mean "${meant}"?`;
    throw new TypeError(`${call} has no option "${name}".${hint} Its options are ${known.join(', ')}.`);
  }
  return options;
}
