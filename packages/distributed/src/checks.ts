import { describe, InputRangeError } from '@tensorweave/host/internal';

export { checkInteger, checkOptions, messageOf } from '@tensorweave/host/internal';

/** A wait in milliseconds, where `Infinity` is none. */
export function checkTimeout(name: string, value: unknown): number {
  if (typeof value === 'number' && value > 0) return value;
  throw new InputRangeError(`${name} must be a number of milliseconds above 0, but got ${describe(value)}.`);
}

export const showSeconds = (milliseconds: number): string => `${milliseconds / 1000} s`;
