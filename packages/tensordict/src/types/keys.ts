// The types of keys, and of the schemas that the key methods give.
import type { tf } from '@tensorweave/backend';
import type { NestedKey } from '../core/paths.js';
import type { Fields, InputOf, IsLoose, LeafSchema, ValueOf } from './schema.js';

type Simplify<S> = { [K in keyof S]: S[K] } & {};

type PathsBelow<V> = V extends LeafSchema | undefined ? never : Paths<Fields<V>>;

type Paths<S> =
  IsLoose<S> extends true
    ? readonly string[]
    : { [K in keyof S & string]-?: readonly [K] | readonly [K, ...PathsBelow<S[K]>] }[keyof S & string];

/** Every key of a schema, nested ones too. */
export type Key<S> = IsLoose<S> extends true ? NestedKey : (keyof S & string) | Paths<S>;

type RemovableBelow<V> = V extends LeafSchema | undefined ? never : RemovablePaths<Fields<V>>;

type RemovablePaths<S> =
  IsLoose<S> extends true
    ? readonly string[]
    : {
        [K in keyof S & string]-?:
          (undefined extends S[K] ? readonly [K] : never) | readonly [K, ...RemovableBelow<S[K]>];
      }[keyof S & string];

/** The keys whose removal leaves the schema true: optional ones, and those known only at run time. */
export type RemovableKey<S> =
  IsLoose<S> extends true
    ? NestedKey
    : { [K in keyof S & string]-?: undefined extends S[K] ? K : never }[keyof S & string] | RemovablePaths<S>;

/** Allows an argument only where the keys are known at run time alone. */
export type OnlyLoose<S, T> = IsLoose<S> extends true ? T : never;

type AsPath<K> = K extends string ? readonly [K] : K;

/** The schema at a path. `unknown` where it is not known. */
type EntryAt<S, P> = P extends readonly [infer Head, ...infer Rest]
  ? unknown extends S
    ? unknown
    : Head extends keyof S
      ? Rest extends []
        ? S[Head]
        : EntryAt<Fields<S[Head]>, Rest> | (S[Head] & undefined)
      : unknown
  : unknown;

/** What `get` gives for a key. With keys known only at run time it is taken to be a tensor. */
export type Value<S, K> = K extends unknown ? ValueOf<EntryAt<S, AsPath<K>>> : never;

/** What `set` takes for a key: anything for a new key, and the same kind of value for a known one. */
export type Input<S, K> = IsLoose<S> extends true ? unknown : InputOf<EntryAt<S, AsPath<K>>>;

type Nest<P, V> = P extends readonly [infer Head extends string, ...infer Rest] ? { [K in Head]: Nest<Rest, V> } : V;

type MergedEntry<A, B> = B extends LeafSchema | undefined
  ? B
  : [NonNullable<A>] extends [LeafSchema]
    ? B
    : Merged<Fields<A>, Fields<B>>;

/** The schema of `A` updated with `B`. */
export type Merged<A, B> =
  IsLoose<A> extends true
    ? A
    : IsLoose<B> extends true
      ? unknown
      : Simplify<Omit<A, keyof B> & { [K in keyof B]: K extends keyof A ? MergedEntry<A[K], B[K]> : B[K] }>;

type EntryAgrees<A, B> = unknown extends A | B
  ? true
  : [A] extends [LeafSchema]
    ? [B] extends [A extends tf.Tensor ? tf.Tensor : A]
      ? true
      : false
    : [B] extends [LeafSchema]
      ? false
      : Agrees<Fields<A>, Fields<B>>;

type Agrees<A, B> = true extends IsLoose<A> | IsLoose<B>
  ? true
  : { [K in keyof A & keyof B]: EntryAgrees<Exclude<A[K], undefined>, Exclude<B[K], undefined>> }[keyof A & keyof B];

/** Allows a write of the entries `B` only if the keys that `A` has keep their kinds, so that `A` stays true. */
export type KeepsKinds<A, B> =
  IsLoose<A> extends true
    ? unknown
    : false extends Agrees<A, B>
      ? 'This would change the kind of an entry. Use loose().'
      : unknown;

/** `KeepsKinds`, for the entry `V` at the key `K`. */
export type KeepsKind<S, K, V> = KeepsKinds<S, Nest<AsPath<K>, V>>;

/** The schema after the entry `V` is set at the key `K`. */
export type With<S, K, V> = string extends K
  ? S
  : string[] extends K
    ? S
    : K extends unknown
      ? Merged<S, Nest<AsPath<K>, V>>
      : never;

/** The rest of those paths that start with `Head`. */
type After<P, Head> = P extends readonly [Head, ...infer Rest] ? Rest : never;

type Picked<S, P> =
  IsLoose<S> extends true
    ? S
    : {
        [K in keyof S as [After<P, K>] extends [never] ? never : K]: [] extends After<P, K>
          ? S[K]
          : Picked<Fields<S[K]>, After<P, K>>;
      } & {};

type Omitted<S, P> =
  IsLoose<S> extends true
    ? S
    : {
        [K in keyof S as [] extends After<P, K> ? never : K]: [After<P, K>] extends [never]
          ? S[K]
          : Omitted<Fields<S[K]>, After<P, K>>;
      } & {};

export type Selected<S, K> = Picked<S, AsPath<K>>;
export type Excluded<S, K> = Omitted<S, AsPath<K>>;

type MovedEntries<S, M> = { [K in keyof M & keyof S]: (part: Nest<AsPath<M[K]>, S[K]>) => void }[keyof M & keyof S];

/** The schema after the top-level keys of `M` are renamed to its values. */
export type Renamed<S, M> = [keyof M & keyof S] extends [never]
  ? S
  : MovedEntries<S, M> extends (part: infer Moved) => void
    ? Merged<Omit<S, keyof M>, Moved>
    : unknown;

type FlatEntries<S, Separator extends string, Prefix extends string> =
  IsLoose<S> extends true
    ? [string, unknown]
    : {
        [K in keyof S & string]-?: NonNullable<S[K]> extends LeafSchema
          ? [`${Prefix}${K}`, S[K]]
          : FlatEntries<Fields<S[K]>, Separator, `${Prefix}${K}${Separator}`>;
      }[keyof S & string];

type FromEntries<Entries> = {
  [E in Entries as E extends [infer K extends string, unknown] ? K : never]: E extends [unknown, infer V] ? V : never;
} & {};

export type Flattened<S, Separator extends string> = unknown extends S
  ? unknown
  : FromEntries<FlatEntries<S, Separator, ''>>;
