// Hidden folders for work in progress beside a path, and the removal of those that killed processes left.
import { createHash } from 'node:crypto';
import { channel } from 'node:diagnostics_channel';
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { DataError } from '@tensorweave/host/internal';
import { codeOf } from '../core/errors.js';
import { hasEnded, newOwner } from './owner.js';

/** Hears of each scratch folder before it is made, for a program that must clean up after a thread that it stops. */
export const SCRATCH_CHANNEL = 'tensorweave:scratch';

export interface Scratch {
  readonly path: string;
  /** What it lies beside. */
  readonly target: string;
}

/** Added to a scratch's path, the new folder and the old in the middle of a swap. Either alone is litter. */
export const [READY, RETIRED] = ['-ready', '-retired'];

/** A scratch of another host or container counts as abandoned once nothing in it has changed for this long. */
const SILENT_MS = 3_600_000;
const RENEW_MS = 60_000;

/** How the hidden names beside `path` start. They are short enough for any file system. */
function prefixOf(path: string): string {
  const name = basename(path);
  const short =
    name.length > 50
      ? name.slice(0, 40).replace(/\p{Cs}/u, '') + createHash('sha256').update(name).digest('hex').slice(0, 12)
      : name;
  return `.${short}.tensorweave-`;
}

function scratchesBeside(target: string): string[] {
  const prefix = prefixOf(target);
  const names = fs.readdirSync(dirname(target)).filter((name) => name.startsWith(prefix));
  return [...new Set(names.map((name) => join(dirname(target), name.replace(/-(ready|retired)$/, ''))))];
}

/** Another process may have moved the folder away, or put its own in the place, which is EPERM on Windows. */
export function renameUnlessRaced(from: string, to: string): void {
  try {
    fs.renameSync(from, to);
  } catch (error) {
    const code = codeOf(error) ?? '';
    if (!['ENOENT', 'ENOTEMPTY', 'EEXIST'].includes(code) && !(code === 'EPERM' && fs.existsSync(to))) throw error;
  }
}

function finishSwap({ path, target }: Scratch): void {
  if (fs.existsSync(path + RETIRED)) renameUnlessRaced(path + READY, target);
}

export function finishSwaps(target: string): void {
  for (const path of scratchesBeside(target)) finishSwap({ path, target });
}

/** Removes a scratch whose writer was stopped, and leaves its target whole. */
export function clearScratch(scratch: Scratch): void {
  if (!fs.existsSync(scratch.target)) finishSwap(scratch);
  for (const suffix of ['', READY, RETIRED]) {
    if (!fs.existsSync(scratch.path + suffix)) continue;
    // In one step, so that a writer that was only slow finds all of its work or none.
    const trash = join(dirname(scratch.path), prefixOf(scratch.target) + newOwner());
    renameUnlessRaced(scratch.path + suffix, trash);
    fs.rmSync(trash, { recursive: true, force: true });
  }
}

function hasChangedSince(path: string, time: number): boolean {
  const stats = fs.lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return false;
  if (stats.mtimeMs > time) return true;
  return stats.isDirectory() && fs.readdirSync(path).some((name) => hasChangedSince(join(path, name), time));
}

/** `now` is the time by the volume's clock. */
function clearAbandoned(target: string, now: number): void {
  for (const path of scratchesBeside(target)) {
    try {
      const owner = basename(path).slice(prefixOf(target).length);
      if (hasEnded(owner) || !hasChangedSince(path, now - SILENT_MS)) clearScratch({ path, target });
    } catch {
      // It is another user's, or another writer is clearing it.
    }
  }
}

/**
 * Lends `work` a new folder beside `target`. `check` throws if another writer took it for abandoned and removed it,
 * even if later writes have made it again.
 */
export async function withScratch(
  target: string,
  work: (folder: string, check: () => void) => Promise<void>,
): Promise<void> {
  const path = join(dirname(target), prefixOf(target) + newOwner());
  const mark = join(path, 'alive');
  const check = (): void => {
    if (fs.existsSync(mark)) return;
    throw new DataError(`its unfinished copy ${basename(path)} was removed while it was written. Save it again.`);
  };
  channel(SCRATCH_CHANNEL).publish({ path, target } satisfies Scratch);
  const renewal = setInterval(() => fs.writeFile(mark, '.', { flag: 'r+' }, () => {}), RENEW_MS).unref();
  try {
    fs.mkdirSync(path, { recursive: true });
    fs.writeFileSync(mark, '');
    clearAbandoned(target, fs.statSync(mark).mtimeMs);
    await work(path, check);
  } finally {
    clearInterval(renewal);
    if (fs.existsSync(path)) fs.rmSync(path, { recursive: true, force: true });
  }
}
