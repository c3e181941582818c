// Checks of what a caller passes.
import { describe } from './describe.js';
import { InputRangeError } from './errors.js';

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  // Two steps up rather than a comparison with Object.prototype, which differs between realms.
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function checkInteger(name: string, value: unknown, least = -Infinity, most = Infinity): number {
  if (Number.isSafeInteger(value) && (value as number) >= least && (value as number) <= most) return value as number;
  const range = most < Infinity ? ` from ${least} to ${most}` : least > -Infinity ? ` of at least ${least}` : '';
  throw new InputRangeError(`${name} must be a whole number${range}, but got ${describe(value)}.`);
}
