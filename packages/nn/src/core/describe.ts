import { isTensorCollection } from '@tensorweave/tensordict';
import type { TensorDict } from '@tensorweave/tensordict';
import { describe } from '@tensorweave/tensordict/internal';

export { describe };

export function requireTensorDict(caller: string, value: unknown, remedy = ''): TensorDict {
  if (isTensorCollection(value)) return value;
  throw new TypeError(`${caller} takes a tensordict, but got ${describe(value)}.${remedy && ' '}${remedy}`);
}

export function requireCount(label: string, value: unknown): number {
  if (Number.isInteger(value) && (value as number) >= 1) return value as number;
  throw new RangeError(`${label} must be a whole number of 1 or more, but got ${describe(value)}.`);
}
