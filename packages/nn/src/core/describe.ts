import { isTensorCollection } from '@tensorweave/tensordict';
import type { TensorDict } from '@tensorweave/tensordict';

/** A short description of a value that a call cannot take. */
export function describe(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 40));
  if (Array.isArray(value)) return `an array of ${value.length}`;
  if (typeof value === 'function') return 'a function';
  return typeof value === 'object' && value !== null ? `a ${value.constructor?.name ?? 'object'}` : String(value);
}

export function requireTensorDict(caller: string, value: unknown, remedy = ''): TensorDict {
  if (isTensorCollection(value)) return value;
  throw new TypeError(`${caller} takes a tensordict, but got ${describe(value)}.${remedy && ' '}${remedy}`);
}

export function requireCount(label: string, value: unknown): number {
  if (Number.isInteger(value) && (value as number) >= 1) return value as number;
  throw new RangeError(`${label} must be a whole number of 1 or more, but got ${describe(value)}.`);
}
