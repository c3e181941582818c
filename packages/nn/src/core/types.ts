// The schemas that modules add to a tensordict.
import type { tf } from '@tensorweave/backend';
import type { EntryOf, Merged, NestedKey, TensorCollection, With } from '@tensorweave/tensordict';

export type NoEntries = Record<never, never>;

type EntryFor<Value> = [Value] extends [never]
  ? tf.Tensor
  : [Value] extends [TensorCollection | string | readonly string[]]
    ? EntryOf<Value>
    : tf.Tensor;

type Add<S, Key, Value> = Key extends '_' ? S : With<S, Key, EntryFor<Value>>;

type AddAll<S, Keys, Values> = Keys extends readonly [infer Key, ...infer Rest]
  ? Values extends readonly [infer Value, ...infer Others]
    ? AddAll<Add<S, Key, Value>, Rest, Others>
    : AddAll<Add<S, Key, unknown>, Rest, []>
  : S;

/** The schema of `Keys`, when a function that returns `Result` fills them. `unknown` if they are not literal. */
export type Writes<Keys extends readonly NestedKey[], Result = unknown> = number extends Keys['length']
  ? unknown
  : AddAll<NoEntries, Keys, [Result] extends [readonly unknown[]] ? Result : [Result]>;

/** A key of a property that only the compiler sees. */
export declare const WRITTEN: unique symbol;

/** The schema of what a module writes. A plain function may write anything. */
export type WrittenBy<Module> = Module extends { readonly [WRITTEN]: infer Written } ? Written : unknown;

type Intersect<Union> = (Union extends unknown ? (all: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

/** The schema of what a list or a record of modules writes. */
export type WrittenByAll<Steps, S = NoEntries> = Steps extends readonly [infer Step, ...infer Rest]
  ? WrittenByAll<Rest, Merged<S, WrittenBy<Step>>>
  : Steps extends readonly []
    ? S
    : Steps extends readonly unknown[]
      ? unknown
      : Merged<S, Intersect<WrittenBy<Steps[keyof Steps]>>>;
