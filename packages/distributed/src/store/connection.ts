import { setTimeout as sleep } from 'node:timers/promises';
import type { ConnectionOptions as TlsOptions } from 'node:tls';
import { UnavailableError } from '@tensorweave/host/internal';
import { checkTimeout, messageOf, showSeconds } from '../checks.js';
import { startDeadline } from '../deadline.js';
import { parseAddress, type Address } from './address.js';
import { StoreError } from './errors.js';
import { Link, type Command, type Redis } from './link.js';

export interface ConnectionOptions {
  /** The most milliseconds that a call waits for the server, reconnecting included. Default 10 seconds. */
  timeout?: number;
  /** For a `rediss:` URL: a private authority's `ca`, or a client's `cert` and `key`. */
  tls?: Pick<TlsOptions, 'ca' | 'cert' | 'key' | 'passphrase' | 'servername' | 'rejectUnauthorized'>;
}

const RETRY_MILLISECONDS = 50;

/** The server answered, so the command is known not to have run. */
const isRefusal = (reason: string): boolean => /^[A-Z]{3,} /.test(reason);

/** Whether a refusal has one of these codes. Before version 7, Redis wraps those that a script meets. */
const hasCode = (reason: string, codes: string): boolean =>
  new RegExp(`^(ERR Error running script .* -)?(${codes})\\b`).test(reason);

/** The server has become a replica, and its address may lead to the new primary on a new connection. */
const DEMOTED = 'READONLY|MASTERDOWN';
/** Refusals that end by themselves. */
const PASSING = `${DEMOTED}|LOADING|BUSY|NOREPLICAS|ERR max number of clients`;

/**
 * One server. It connects when needed, so it works again once a lost server is back. A write that may have run is never
 * sent again, which could undo another process's newer write. Calls take effect in their order, through retries too.
 */
export class Connection {
  readonly #address: Address;
  readonly #tls: ConnectionOptions['tls'];
  readonly #timeout: number;
  /** The commands that await their answer. */
  readonly #sent = new Set<Promise<unknown>>();
  /** Settles after all the calls so far. */
  #allCalls: Promise<unknown> = Promise.resolve();
  /** Settles after the calls that were under way at the last fault. New ones wait for it. */
  #recovery: Promise<unknown> = Promise.resolve();
  #calls = 0;
  /** The number of the latest write that may have run. */
  #lastWrite = 0;
  #link: Link | undefined;
  #hasAnswered = false;
  #isClosed = false;

  private constructor(
    private readonly redis: Redis,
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
    const earlier = this.#allCalls;
    const call = this.#callInTime(command, kind === 'write', earlier);
    this.#allCalls = call.then(
      () => earlier,
      () => earlier,
    );
    return call as Promise<T>;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#allCalls;
    this.#link?.destroy();
  }

  async #callInTime(command: Command, isWrite: boolean, earlier: Promise<unknown>): Promise<unknown> {
    const number = ++this.#calls;
    let [isLate, reason] = [false, 'it is silent'];
    let link: Link | undefined;
    let cancel!: () => void;
    const late = new Promise<never>((_, reject) => {
      cancel = startDeadline(this.#timeout, () => {
        isLate = true;
        reject(new UnavailableError(reason));
        link?.destroy();
      });
    });
    late.catch(() => {});
    let turn = this.#recovery;
    try {
      for (;;) {
        let reply: Promise<unknown> | undefined;
        try {
          await Promise.race([turn, late]);
          if (isWrite && this.#lastWrite > number) break;
          link = this.#link?.isOpen ? this.#link : (this.#link = new Link(this.redis, this.#address, this.#tls));
          await Promise.race([link.ready(isWrite), late]);
          if (!link.isOpen) throw new UnavailableError('the connection was closed');
          this.#sent.add((reply = link.send(command)));
          const answer = await Promise.race([reply, late]);
          this.#hasAnswered = true;
          if (isWrite) this.#lastWrite = Math.max(this.#lastWrite, number);
          return answer;
        } catch (error) {
          reason = this.#address.redact(messageOf(error) || String((error as NodeJS.ErrnoException).code));
          const isPassing = hasCode(reason, PASSING);
          if (isRefusal(reason) && !isPassing) throw this.#failure(`refuses: ${reason}`);
          // At the deadline, `reason` can be that of an earlier attempt.
          const isUncertain = isWrite && reply !== undefined && (isLate || !isPassing);
          if (isUncertain) this.#lastWrite = Math.max(this.#lastWrite, number);
          // A server that has never answered is more likely misnamed than restarting.
          if (isLate || isUncertain || !(this.#hasAnswered || isPassing)) {
            const wait = `${isPassing ? 'still refuses after' : 'gave no answer within'} ${showSeconds(this.#timeout)}`;
            const outcome = isUncertain ? ' The write was stored whole or not at all.' : '';
            throw this.#failure(
              `${isLate ? wait : 'cannot be reached'} (${reason}).${outcome} Try again when it is up.`,
            );
          }
          if (!reply || hasCode(reason, DEMOTED)) link?.retire();
          this.#recovery = this.#allCalls;
          // Calls that failed together pause together.
          turn = Promise.allSettled([earlier, ...this.#sent, sleep(RETRY_MILLISECONDS)]);
        } finally {
          if (reply) this.#sent.delete(reply);
        }
      }
    } finally {
      cancel();
    }
    throw this.#failure(
      `missed this write (${reason}), and may have taken a later one. Write it again if it still holds.`,
    );
  }

  /** With no `cause`, since the client's errors may hold the password. */
  #failure(problem: string): StoreError {
    return new StoreError(`The server at ${this.label} ${problem}`);
  }
}
