import { startsWith } from '@tensorweave/host/internal';
import {
  KeyError,
  unravelKeyToTuple,
  type Index,
  type NestedKey,
  type Source,
  type TensorDict,
} from '@tensorweave/tensordict';
import { showKey } from '../core/errors.js';
import type { DataField, RowLayout } from './layout.js';
import { assemble, disassemble, pickRows, type Picked, type RowData } from './rows.js';

/**
 * Rows in storage that can only be reached asynchronously. It has the keys and the batch size of a tensordict, and
 * `read` and `write` take an index into its first dimension. A subclass moves bytes: it gives `fetchRows`, `storeRows`
 * and `close`.
 */
export abstract class RowStore<S = unknown> {
  protected constructor(readonly layout: RowLayout) {}

  get batchSize(): number[] {
    return [...this.layout.batchSize];
  }

  get names(): (string | null)[] {
    return [...this.layout.names];
  }

  /** The number of rows. */
  get length(): number {
    return this.layout.batchSize[0];
  }

  /** As a tensordict lists them: nested keys are arrays, and `leavesOnly` leaves only the tensors. */
  keys(options?: { includeNested?: false; leavesOnly?: boolean }): string[];
  keys(options: { includeNested?: boolean; leavesOnly?: boolean }): (string | string[])[];
  keys({ includeNested = false, leavesOnly = false } = {}): (string | string[])[] {
    return this.layout.fields
      .filter(({ key, kind }) => (includeNested || key.length === 1) && (!leavesOnly || kind === 'array'))
      .map(({ key }) => (key.length === 1 ? key[0] : [...key]));
  }

  has(key: NestedKey): boolean {
    const wanted = unravelKeyToTuple(key);
    return this.layout.fields.some((field) => field.key.length === wanted.length && startsWith(field.key, wanted));
  }

  /**
   * What `at(index)` would give, as a tensordict in memory that is the caller's to dispose. The index is a position, a
   * slice such as `'0:32'`, or an array or tensor of positions or booleans. `keys` reads only those entries.
   */
  read(index?: Index): Promise<TensorDict<S>>;
  read(index: Index, options: { keys?: readonly NestedKey[] }): Promise<TensorDict>;
  async read(index: Index = ':', { keys }: { keys?: readonly NestedKey[] } = {}): Promise<TensorDict> {
    const layout = keys ? this.narrowed(keys) : this.layout;
    const picked = this.pick(index);
    const fields = layout.fields.filter((field) => field.kind === 'array' || field.kind === 'values');
    const data = await this.fetchRows(picked.rows, fields);
    return assemble(layout, picked, new Map(fields.map((field, i) => [field, data[i]])));
  }

  /**
   * Writes a tensordict or a plain object as `updateAt_` would: values are broadcast and cast, every key must exist, and
   * entries that are left out stay as they are. The values are taken before the call returns, and stay the caller's.
   */
  async write(index: Index, values: Source): Promise<void> {
    const picked = this.pick(index);
    const data = this.split(picked, values);
    if (data.size > 0) await this.storeRows(picked.rows, [...data.keys()], [...data.values()]);
  }

  /** Ends the work in progress, and lets go of the storage. */
  abstract close(): Promise<void>;

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** The data of each field, which the caller may keep. The rows are in range, distinct and rising; there may be none. */
  protected abstract fetchRows(rows: Int32Array, fields: readonly DataField[]): Promise<RowData[]>;

  /** Overwrites some fields of rows that are in range, distinct and rising. */
  protected abstract storeRows(rows: Int32Array, fields: readonly DataField[], data: readonly RowData[]): Promise<void>;

  protected pick(index: Index): Picked {
    return pickRows(this.length, index);
  }

  /** What `write` would store, for each field that `values` names. */
  protected split(picked: Picked, values: Source): Map<DataField, RowData> {
    return disassemble(this.layout, picked, values);
  }

  private narrowed(keys: readonly NestedKey[]): RowLayout {
    const wanted = keys.map((key) => unravelKeyToTuple(key));
    const missing = wanted.find((key) => !this.has(key));
    if (missing) throw new KeyError(`The store has no ${showKey(missing)}. It has: ${this.keys().join(', ')}.`);
    const fields = this.layout.fields.filter(({ key }) =>
      wanted.some((path) => startsWith(key, path) || startsWith(path, key)),
    );
    return { ...this.layout, fields };
  }
}
