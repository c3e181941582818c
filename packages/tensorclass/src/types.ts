// The types that follow from a declaration of fields.
import type { CreateOptions, RecordMark, TensorCollection, TensorDict, ValueOf } from '@tensorweave/tensordict';
import type { Field, Presence } from './fields.js';

/** A class that `TensorClass` or `TypedTensorDict` made, or a subclass of one. */
export interface NestedClass {
  new (...args: never[]): TensorCollection;
  readonly fields: object;
  readonly [INPUTS]: unknown;
}

/** What the package itself needs of such a class. */
export interface AnyClass {
  new (values?: object, options?: CreateOptions): TensorDict;
  readonly prototype: TensorDict;
  readonly fields: Readonly<Record<string, Field>>;
  fromTensorDict(source: TensorCollection): TensorDict;
}

/** A class on its own stands for `nested(thatClass)`. */
export type FieldSpecs = Readonly<Record<string, Field | NestedClass>>;

export type FieldOf<Spec> = Spec extends NestedClass
  ? Field<InstanceType<Spec>, InputsOf<Spec> | TensorCollection, InstanceType<Spec>, 'required'>
  : Spec;

type Part<Spec, Name extends 'entry' | 'input' | 'value'> =
  FieldOf<Spec> extends Field<infer Entry, infer Input, infer Value>
    ? { entry: Entry; input: Input; value: Value }[Name]
    : never;

type KeysWith<F, P extends Presence> = { [K in keyof F]: FieldOf<F[K]> extends { presence: P } ? K : never }[keyof F];

type Shaped<F, Name extends 'entry' | 'input' | 'value', Absent extends Presence> = {
  -readonly [K in Exclude<keyof F, KeysWith<F, Absent>>]: Part<F[K], Name>;
} & { -readonly [K in KeysWith<F, Absent>]?: Part<F[K], Name> };

type Simplify<T> = { [K in keyof T]: T[K] } & {};

export type FieldSchema<F> = Simplify<Shaped<F, 'entry', 'optional'>>;

/** What the constructor takes. */
export type FieldInputs<F> = Simplify<Shaped<F, 'input', 'optional' | 'default'>>;

/** The key of a property that only the compiler sees. Reading the inputs off a class's fields would be circular. */
declare const INPUTS: unique symbol;

export type InputsOf<C extends NestedClass> = C[typeof INPUTS];

/** The names that every instance has already. */
export type MethodName = keyof TensorDict | keyof typeof Object.prototype | '__proto__' | 'heldTensors';

export type FieldProperties<F> = Simplify<Omit<Shaped<F, 'value', 'optional'>, MethodName>>;

export interface ClassOptions {
  /** No field can be set, removed or written in place, and `replace` gives a changed copy. */
  frozen?: boolean;
  /** Accept fields that are named like methods. They get no property, and are read with `get`. */
  allowMethodNames?: boolean;
}

/** Makes a field that is named like a method a compile error, which shows the way out. */
export type CheckedNames<F, O> = O extends { allowMethodNames: true }
  ? unknown
  : { [K in keyof F & MethodName]: 'A method has this name. Rename the field, or pass {allowMethodNames: true}.' };

export type Instance<F, O, Mark> = TensorDict<FieldSchema<F>> &
  Mark &
  (O extends { frozen: true } ? Readonly<FieldProperties<F>> : FieldProperties<F>);

type Constructor<T> = abstract new (...args: never[]) => T;

/** What `TensorClass` and `TypedTensorDict` give. `Base` is what instances have besides their fields. */
export interface RecordConstructor<F, O = object, Base = RecordMark> {
  /** Checks the values against the fields, and fills in defaults. Tensors that are passed stay the caller's. */
  new (values: FieldInputs<F>, options?: CreateOptions): Instance<F, O, Base>;
  readonly [INPUTS]: FieldInputs<F>;
  /** The declared fields, inherited ones too. */
  readonly fields: { readonly [K in keyof F]: FieldOf<F[K]> };
  /** An instance over the same data, checked as by the constructor. The source stays the caller's. */
  fromTensorDict<T>(this: Constructor<T>, source: TensorCollection): T;
  /** An instance from values whose types are not known, such as parsed JSON. */
  fromDict<T>(this: Constructor<T>, source: object, options?: CreateOptions): T;
  /** The stack, along a new first dim, of one instance for each item. */
  fromList<T>(this: Constructor<T>, items: readonly FieldInputs<F>[], options?: CreateOptions): T;
  /** One row for each record, with numbers in the declared dtypes. */
  fromRecords<T>(this: Constructor<T>, records: readonly object[]): T;
  /** Buffers of the declared shapes, where writing a row costs only that row. Optional fields are left out. */
  zeros<T>(this: Constructor<T>, batchSize: readonly number[]): T;
  /** A subclass with more fields, which keeps the methods of this class. */
  extend<T, const More extends FieldSpecs, const Options extends ClassOptions = O & object>(
    this: Constructor<T>,
    fields: More & CheckedNames<More, Options>,
    options?: Options,
  ): RecordConstructor<F & More, Options, T>;
}

/** The type of `TensorClass` and of `TypedTensorDict`. */
export interface ClassFactory<Mark> {
  <const F extends FieldSpecs, const O extends ClassOptions = object>(
    fields: F & CheckedNames<F, O>,
    options?: O,
  ): RecordConstructor<F, O, Mark>;
  readonly prototype: TensorDict;
  /** An instance of a class whose fields are the entries of the source. */
  fromTensorDict<S>(source: TensorCollection<S>): TensorDict<S> & Mark & SchemaProperties<S>;
}

/** A property for each entry of a schema. */
export type SchemaProperties<S> = unknown extends S ? unknown : { [K in Exclude<keyof S, MethodName>]: ValueOf<S[K]> };
