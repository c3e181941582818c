// A store on the server is one hash, so it is written, evicted and deleted as one, and no two names share a key.
// docs/guides/redis-store.md describes its fields.
import { randomUUID } from 'node:crypto';
import { deserialize } from 'node:v8';
import { InputRangeError, InputTypeError } from '@tensorweave/host/internal';
import type { RowLayout } from '@tensorweave/io';
import { checkOptions } from '../checks.js';
import { serializeValue } from '../transfer/message.js';
import { Connection, type ConnectionOptions } from './connection.js';
import { StoreError } from './errors.js';
import { CLEAR, PUBLISH, STAGE, WRITE } from './scripts.js';

const LAYOUT_VERSION = '1';
/** What a creator that dies leaves behind goes after this long. */
const STAGING_SECONDS = 24 * 3600;
/** The server's default limit on one argument. */
const MOST_WRITTEN_BYTES = 2 ** 29;

export type StoreKind = 'TensorDictStore' | 'LazyStackedTensorDictStore';

export interface CreateStoreOptions extends ConnectionOptions {
  /** By which other processes attach. Default: a random one, which `name` gives. */
  name?: string;
  /** Whether to replace a store of that name, which is otherwise an error. */
  overwrite?: boolean;
}

export const CREATE_OPTIONS = ['name', 'overwrite', 'timeout', 'tls'];

/** Where some bytes lie in a row. */
export interface Span {
  readonly offset: number;
  readonly width: number;
}

export interface RowWrite {
  /** The rows, or how many to add after those that were added last. */
  readonly rows: Int32Array | number;
  /** For each row in turn, its bytes of `spans`, which rise, out of the `width` that a row has. */
  readonly packed?: { readonly bytes: Buffer; readonly spans: readonly Span[]; readonly width: number };
  /** A value for each row, by what follows the row's number in the field's name. */
  readonly values: ReadonlyMap<string, readonly Buffer[]>;
}

function keyOf(name: string): string {
  // Broken surrogates all encode alike, so two such names would be one key.
  if (typeof name === 'string' && name !== '' && !/\p{Cs}/u.test(name)) return `tensorweave:store:${name}`;
  throw new InputTypeError("A store's name must be well-formed text that is not empty.");
}

async function closingOnError<T>(connection: Connection, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    await connection.close();
    throw error;
  }
}

export class RowHash {
  private constructor(
    private readonly connection: Connection,
    private readonly key: string,
    /** Tells this store from a later one of the same name, whose rows may have another layout. */
    private readonly id: string,
    readonly name: string,
    readonly layout: RowLayout,
  ) {}

  /** The store gets its name only once `fill` has written it, so a failure leaves an old one whole. */
  static async create(
    kind: StoreKind,
    layout: RowLayout,
    url: string | URL,
    options: CreateStoreOptions,
    fill?: (staged: RowHash) => Promise<void>,
  ): Promise<RowHash> {
    const { name = randomUUID(), overwrite = false } = options;
    const [key, id] = [keyOf(name), randomUUID()];
    const fields = ['version', LAYOUT_VERSION, 'kind', kind, 'id', id, 'layout', serializeValue(layout)];
    const connection = await Connection.to(url, options);
    const staged = new RowHash(connection, `tensorweave:staged:${id}`, id, name, layout);
    const taken = (): StoreError =>
      new StoreError(`${staged.title} exists. Attach to it with fromStore, or replace it with {overwrite: true}.`);
    return closingOnError(connection, async () => {
      if ((await connection.call(['EXISTS', key], 'read')) && !overwrite) throw taken();
      await connection.call(['EVAL', STAGE, '1', staged.key, String(STAGING_SECONDS), ...fields], 'write');
      try {
        await fill?.(staged);
        const mode = overwrite ? 'replace' : 'keep';
        if (!(await connection.call(['EVAL', PUBLISH, '2', staged.key, key, mode], 'write'))) throw taken();
      } catch (error) {
        await staged.clear().catch(() => {});
        throw error;
      }
      return new RowHash(connection, key, id, name, layout);
    });
  }

  static async attach(kind: StoreKind, url: string | URL, name: string, options: ConnectionOptions): Promise<RowHash> {
    checkOptions('fromStore', options, ['timeout', 'tls']);
    const key = keyOf(name);
    const connection = await Connection.to(url, options);
    return closingOnError(connection, async () => {
      const command = ['HMGET', key, 'version', 'kind', 'id', 'layout'];
      const [version, found, id, layout] = await connection.call<(Buffer | null)[]>(command, 'read');
      const title = titleOf(name, connection);
      if (!version) throw new StoreError(`${title} does not exist. Check the name and the database, or make it first.`);
      if (String(version) !== LAYOUT_VERSION) {
        const problem = `has layout version ${version}, and this release reads ${LAYOUT_VERSION}`;
        throw new StoreError(`${title} ${problem}. Upgrade @tensorweave/distributed.`);
      }
      if (!id || !layout) throw new StoreError(`${title} is damaged: its layout is missing. Make it again.`);
      if (String(found) !== kind) throw new StoreError(`${title} is a ${found}. Attach with ${found}.fromStore.`);
      return new RowHash(connection, key, String(id), name, deserialize(layout) as RowLayout);
    });
  }

  get title(): string {
    return titleOf(this.name, this.connection);
  }

  /** The fields as they were at one moment; `null` for one that was never written. */
  async read(fields: readonly string[]): Promise<(Buffer | null)[]> {
    const reply = await this.connection.call<(Buffer | null)[]>(['HMGET', this.key, ...fields, 'id'], 'read');
    if (String(reply.pop()) !== this.id) throw this.gone();
    return reply;
  }

  /** Resolves to the first row. There must be at least one. */
  async write({ rows, packed, values }: RowWrite): Promise<number> {
    const { bytes = Buffer.alloc(0), spans, width } = packed ?? {};
    const rest = [...values.values()].flat();
    const size = rest.reduce((sum, { length }) => sum + length, bytes.length);
    if (size > MOST_WRITTEN_BYTES)
      throw new InputRangeError(`A write holds at most 512 MB, but has ${size} bytes. Split it.`);
    const place = typeof rows === 'number' ? { count: rows } : { count: rows.length, rows: Array.from(rows) };
    const plan = JSON.stringify({
      ...place,
      length: this.layout.batchSize[0],
      spans,
      width,
      suffixes: [...values.keys()],
    });
    const first = await this.connection.call<number>(
      ['EVAL', WRITE, '1', this.key, this.id, plan, bytes, ...rest],
      'write',
    );
    if (first < 0) throw this.gone();
    return first;
  }

  async clear(): Promise<void> {
    await this.connection.call(['EVAL', CLEAR, '1', this.key, this.id], 'write');
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  private gone(): StoreError {
    return new StoreError(`${this.title} was cleared, replaced or lost in a restart. Attach again, or make it anew.`);
  }
}

const titleOf = (name: string, { label }: Connection): string => `The store ${JSON.stringify(name)} at ${label}`;
