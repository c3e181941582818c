import { byteLengthOf } from '@tensorweave/host';
import { RowStore } from '@tensorweave/io';
import type { TensorDict } from '@tensorweave/tensordict';
import { takeApart } from '../transfer/layout.js';
import type { RowHash } from './row-hash.js';

const UPLOAD_BYTES = 2 ** 23;
const UPLOAD_ROWS = 10_000;

/** What the stores on Redis or Valkey have in common. Each `read` and `write` is one round trip, and atomic. */
export abstract class RedisStore<S = unknown> extends RowStore<S> {
  /** By which other processes attach. */
  readonly name: string;

  protected constructor(protected readonly hash: RowHash) {
    super(hash.layout);
    this.name = hash.name;
  }

  /** Every row, as a tensordict in memory that is the caller's. */
  toLocal(): Promise<TensorDict<S>> {
    return this.read();
  }

  /** Deletes the store from the server, for every process. */
  clearRedis(): Promise<void> {
    return this.hash.clear();
  }

  /** Waits for the calls under way, and disconnects. The rows stay on the server. */
  close(): Promise<void> {
    return this.hash.close();
  }

  /** Writes all the rows, in batches that keep the server answering others. */
  protected async upload(source: TensorDict): Promise<void> {
    const bytes = takeApart(source).parts.reduce((sum, { dtype, shape }) => sum + byteLengthOf(dtype, shape), 1);
    const step = Math.min(Math.ceil((UPLOAD_BYTES * this.length) / bytes), UPLOAD_ROWS);
    for (let start = 0; start < this.length; start += step) {
      using rows = source.at(`${start}:${start + step}`);
      await this.write(`${start}:${start + step}`, rows);
    }
  }
}
