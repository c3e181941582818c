import { isIP } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ConnectionOptions as TlsOptions } from 'node:tls';
import { checkTimeout, messageOf, showSeconds } from '../checks.js';
import { startDeadline } from '../deadline.js';
import { parseAddress, type Address } from './address.js';
import { StoreError } from './errors.js';

export interface ConnectionOptions {
  /** The most milliseconds that a call waits for the server, reconnecting included. Default 10 seconds. */
  timeout?: number;
  /** For a `rediss:` URL: a private authority's `ca`, or a client's `cert` and `key`. */
  tls?: Pick<TlsOptions, 'ca' | 'cert' | 'key' | 'passphrase' | 'servername' | 'rejectUnauthorized'>;
}

export type Command = readonly (string | Buffer)[];

interface Client {
  readonly isOpen: boolean;
  connect(): Promise<unknown>;
  sendCommand(command: Command): Promise<unknown>;
  destroy(): void;
  unref(): void;
}

const RETRY_MILLISECONDS = 50;

/** The server answered, so the command is known not to have run. */
const isRefusal = (error: unknown): boolean => /^[A-Z]{3,} /.test(messageOf(error));

/**
 * One server. It connects when needed, so it works again once a lost server is back. A write is never sent twice: the
 * client's own retries could undo another process's newer write.
 */
export class Connection {
  readonly #address: Address;
  readonly #tls: ConnectionOptions['tls'];
  readonly #timeout: number;
  readonly #calls = new Set<Promise<unknown>>();
  #link: { client: Client; ready: Promise<unknown> } | undefined;
  #hasAnswered = false;
  #isClosed = false;

  private constructor(
    private readonly redis: typeof import('@redis/client'),
    address: Address,
    options: ConnectionOptions,
  ) {
    [this.#address, this.#tls] = [address, options.tls];
    this.#timeout = checkTimeout('timeout', options.timeout ?? 10_000);
  }

  static async to(url: string | URL, options: ConnectionOptions): Promise<Connection> {
    const address = parseAddress(url);
    if (options.tls && !address.isTls) throw new StoreError('The option "tls" needs a URL that starts with rediss://.');
    return new Connection(await import('@redis/client'), address, options);
  }

  get label(): string {
    return this.#address.label;
  }

  /** One round trip. Strings in the reply are Buffers. */
  call<T>(command: Command, kind: 'read' | 'write'): Promise<T> {
    if (this.#isClosed) return Promise.reject(new StoreError('The store is closed. Attach again with fromStore.'));
    const call = this.#callInTime(command, kind).finally(() => this.#calls.delete(call));
    this.#calls.add(call);
    return call as Promise<T>;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled(this.#calls);
    this.#disconnect();
  }

  async #callInTime(command: Command, kind: 'read' | 'write'): Promise<unknown> {
    let [isLate, reason] = [false, 'it is silent'];
    let cancel!: () => void;
    const late = new Promise<never>((_, reject) => {
      cancel = startDeadline(this.#timeout, () => {
        isLate = true;
        reject(new Error(reason));
        this.#disconnect();
      });
    });
    late.catch(() => {});
    try {
      for (;;) {
        let isSent = false;
        try {
          const { client, ready } = this.#connect();
          await Promise.race([ready, late]);
          isSent = true;
          const reply = await Promise.race([client.sendCommand(command), late]);
          this.#hasAnswered = true;
          return reply;
        } catch (error) {
          reason = this.#address.redact(messageOf(error) || String((error as NodeJS.ErrnoException).code));
          const isLoading = reason.startsWith('LOADING');
          if (isRefusal(error) && !isLoading) throw this.#failure(`refuses: ${reason}`);
          const isUncertain = isSent && kind === 'write' && !isLoading;
          // A server that has never answered is more likely misnamed than restarting.
          if (isLate || isUncertain || !(this.#hasAnswered || isLoading)) {
            const what = isLate ? `gave no answer within ${showSeconds(this.#timeout)}` : 'cannot be reached';
            const outcome = isUncertain ? ' The write was stored whole or not at all.' : '';
            throw this.#failure(`${what} (${reason}).${outcome} Try again when it is up.`);
          }
          await sleep(RETRY_MILLISECONDS);
        }
      }
    } finally {
      cancel();
    }
  }

  /** With no `cause`, since the client's errors may hold the password. */
  #failure(problem: string): StoreError {
    return new StoreError(`The server at ${this.label} ${problem}`);
  }

  #connect(): { client: Client; ready: Promise<unknown> } {
    if (this.#link?.client.isOpen) return this.#link;
    const { host, port, isTls, username, password, database } = this.#address;
    const tls = isTls ? { tls: true as const, servername: isIP(host) ? undefined : host, ...this.#tls } : {};
    const client: Client = this.redis
      .createClient({
        RESP: 2,
        username,
        password,
        database,
        socket: { host, port, reconnectStrategy: false, connectTimeout: 0, ...tls },
        disableClientInfo: true,
        commandOptions: { timeout: undefined, typeMapping: { [this.redis.RESP_TYPES.BLOB_STRING]: Buffer } },
      })
      // The calls under way reject with the same error.
      .on('error', () => {});
    // While a call waits, its deadline keeps the process alive.
    client.unref();
    const ready = client.connect();
    ready.catch(() => {});
    return (this.#link = { client, ready });
  }

  #disconnect(): void {
    if (this.#link?.client.isOpen) this.#link.client.destroy();
    this.#link = undefined;
  }
}
