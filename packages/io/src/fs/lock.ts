import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DataError } from '@tensorweave/host/internal';
import { codeOf } from '../core/errors.js';
import { flushFile, flushFolder } from './flush.js';
import { pathInside } from './inside.js';
import { hasEnded, newOwner } from './owner.js';

const NAME = '.tensorweave-lock';
/** An owner and the time by its clock. */
const TICKET = /^p\d+-\w+-\w+-(\d+)$/;
/** A holder that is watched for this long and does not renew loses the lock. */
const LEASE_MS = 10_000;
/** A ticket this old needs no watching: the clocks of two hosts differ by less. */
const ANCIENT_MS = 600_000;

/** The locks that this thread holds, for which it must not block. */
const held = new Set<string>();

function unless(codes: readonly string[], work: () => unknown): boolean {
  try {
    work();
    return true;
  } catch (error) {
    if (codes.includes(codeOf(error) ?? '')) return false;
    throw error;
  }
}

/**
 * The right to change a folder, among processes of any host or container. It needs only `mkdir` and `rename`.
 *
 * The holder's ticket is the one folder in `.tensorweave-lock`. Renewing renames it, and so does taking it from a dead
 * holder, so only one of the two can succeed. Files are replaced and removed by way of the ticket, so a holder that was
 * taken for dead can do neither.
 */
export class FolderLock {
  private readonly owner = newOwner();
  private readonly path: string;
  private ticket = '';
  /** When each ticket of another was first seen. */
  private seen = new Map<string, number>();

  private constructor(readonly folder: string) {
    this.path = pathInside(fs.realpathSync(folder), NAME);
  }

  /** Waits for as long as another holder is at work. */
  static async acquire(folder: string): Promise<FolderLock> {
    const lock = new FolderLock(folder);
    while (!lock.tryAcquire()) await sleep(pause());
    return lock;
  }

  static acquireSync(folder: string): FolderLock {
    const lock = new FolderLock(folder);
    if (held.has(lock.path)) throw new DataError('an append is changing this folder. Await it, and try again.');
    while (!lock.tryAcquire()) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pause());
    return lock;
  }

  /** Call it right before each write: it throws if the lock is lost. */
  renew(): void {
    const next = this.newTicket();
    if (!unless(['ENOENT'], () => fs.renameSync(this.ticket, next)))
      throw new DataError(
        'another process replaced this folder, or took it over while this one stood still. Try again.',
      );
    this.ticket = next;
  }

  /** Replaces a small file of the folder in one step. */
  replace(name: string, text: string): void {
    this.renew();
    const [staged, path] = [join(this.ticket, 'new'), pathInside(this.folder, name)];
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(staged, text);
    flushFile(staged);
    fs.renameSync(staged, path);
    flushFolder(dirname(path));
  }

  remove(name: string): void {
    this.renew();
    fs.renameSync(join(this.folder, name), join(this.ticket, 'old'));
    flushFolder(this.folder);
  }

  release(): void {
    held.delete(this.path);
    fs.rmSync(this.ticket, { recursive: true, force: true });
    unless(['ENOENT', 'ENOTEMPTY', 'EEXIST', 'EBUSY'], () => fs.rmdirSync(this.path));
  }

  private newTicket(): string {
    return join(this.path, `${this.owner}-${Date.now()}`);
  }

  private otherTickets(): string[] {
    let names: string[] = [];
    unless(['ENOENT'], () => (names = fs.readdirSync(this.path)));
    return names.filter((name) => TICKET.test(name) && !name.startsWith(this.owner));
  }

  private tryAcquire(): boolean {
    const now = performance.now();
    this.seen = new Map(this.otherTickets().map((name) => [name, this.seen.get(name) ?? now]));
    for (const [name, since] of this.seen) {
      const isAncient = Date.now() - Number(TICKET.exec(name)?.[1]) > ANCIENT_MS;
      if (!hasEnded(name) && !isAncient && now - since < LEASE_MS) return false;
      const taken = this.newTicket();
      if (!unless(['ENOENT'], () => fs.renameSync(join(this.path, name), taken))) return false;
      fs.rmSync(taken, { recursive: true, force: true });
    }
    unless(['EEXIST'], () => fs.mkdirSync(this.path));
    if (!unless(['ENOENT'], () => fs.mkdirSync((this.ticket = this.newTicket())))) return false;
    // Of two that come at once, at least one sees the other.
    if (this.otherTickets().length > 0) return (fs.rmSync(this.ticket, { recursive: true, force: true }), false);
    held.add(this.path);
    return true;
  }
}

const pause = (): number => 1 + 20 * Math.random();
