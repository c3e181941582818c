import { rowLayoutOf, type DataField, type RowData } from '@tensorweave/io';
import { KeyError, ShapeError } from '@tensorweave/tensordict';
import type { LeafSpec, SchemaSpec, TensorCollection, TensorsOf } from '@tensorweave/tensordict';
import { showKey } from '@tensorweave/tensordict/internal';
import { checkOptions } from '../checks.js';
import { asTensorDict } from '../transfer/layout.js';
import type { ConnectionOptions } from './connection.js';
import { RedisStore } from './redis-store.js';
import { RowCodec } from './row-codec.js';
import { CREATE_OPTIONS, RowHash, type CreateStoreOptions } from './row-hash.js';

const KIND = 'TensorDictStore';

type BlankOptions = CreateStoreOptions & { batchSize?: readonly number[] };

/**
 * A row store on Redis or Valkey whose rows all have the same entries, in their exact types.
 *
 * @example
 * ```ts no-run
 * import { TensorDictStore } from '@tensorweave/distributed';
 * import { selectBackend, TensorDict } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * await using replay = await TensorDictStore.create(process.env.REDIS_URL!, { reward: [[]] }, { batchSize: [1000] });
 * await replay.extend(new TensorDict({ reward: [5, 6] }, { batchSize: [2] }));
 * console.log(await replay.filled(), (await replay.read([1])).toJSON()); // => 2 { reward: [6] }
 * await replay.clearRedis();
 * ```
 */
export class TensorDictStore<S = unknown> extends RedisStore<S> {
  private readonly codec = new RowCodec(this.layout);

  /** Makes a store with the rows of a tensordict, which stays the caller's. */
  static async fromTensorDict<S>(
    tensordict: TensorCollection<S>,
    url: string | URL,
    options: CreateStoreOptions = {},
  ): Promise<TensorDictStore<S>> {
    checkOptions('fromTensorDict', options, CREATE_OPTIONS);
    using source = asTensorDict(tensordict, 'fromTensorDict').copy();
    const fill = (staged: RowHash): Promise<void> => new TensorDictStore(staged).upload(source);
    return new TensorDictStore<S>(await RowHash.create(KIND, rowLayoutOf(source), url, options, fill));
  }

  /**
   * Makes a store of zeros, with the entries of a tensordict or of a schema such as `{obs: [[4], 'float32']}`.
   * `batchSize` replaces the template's. Rows take no room until they are written.
   */
  static create<S>(
    url: string | URL,
    template: TensorCollection<S>,
    options?: BlankOptions,
  ): Promise<TensorDictStore<S>>;
  static create<const Spec extends SchemaSpec>(
    url: string | URL,
    template: Spec,
    options: BlankOptions,
  ): Promise<TensorDictStore<TensorsOf<Spec, LeafSpec>>>;
  static async create(
    url: string | URL,
    template: TensorCollection | SchemaSpec,
    options: BlankOptions = {},
  ): Promise<TensorDictStore> {
    checkOptions('create', options, [...CREATE_OPTIONS, 'batchSize']);
    return new TensorDictStore(await RowHash.create(KIND, rowLayoutOf(template, options), url, options));
  }

  /** Attaches to a store that some process has made. */
  static async fromStore<S = unknown>(
    url: string | URL,
    name: string,
    options: ConnectionOptions = {},
  ): Promise<TensorDictStore<S>> {
    return new TensorDictStore<S>(await RowHash.attach(KIND, url, name, options));
  }

  /**
   * Writes whole rows after those that any process added last, going round at the end as a replay buffer does. It
   * resolves to the first row that it wrote.
   */
  async extend(rows: TensorCollection<S>): Promise<number> {
    const [count = 0] = asTensorDict(rows, 'extend').batchSize;
    if (count < 1 || count > this.length) {
      throw new ShapeError(`extend takes a batch of 1 to ${this.length} rows, but got ${count}.`);
    }
    const data = this.split(this.pick(`0:${count}`), rows);
    const absent = this.layout.fields.find(
      (field) => (field.kind === 'values' || (field.kind === 'array' && !field.shape.includes(0))) && !data.has(field),
    );
    if (absent) throw new KeyError(`extend writes whole rows, but these lack ${showKey(absent.key)}.`);
    return this.hash.write({ rows: count, ...this.codec.encode(count, [...data.keys()], [...data.values()]) });
  }

  /** How many rows, from the first on, `extend` has filled. */
  async filled(): Promise<number> {
    const [added] = await this.hash.read(['added']);
    return Math.min(Number(added?.toString() ?? 0), this.length);
  }

  protected async fetchRows(rows: Int32Array, fields: readonly DataField[]): Promise<RowData[]> {
    return this.codec.decode(rows, fields, await this.hash.read(this.codec.namesOf(rows, fields)));
  }

  protected async storeRows(rows: Int32Array, fields: readonly DataField[], data: readonly RowData[]): Promise<void> {
    if (rows.length > 0) await this.hash.write({ rows, ...this.codec.encode(rows.length, fields, data) });
  }
}
