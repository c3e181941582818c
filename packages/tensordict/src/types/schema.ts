// The types of entries. A schema has `tf.Tensor` for a tensor, `string` or `NonTensorData<T>` for non-tensor data, and
// an object for a nested level. `unknown`, or an index signature, means that the keys are known only at run time.
import type { tf } from '@tensorweave/backend';
import type { NODE } from '../core/wrapper.js';
import type { DictNode } from '../core/node.js';
import type { Batched } from '../leaves/nested-lists.js';
import type { NonTensorData, NonTensorDataBase } from '../leaves/non-tensor.js';
import type { LeafStorage } from '../leaves/storage.js';
import type { UnbatchedTensor } from '../leaves/unbatched.js';
import type { TensorDict } from '../tensor-dict.js';

/** Keys of properties that only the compiler sees. */
export declare const SCHEMA: unique symbol;
export declare const RECORD: unique symbol;

/** Any tensordict, lazy stack or tensorclass with the schema `S`. Small, so that it is quick to check. */
export interface TensorCollection<out S = unknown> {
  readonly [NODE]: DictNode;
  readonly [SCHEMA]: S;
}

/** What marks an instance of a tensorclass. */
export interface RecordMark {
  readonly [RECORD]: true;
}

export type SchemaOf<T> = T extends TensorCollection<infer S> ? S : never;

/** What a tensordict is made from. */
export type Source = object;

export type IsLoose<S> = unknown extends S ? true : string extends keyof S ? true : false;

export type Nested<T> = T | readonly Nested<T>[];

/** What is stored as a tensor. */
export type TensorSource =
  tf.Tensor | LeafStorage | UnbatchedTensor | Nested<number | boolean | bigint | ArrayBufferView>;

type Innermost<V> = V extends readonly (infer Item)[] ? Innermost<Item> : V;
type Widen<V> = V extends string ? string : V;

/** The schema of one value. */
export type EntryOf<V> = unknown extends V
  ? unknown
  : V extends undefined
    ? undefined
    : V extends TensorSource
      ? tf.Tensor
      : V extends Nested<string>
        ? string
        : V extends TensorCollection<infer S>
          ? V extends RecordMark
            ? V
            : unknown extends S
              ? TensorDict
              : S
          : V extends NonTensorDataBase<infer T>
            ? NonTensorData<T>
            : V extends ReadonlyMap<unknown, unknown>
              ? TensorDict
              : V extends null | Date | readonly unknown[] | ((...args: never[]) => unknown)
                ? NonTensorData<Widen<Innermost<V>>>
                : Schema<V>;

/** The schema of the tensordict that is made from a source. */
export type Schema<Src> = unknown extends Src
  ? unknown
  : Src extends TensorCollection<infer S>
    ? S
    : Src extends ReadonlyMap<unknown, unknown>
      ? unknown
      : [keyof Src] extends [never]
        ? object extends Src
          ? unknown
          : Src
        : { -readonly [K in keyof Src]: EntryOf<Src[K]> };

export type LeafSchema = tf.Tensor | string | NonTensorData;

/** The schema of a nested level. */
export type Fields<V> = V extends TensorCollection<infer S> ? S : V extends undefined ? never : V;

/** What `get` gives for an entry of a schema. */
export type ValueOf<V> = unknown extends V
  ? tf.Tensor
  : V extends tf.Tensor
    ? tf.Tensor
    : V extends string
      ? Batched<V>
      : V extends NonTensorData<infer T>
        ? Batched<T>
        : V extends TensorCollection | undefined
          ? V
          : TensorDict<V>;

/** What may be set where the schema has `V`, so that the type of the tensordict stays true. */
export type InputOf<V> = unknown extends V
  ? unknown
  : V extends tf.Tensor
    ? TensorSource
    : V extends string
      ? Nested<V> | NonTensorDataBase<V>
      : V extends NonTensorData<infer T>
        ? Nested<T> | NonTensorDataBase<T>
        : V extends undefined
          ? never
          : V extends RecordMark
            ? V
            : TensorCollection<Fields<V>> | SourceOf<Fields<V>>;

/** A plain object from which a level with the schema `S` can be made. */
export type SourceOf<S> = unknown extends S ? Source : { readonly [K in keyof S]: InputOf<S[K]> };

/** The levels as plain objects, with `Leaf` for each tensor. */
export type PlainOf<S, Leaf> = unknown extends S ? Record<string, unknown> : { [K in keyof S]: PlainEntry<S[K], Leaf> };

type PlainEntry<V, Leaf> = V extends tf.Tensor
  ? Leaf
  : V extends LeafSchema | undefined
    ? ValueOf<V>
    : PlainOf<Fields<V>, Leaf>;
