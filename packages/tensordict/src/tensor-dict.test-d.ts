import type { tf } from '@tensorweave/backend';
import {
  type Batched,
  cat,
  collate,
  fromRecords,
  fromSchema,
  grad,
  groupBy,
  lazyStack,
  mergeTensorDicts,
  padSequence,
  type SchemaOf,
  stack,
  TensorDict,
} from '@tensorweave/tensordict';
import { expectTypeOf } from 'expect-type';

type T = tf.Tensor;
declare const x: T;
declare const matrix: tf.Tensor2D;
declare function schemaOf<D>(tensordict: D): SchemaOf<D>;

// Keys are inferred from the constructor.
export const td = new TensorDict(
  { a: matrix, n: 1, label: 'cat', next: { b: x, deep: { c: [true] } } },
  { batchSize: [3] },
);
type Next = { b: T; deep: { c: T } };
type All = { a: T; n: T; label: string; next: Next };
expectTypeOf(schemaOf(td)).toEqualTypeOf<All>();
expectTypeOf(td.get('n')).toEqualTypeOf<T>();
expectTypeOf(td.get('label')).toEqualTypeOf<Batched<string>>();
expectTypeOf(td.get(['next', 'deep', 'c'])).toEqualTypeOf<T>();
expectTypeOf(td.get('next').get('b')).toEqualTypeOf<T>();
expectTypeOf(td.toDict().next.deep.c).toEqualTypeOf<T>();
expectTypeOf(td.get('other', { default: null })).toEqualTypeOf<T | null>();
// @ts-expect-error no such key
td.get('b');
// @ts-expect-error no such nested key
td.at(0, '1:5').get(['next', 'c']);
// @ts-expect-error a tensor has no keys
td.get(['a', 'b']);
// @ts-expect-error a key is no index
td.at('a');

// They follow the methods and functions.
expectTypeOf(schemaOf(td.at(0).reshape([1]).add(td).exp().mean(0).max(0).indices.float())).toEqualTypeOf<All>();
expectTypeOf(schemaOf(cat([stack([td, td])]))).toEqualTypeOf<All>();
expectTypeOf(schemaOf(lazyStack([td]).at(0))).toEqualTypeOf<All>();
expectTypeOf(schemaOf([...td.minibatches({ size: 2 })][0])).toEqualTypeOf<All>();
expectTypeOf(schemaOf(groupBy(td, 'label').groups[0])).toEqualTypeOf<All>();
expectTypeOf(schemaOf(grad((p: typeof td) => p.get('a'))(td))).toEqualTypeOf<All>();
expectTypeOf(td.sum({ reduce: true })).toEqualTypeOf<T>();
expectTypeOf(td.all()).toEqualTypeOf<boolean>();
expectTypeOf(schemaOf(td.select('label', ['next', 'b']))).toEqualTypeOf<{ label: string; next: { b: T } }>();
expectTypeOf(schemaOf(td.exclude('a', 'n', ['next', 'deep']))).toEqualTypeOf<{ label: string; next: { b: T } }>();
expectTypeOf(schemaOf(td.select('a', 'label').renameKeys({ a: 'label', label: ['info', 'name'] }))).toEqualTypeOf<{
  label: T;
  info: { name: string };
}>();
expectTypeOf(schemaOf(td.select('next').flattenKeys('/'))).toEqualTypeOf<{ 'next/b': T; 'next/deep/c': T }>();
expectTypeOf(schemaOf(mergeTensorDicts(td.select('a'), td.select('label')))).toEqualTypeOf<{ a: T; label: string }>();
expectTypeOf(padSequence([td], { returnMask: true }).get(['masks', 'a'])).toEqualTypeOf<T>();
expectTypeOf(schemaOf(fromSchema({ a: [[4]], next: { done: [[], 'bool'] } }))).toEqualTypeOf<{
  a: T;
  next: { done: T };
}>();
expectTypeOf(schemaOf(fromRecords([{ age: 3 as number | null, name: 'a' }]))).toEqualTypeOf<{ age: T; name: string }>();
expectTypeOf(schemaOf(collate([{ tokens: [1, 2] }]))).toEqualTypeOf<{ tokens: T }>();
// @ts-expect-error it was not selected
td.select('a').get('n');
// @ts-expect-error no such key to select
td.select(['next', 'x']);
// @ts-expect-error no such key to rename
td.renameKeys({ x: 'y' });

// Writes widen the type, and never make the old one untrue.
expectTypeOf(td.set(['next', 'reward'], 0).get(['next', 'reward'])).toEqualTypeOf<T>();
expectTypeOf(td.update({ note: 'n' }).get('note')).toEqualTypeOf<Batched<string>>();
expectTypeOf(td.setNonTensor('when', new Date()).get('when')).toEqualTypeOf<Batched<Date>>();
expectTypeOf(new TensorDict({}, { batchSize: [3] }).set('a', x).get('a')).toEqualTypeOf<T>();
td.update({ a: x, next: { b: 0 } });
td.update(td.select('a'));
// @ts-expect-error a is a tensor
td.set('a', 'text');
// @ts-expect-error a is a tensor
td.update({ a: 'text' });
// @ts-expect-error b is a tensor
td.update({ next: { b: 'text' } });
// @ts-expect-error a is a tensor
td.setNonTensor('a', 1);
// @ts-expect-error the level would lose its keys
td.set('next', { b: x });
// @ts-expect-error the key is required
td.delete('a');
// @ts-expect-error the key is required
td.pop(['next', 'b']);
// @ts-expect-error the key is required
td.renameKey_('a', 'b');
// @ts-expect-error the other keys are required
td.select('a', { inplace: true });
// @ts-expect-error the keys are required
td.clear();

declare const partial: TensorDict<{ a: T; label: string; extra?: T }>;
expectTypeOf(partial.get('extra')).toEqualTypeOf<T | undefined>();
expectTypeOf(partial.pop('extra')).toEqualTypeOf<T>();
expectTypeOf(partial.delete('extra').renameKey_('extra', 'b').get('b')).toEqualTypeOf<T>();
// @ts-expect-error label would no longer be a string
partial.renameKey_('extra', 'label');

// Keys that are known only at run time.
declare const name: string;
declare const columns: Record<string, T>;
const loose: TensorDict = td;
expectTypeOf(loose.get(name)).toEqualTypeOf<T>();
expectTypeOf(new TensorDict(columns).set(name, 1).delete(name).select(name).get(name)).toEqualTypeOf<T>();
td.loose().delete('a').renameKey_('n', name).update({ a: 'text' }).setNonTensor('b', 1).clear();
td.set(name, x);
td.update(columns);
td.update(loose);

// A function asks for the keys that it needs.
declare function policy(input: TensorDict<{ a: T; next: { b: T } }>): void;
policy(td);
// @ts-expect-error next is missing
policy(td.select('a'));

// Generic code can write to a tensordict with run-time keys.
export const merge = <Src extends object>(source: Src): unknown => loose.update(source);
