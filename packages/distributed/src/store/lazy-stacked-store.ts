import { tidy } from '@tensorweave/backend';
import type { DataField, RowField, RowLayout } from '@tensorweave/io';
import {
  isTensorCollection,
  KeyError,
  lazyStack,
  LazyStackedTensorDict,
  ShapeError,
  TensorDict,
  unravelKeyToTuple,
  type Index,
  type NestedKey,
  type Source,
  type TensorCollection,
} from '@tensorweave/tensordict';
import { showKey, showShape } from '@tensorweave/tensordict/internal';
import { checkOptions } from '../checks.js';
import { asTensorDict, dtypeOf, takeApart, type NumericLeaf } from '../transfer/layout.js';
import { fromMessage, toMessage } from '../transfer/message.js';
import type { ConnectionOptions } from './connection.js';
import { StoreError } from './errors.js';
import { RedisStore } from './redis-store.js';
import { CREATE_OPTIONS, RowHash, type CreateStoreOptions } from './row-hash.js';

const KIND = 'LazyStackedTensorDictStore';

/** The entries that every member has. A dim in which they differ is -1. */
function commonLayout(stack: TensorDict): RowLayout {
  let member = stack;
  const fieldOf = (key: string[]): RowField => {
    if (stack.isNonTensor(key)) return { key, kind: 'values' };
    const shape = stack.getItemShape(key).slice(1);
    const entry = member.getEntry(key);
    if (isTensorCollection(entry)) return { key, kind: 'level', shape, names: stack.getTensorDict(key).names };
    return { key, kind: 'array', shape, dtype: dtypeOf(entry as NumericLeaf, key) };
  };
  while (member instanceof LazyStackedTensorDict) [member] = member.tensorDicts;
  const fields = stack.keys({ includeNested: true }).map((key) => fieldOf([...unravelKeyToTuple(key)]));
  return { batchSize: stack.batchSize, names: stack.names, fields };
}

/**
 * A row store on Redis or Valkey whose rows may differ in their keys and shapes, as episodes differ in length. Its keys
 * are those that every row has.
 */
export class LazyStackedTensorDictStore<S = unknown> extends RedisStore<S> {
  /** Makes a store with a row for each position of the stack's first dim. The stack stays the caller's. */
  static async fromLazyStack<S>(
    stack: TensorCollection<S>,
    url: string | URL,
    options: CreateStoreOptions = {},
  ): Promise<LazyStackedTensorDictStore<S>> {
    checkOptions('fromLazyStack', options, CREATE_OPTIONS);
    using source = asTensorDict(stack, 'fromLazyStack').copy();
    if (source.batchSize.length === 0) throw new ShapeError('A store needs a batch dim. Pass lazyStack([...rows]).');
    const fill = (staged: RowHash): Promise<void> => new LazyStackedTensorDictStore(staged).upload(source);
    return new LazyStackedTensorDictStore<S>(await RowHash.create(KIND, commonLayout(source), url, options, fill));
  }

  /** Attaches to a store that some process has made. */
  static async fromStore<S = unknown>(
    url: string | URL,
    name: string,
    options: ConnectionOptions = {},
  ): Promise<LazyStackedTensorDictStore<S>> {
    return new LazyStackedTensorDictStore<S>(await RowHash.attach(KIND, url, name, options));
  }

  /** One row, or a lazy stack of several, which is the caller's. */
  override read(index?: Index): Promise<TensorDict<S>>;
  override read(index: Index, options: { keys?: readonly NestedKey[] }): Promise<TensorDict>;
  override async read(index: Index = ':', { keys }: { keys?: readonly NestedKey[] } = {}): Promise<TensorDict> {
    const { rows, positions, shape } = this.pick(index);
    const [messages] = await this.fetchRows(rows);
    if (positions.length === 0) return new TensorDict({}, { batchSize: [...shape, ...this.batchSize.slice(1)] });
    let next = 0;
    const build = (dim: number): TensorDict => {
      if (dim < shape.length) return lazyStack(Array.from({ length: shape[dim] }, () => build(dim + 1)));
      // A copy, since the reply's memory is pooled and a row may be picked twice.
      const row = fromMessage(new Uint8Array(messages[positions[next++]]));
      return keys ? (row.select(...keys) as TensorDict) : row;
    };
    return tidy(() => {
      const result = build(0);
      if (shape.length === 1 && this.names[0] !== null) result.names = this.names;
      return result;
    });
  }

  /** Replaces rows whole, so their shapes may change. Each must have the store's keys, and may have more. */
  override async write(index: Index, values: Source): Promise<void> {
    const { rows, positions, shape } = this.pick(index);
    const batchSize = [...shape, ...this.batchSize.slice(1)];
    const messages: Buffer[] = [];
    tidy(() => {
      const source = isTensorCollection(values) ? (values as TensorDict) : new TensorDict(values, { batchSize });
      if (showShape(source.batchSize) !== showShape(batchSize)) {
        throw new ShapeError(
          `These rows have the batch size ${showShape(batchSize)}, but got ${showShape(source.batchSize)}.`,
        );
      }
      const absent = this.layout.fields.find(({ key }) => !source.has(key));
      if (absent) throw new KeyError(`A write replaces rows whole, but these lack ${showKey(absent.key)}.`);
      const members = shape.reduce<TensorDict[]>((list) => list.flatMap((part) => part.unbind(0)), [source]);
      members.forEach((member, i) => (messages[positions[i]] = Buffer.from(toMessage(takeApart(member)).buffer)));
    });
    await this.storeRows(rows, [], [messages]);
  }

  /** The rows have no fields in common, so there is one list: that of their messages. */
  protected async fetchRows(rows: Int32Array): Promise<[Buffer[]]> {
    const messages = await this.hash.read(Array.from(rows, String));
    const lost = messages.indexOf(null);
    if (lost >= 0) throw new StoreError(`${this.hash.title} is damaged: row ${rows[lost]} is missing. Write it again.`);
    return [messages as Buffer[]];
  }

  protected async storeRows(rows: Int32Array, _: readonly DataField[], [messages]: Buffer[][]): Promise<void> {
    if (rows.length > 0) await this.hash.write({ rows, values: new Map([['', messages]]) });
  }
}
