// The ways to make an instance, which every class has as static methods.
import { tidy } from '@tensorweave/backend';
import {
  type CreateOptions,
  fromSchema,
  isTensorCollection,
  NonTensorData,
  ShapeError,
  stack,
  TensorDict,
} from '@tensorweave/tensordict';
import { describe, InputTypeError, showKey } from '@tensorweave/tensordict/internal';
import type { Field } from './fields.js';
import { fromRecords } from './records.js';
import type { AnyClass } from './types.js';
import { instantiate } from './values.js';

function fromTensorDict(this: AnyClass, source: unknown): TensorDict {
  if (isTensorCollection(source)) return instantiate(this, source);
  throw new InputTypeError(
    `fromTensorDict takes a tensordict, but got ${describe(source)}. For an object, use fromDict.`,
  );
}

function fromDict(this: AnyClass, source: object, options?: CreateOptions): TensorDict {
  return instantiate(this, source, options);
}

function zeros(this: AnyClass, batchSize: readonly number[]): TensorDict {
  const blank = (key: string, field: Field): unknown => {
    const { dtype = 'float32', shape, class: inner } = field.declared;
    if (field.kind === 'nonTensor') return field.presence === 'default' ? undefined : new NonTensorData(null);
    if (field.kind === 'nested') return inner ? zeros.call(inner, batchSize) : {};
    if (shape && !shape.includes(null)) {
      return fromSchema({ leaf: [shape as number[], dtype] }, { batchSize }).getEntry('leaf');
    }
    throw new ShapeError(
      `${this.name}.zeros needs the whole shape of ${showKey([key])}. Declare it, as in tensor({shape: [3]}) or ` +
        'tensor({shape: []}), or call newZeros on an instance.',
    );
  };
  return tidy(() => {
    const present = Object.entries(this.fields).filter(([, field]) => field.presence !== 'optional');
    return instantiate(this, new Map(present.map(([key, field]) => [key, blank(key, field)])), { batchSize });
  });
}

function fromList(this: AnyClass, items: readonly object[], options?: CreateOptions): TensorDict {
  return tidy(() => stack(items.map((item) => instantiate(this, item, options))));
}

/** A static method of `TensorDict`, which a class inherits, changed to give that class. */
function checked(make: (...args: never[]) => unknown) {
  return function (this: AnyClass, ...args: never[]): TensorDict {
    return tidy(() => fromTensorDict.call(this, make(...args)));
  };
}

const inherited = ['fromAny', 'fromKeys', 'fromSchema', 'fromTree', 'fromTuple', 'fromTypedArrays'] as const;

export const statics: Record<string, unknown> = {
  ...Object.fromEntries(inherited.map((name) => [name, checked(TensorDict[name])])),
  fromTensorDict,
  fromDict,
  fromList,
  fromRecords,
  zeros,
};
