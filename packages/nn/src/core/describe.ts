import { InputTypeError } from '@tensorweave/host/internal';
import { isTensorCollection } from '@tensorweave/tensordict';
import type { TensorDict } from '@tensorweave/tensordict';
import { describe } from '@tensorweave/tensordict/internal';

export { describe };

export function requireTensorDict(caller: string, value: unknown, remedy = ''): TensorDict {
  if (isTensorCollection(value)) return value;
  throw new InputTypeError(`${caller} takes a tensordict, but got ${describe(value)}.${remedy && ' '}${remedy}`);
}
