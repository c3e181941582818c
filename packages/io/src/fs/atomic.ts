import { createHash, randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { atPath, codeOf } from '../core/errors.js';
import { checkPath } from '../core/options.js';
import { type Content, writeContent } from './content.js';
import { withDescriptor } from './file-source.js';

/** Waits until a file or a folder's list is on the disk. */
export function flush(path: string): void {
  try {
    withDescriptor(path, 'r', fs.fsyncSync);
  } catch (error) {
    // Windows and some network file systems cannot flush this way.
    if (!['EISDIR', 'EPERM', 'EINVAL', 'ENOTSUP', 'EACCES'].includes(codeOf(error) ?? '')) throw error;
  }
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

/** How the hidden names beside `path` start. They are short enough for any file system. */
function scratchPrefix(path: string): string {
  const name = basename(path);
  const short =
    name.length > 50
      ? name.slice(0, 40).replace(/\p{Cs}/u, '') + createHash('sha256').update(name).digest('hex').slice(0, 12)
      : name;
  return `.${short}.tensorweave-`;
}

/** The work in progress beside `path`, each with the id of its process. */
function scratchesBeside(path: string): [path: string, pid: number][] {
  const prefix = scratchPrefix(path);
  const names = fs.readdirSync(dirname(path)).filter((name) => name.startsWith(prefix));
  return names.map((name) => [join(dirname(path), name), parseInt(name.slice(prefix.length))]);
}

/** A new name for work in progress beside `path`. What killed processes left under such names is removed. */
export function scratchBeside(path: string): string {
  for (const [left, pid] of scratchesBeside(path)) {
    if (pid > 0 && !isRunning(pid)) fs.rmSync(left, { recursive: true, force: true });
  }
  return join(dirname(path), `${scratchPrefix(path)}${process.pid}-${randomBytes(4).toString('hex')}`);
}

/** What writing to `path` replaces. A path that leads nowhere, such as `absent/..`, may still name something that exists. */
export function targetOf(path: string): string {
  checkPath(path);
  for (const candidate of [path, resolve(path)]) {
    try {
      return fs.realpathSync.native(candidate);
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') throw error;
    }
  }
  return resolve(path);
}

/** Has `write` make the new content under a scratch name, flushes it, and has `commit` put it in place. */
async function stage(
  path: string,
  write: (staged: string) => unknown,
  commit: (staged: string, target: string) => void,
): Promise<void> {
  const target = targetOf(path);
  const old = fs.statSync(target, { throwIfNoEntry: false });
  fs.mkdirSync(dirname(target), { recursive: true });
  const staged = scratchBeside(target);
  try {
    await write(staged);
    const isFolder = fs.statSync(staged).isDirectory();
    if (isFolder) for (const name of fs.readdirSync(staged, { recursive: true })) flush(join(staged, String(name)));
    flush(staged);
    if (old?.isDirectory() === isFolder) fs.chmodSync(staged, old.mode);
    commit(staged, target);
    flush(dirname(target));
  } finally {
    fs.rmSync(staged, { recursive: true, force: true });
  }
}

/** Replaces a file with the one that `write` makes at the path it is given, in one step. */
export function replaceFile(path: string, write: (staged: string) => unknown): Promise<void> {
  return stage(path, write, fs.renameSync);
}

/**
 * Replaces a folder with the one that `write` fills. No system call that Node offers swaps two folders, so the finished
 * one first gets a name that `finishReplacing` knows: if the process dies while `path` is absent, the next open ends the job.
 */
export function replaceFolder(path: string, write: (staged: string) => unknown): Promise<void> {
  finishReplacing(path);
  const fill = (staged: string): unknown => (fs.mkdirSync(staged), write(staged));
  return stage(path, fill, (staged, target) => {
    const [ready, retired] = [staged + READY, staged + RETIRED];
    fs.renameSync(staged, ready);
    try {
      renameUnlessRaced(target, retired);
    } catch (error) {
      fs.renameSync(ready, staged); // from where it is removed
      throw error;
    }
    renameUnlessRaced(ready, target);
    // It is still there if another writer's folder got in first, which then counts as the later save.
    renameUnlessRaced(ready, staged);
    fs.rmSync(retired, { recursive: true, force: true });
  });
}

/** Both exist only in the middle of a swap. Either alone is litter, which must not bring a deleted folder back. */
const [READY, RETIRED] = ['-ready', '-retired'];

/** Another process may have moved the folder away, or put its own in the place. */
function renameUnlessRaced(from: string, to: string): void {
  try {
    fs.renameSync(from, to);
  } catch (error) {
    if (!['ENOENT', 'ENOTEMPTY', 'EEXIST'].includes(codeOf(error) ?? '')) throw error;
  }
}

export function finishReplacing(path: string): void {
  if (fs.existsSync(path)) return;
  const isLink = fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  const target = isLink ? resolve(dirname(path), fs.readlinkSync(path)) : resolve(path);
  if (!fs.existsSync(dirname(target))) return;
  for (const [left] of scratchesBeside(target)) {
    if (left.endsWith(RETIRED)) renameUnlessRaced(left.slice(0, -RETIRED.length) + READY, target);
  }
}

/**
 * Writes a file so that, if the process is killed or the disk fills, the path holds the old content or the new.
 * A link is followed, and an existing file keeps its permissions. A device or a pipe is written to directly.
 */
export function writeFileAtomic(path: string, content: Content): Promise<void> {
  return atPath(path, () => {
    const isPlain = fs.statSync(path, { throwIfNoEntry: false })?.isFile() ?? true;
    return isPlain ? replaceFile(path, (staged) => writeContent(staged, content)) : writeContent(path, content);
  });
}
