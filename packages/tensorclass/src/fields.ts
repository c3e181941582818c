// Declaring the fields of a class.
import type { tf } from '@tensorweave/backend';
import type {
  Batched,
  Nested,
  NonTensorData,
  NonTensorDataBase,
  Source,
  TensorCollection,
  TensorDict,
  TensorSource,
} from '@tensorweave/tensordict';
import {
  checkOptions,
  describe,
  type HostDType,
  InputTypeError,
  isHostDType,
  isPlainObject,
  showShape,
} from '@tensorweave/tensordict/internal';
import type { AnyClass, InputsOf, NestedClass } from './types.js';

/** An `optional` field may be absent. One with a `default` may be left out, and is then filled in. */
export type Presence = 'required' | 'optional' | 'default';

/** The dims after the batch. `null` allows any size. */
export type DeclaredShape = readonly (number | null)[];

/** A declared field. `Entry` is its type in the schema, `Input` what the constructor takes, `Value` what it reads as. */
export class Field<Entry = unknown, Input = unknown, Value = unknown, P extends Presence = Presence> {
  declare readonly types?: { entry: Entry; input: Input; value: Value };
  readonly presence: P;
  readonly default: unknown;

  constructor(
    readonly kind: 'tensor' | 'nonTensor' | 'nested',
    options: { optional?: boolean; default?: unknown },
    readonly declared: { dtype?: HostDType; shape?: DeclaredShape; class?: AnyClass } = {},
  ) {
    this.default = options.default;
    if (options.optional && this.default !== undefined) {
      throw new InputTypeError('A field with a default is never absent. Give either optional or default.');
    }
    this.presence = (options.optional ? 'optional' : this.default === undefined ? 'required' : 'default') as P;
  }
}

export interface TensorOptions {
  /** The dims after the batch, with `null` for any size. */
  shape?: DeclaredShape;
  optional?: boolean;
  /** The value of one element of the batch, or a function that gives the whole entry for a batch size. */
  default?: Nested<number | boolean> | ((batchSize: number[]) => TensorSource);
}

export type PresenceOf<Options> = Options extends { default: unknown }
  ? 'default'
  : Options extends { optional: false }
    ? 'required'
    : Options extends { optional: boolean }
      ? 'optional'
      : 'required';

export type TensorField<P extends Presence = 'required'> = Field<tf.Tensor, TensorSource, tf.Tensor, P>;

export type NonTensorField<T, P extends Presence = 'required'> = Field<
  NonTensorData<T>,
  Nested<T> | NonTensorDataBase<T>,
  Batched<T>,
  P
>;

function checkDeclaredShape(shape: unknown): DeclaredShape {
  const isSize = (size: unknown): boolean => size === null || (Number.isInteger(size) && (size as number) >= 0);
  if (Array.isArray(shape) && shape.every(isSize)) return shape.slice();
  const got = Array.isArray(shape) ? showShape(shape) : describe(shape);
  throw new InputTypeError(`A declared shape lists the dims after the batch, with null for any size; got ${got}.`);
}

/**
 * A field that holds a tensor. With a dtype, numbers are stored in it and a tensor must have it; it may be one that
 * only storage has, such as `'int64'`.
 */
export function tensor(dtype?: HostDType): TensorField;
export function tensor<const O extends TensorOptions>(options: O): TensorField<PresenceOf<O>>;
export function tensor<const O extends TensorOptions>(dtype: HostDType, options: O): TensorField<PresenceOf<O>>;
export function tensor(first?: HostDType | TensorOptions, second: TensorOptions = {}): Field {
  const [dtype, given] = isPlainObject(first) ? [undefined, first as TensorOptions] : [first, second];
  if (dtype !== undefined && !isHostDType(dtype)) {
    throw new InputTypeError(`${describe(dtype)} is no dtype. Write tensor('float32', {shape: [3]}), or leave it out.`);
  }
  const options = checkOptions('tensor()', given, ['shape', 'optional', 'default']);
  const shape = options.shape === undefined ? undefined : checkDeclaredShape(options.shape);
  return new Field('tensor', options, { dtype, shape });
}

/** A field that holds JavaScript values: one for the whole batch, or an array with one for each element. */
export function nonTensor<T = unknown>(options?: { optional?: false }): NonTensorField<T>;
export function nonTensor<T = unknown>(options: { optional: boolean }): NonTensorField<T, 'optional'>;
export function nonTensor<T = unknown>(options: { default: T }): NonTensorField<T, 'default'>;
export function nonTensor(options: { optional?: boolean; default?: unknown } = {}): Field {
  return new Field('nonTensor', checkOptions('nonTensor()', options, ['optional', 'default']));
}

export interface NestedOptions<Input> {
  optional?: boolean;
  /** What the nested level is made from when it is left out, such as `{}` for a class whose fields have defaults. */
  default?: Input;
}

/** A field that holds an instance of another class or, without a class, a tensordict with any keys. */
export function nested<C extends NestedClass, const O extends NestedOptions<InputsOf<C>> = object>(
  recordClass: C,
  options?: O,
): Field<InstanceType<C>, InputsOf<C> | TensorCollection, InstanceType<C>, PresenceOf<O>>;
export function nested<const O extends NestedOptions<Source> = object>(
  options?: O,
): Field<TensorDict, Source, TensorDict, PresenceOf<O>>;
export function nested(first?: unknown, second: NestedOptions<unknown> = {}): Field {
  const isClass = typeof first === 'function';
  if (isClass && !('fields' in first)) {
    throw new InputTypeError(
      `${first.name || 'The class'} is no tensorclass. Extend TensorClass({...}), or use nonTensor().`,
    );
  }
  const options = checkOptions('nested()', isClass ? second : (first ?? second), ['optional', 'default']);
  return new Field('nested', options, { class: isClass ? (first as unknown as AnyClass) : undefined });
}
