// A tensordict as plain data and a list of numeric leaves: the form in which it leaves a thread or a process.
import { tf, tidy } from '@tensorweave/backend';
import { bytesOf, type HostDType } from '@tensorweave/host';
import { InputTypeError } from '@tensorweave/host/internal';
import {
  ArrayStorage,
  isTensorCollection,
  lazyStack,
  LazyStackedTensorDict,
  LeafStorage,
  MetaData,
  NonTensorData,
  NonTensorDataBase,
  NonTensorStack,
  TensorDict,
  UnbatchedTensor,
  type Names,
  type RawEntry,
} from '@tensorweave/tensordict';
import { borrowValues, RECORD_RULES, showKey, showShape } from '@tensorweave/tensordict/internal';

export type Key = readonly string[];
export type NumericLeaf = tf.Tensor | LeafStorage;

export interface ArrayLayout {
  readonly kind: 'array' | 'unbatched';
  readonly dtype: HostDType;
  readonly shape: readonly number[];
}

export type LevelLayout =
  | { kind: 'dict'; batchSize: readonly number[]; names: Names; entries: (readonly [string, Layout])[] }
  | { kind: 'stack'; dim: number; names: Names; members: LevelLayout[] };

export type Layout =
  | LevelLayout
  | ArrayLayout
  | { kind: 'value' | 'metadata'; value: unknown }
  | { kind: 'values'; shape: readonly number[]; values: readonly unknown[] };

/** A numeric leaf, which its tensordict lends. */
export interface Part extends ArrayLayout {
  readonly key: Key;
  readonly leaf: NumericLeaf;
}

export function asTensorDict(value: unknown, call: string): TensorDict {
  if (isTensorCollection(value)) return value as TensorDict;
  const given = value === null ? 'null' : Array.isArray(value) ? 'an array' : typeof value;
  throw new InputTypeError(`${call} takes a tensordict, but got ${given}.`);
}

type Classes = readonly ({ fromTensorDict(level: TensorDict): unknown } | undefined)[];

export interface Pieces {
  readonly layout: LevelLayout;
  readonly parts: readonly Part[];
  /** The tensorclass of each level, in the order of the layout. Classes do not travel, but can be put back at home. */
  readonly classes: Classes;
}

export function dtypeOf(leaf: NumericLeaf, key: Key): HostDType {
  if (leaf instanceof LeafStorage) return leaf.storedType;
  if (leaf.dtype === 'complex64') throw new InputTypeError(`${showKey(key)} is complex. Store its two parts apart.`);
  return leaf.dtype as HostDType;
}

export function takeApart(tensordict: TensorDict): Pieces {
  const parts: Part[] = [];
  const classes: unknown[] = [];
  const describeArray = (kind: ArrayLayout['kind'], leaf: NumericLeaf, key: Key): ArrayLayout => {
    const layout = { kind, dtype: dtypeOf(leaf, key), shape: leaf.shape };
    parts.push({ ...layout, key, leaf });
    return layout;
  };
  const describe = (entry: RawEntry, key: Key): Layout => {
    if (entry instanceof UnbatchedTensor) return describeArray('unbatched', entry.data, key);
    if (entry instanceof LeafStorage || entry instanceof tf.Tensor) return describeArray('array', entry, key);
    if (entry instanceof NonTensorStack) return { kind: 'values', shape: entry.shape, values: entry.values };
    if (!(entry instanceof NonTensorDataBase)) return describeLevel(entry, key);
    return { kind: entry instanceof MetaData ? 'metadata' : 'value', value: entry.toList() };
  };
  const describeLevel = (level: TensorDict, key: Key): LevelLayout => {
    const { batchSize, names } = level;
    if (level instanceof LazyStackedTensorDict) {
      const members = level.tensorDicts.map((member, i) => describeLevel(member, [...key, String(i)]));
      return { kind: 'stack', dim: level.stackDim, names, members };
    }
    classes.push(RECORD_RULES in level.constructor ? level.constructor : undefined);
    const entries = level.keys().map((name) => [name, describe(level.getEntry(name)!, [...key, name])] as const);
    return { kind: 'dict', batchSize, names, entries };
  };
  return { layout: describeLevel(tensordict, []), parts, classes: classes as Classes };
}

/** The tensordict again, which is the caller's. `nextLeaf` is asked for the leaves in the order of `takeApart`. */
export function putTogether(
  layout: LevelLayout,
  nextLeaf: (array: ArrayLayout, position: number) => NumericLeaf,
  classes: Classes = [],
): TensorDict {
  let [levels, leaves] = [0, 0];
  const build = (part: Layout): unknown => {
    switch (part.kind) {
      case 'array':
        return nextLeaf(part, leaves++);
      case 'unbatched':
        return new UnbatchedTensor(nextLeaf(part, leaves++) as tf.Tensor);
      case 'value':
        return new NonTensorData(part.value);
      case 'metadata':
        return new MetaData(part.value);
      case 'values':
        return NonTensorStack.over([...part.values], part.shape);
      case 'stack': {
        const members = part.members.map((member) => build(member) as TensorDict);
        const stack = lazyStack(members, part.dim);
        if (part.names[part.dim] !== null) stack.names = [...part.names];
        return stack;
      }
      case 'dict': {
        const kind = classes[levels++];
        const entries = part.entries.map(([name, entry]) => [name, build(entry)] as const);
        const level = new TensorDict(new Map(entries), { batchSize: part.batchSize, names: part.names });
        return kind ? kind.fromTensorDict(level) : level;
      }
    }
  };
  return tidy(() => build(layout) as TensorDict);
}

/** The bytes of a leaf, perhaps not copied: only to be read, and before the next tensor is made. */
export function borrowBytes(leaf: NumericLeaf): Uint8Array {
  if (leaf instanceof LeafStorage) return bytesOf(leaf instanceof ArrayStorage ? leaf.data : leaf.readAll().data);
  return bytesOf(borrowValues(leaf));
}

/** What must be equal for two tensordicts to be reduced or stacked, in words and by name. */
export function structureOf(layout: Layout, key: Key = [], facts: Record<string, string> = {}): Record<string, string> {
  const name = key.length > 0 ? `the entry ${JSON.stringify(key.length > 1 ? key : key[0])}` : 'the value';
  if (layout.kind === 'dict') {
    facts[name] = `a tensordict of batch size ${showShape(layout.batchSize)}`;
    for (const [part, entry] of layout.entries) structureOf(entry, [...key, part], facts);
  } else if (layout.kind === 'stack') {
    facts[name] = `a lazy stack of ${layout.members.length} along dim ${layout.dim}`;
    layout.members.forEach((member, i) => structureOf(member, [...key, String(i)], facts));
  } else if ('dtype' in layout) {
    facts[name] = `${layout.kind === 'unbatched' ? 'unbatched ' : ''}${layout.dtype} ${showShape(layout.shape)}`;
  } else facts[name] = 'non-tensor data';
  return facts;
}
