import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { encodeUtf8 } from '../core/bytes.js';
import { atPath, codeOf } from '../core/errors.js';
import { checkPath } from '../core/options.js';
import { withDescriptor } from './file-source.js';

/** What a file is made of: one piece, or pieces in order. */
export type Content = string | Uint8Array | Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;

export async function* piecesOf(content: Content): AsyncGenerator<Uint8Array> {
  for await (const piece of typeof content === 'string' || ArrayBuffer.isView(content) ? [content] : content) {
    yield typeof piece === 'string' ? encodeUtf8(piece) : piece;
  }
}

export function writeFully(fd: number, bytes: Uint8Array, position: number | null = null): void {
  for (let done = 0; done < bytes.length;) {
    done += fs.writeSync(
      fd,
      bytes,
      done,
      Math.min(bytes.length - done, 2 ** 30),
      position === null ? null : position + done,
    );
  }
}

/** Writes a file in place, making its folder. For use inside what `replaceFile` and `replaceFolder` stage. */
export async function writeContent(path: string, content: Content, flags = 'w'): Promise<void> {
  fs.mkdirSync(dirname(path), { recursive: true });
  const fd = fs.openSync(path, flags);
  try {
    for await (const bytes of piecesOf(content)) writeFully(fd, bytes);
  } finally {
    fs.closeSync(fd);
  }
}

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

/** A hidden name beside `path`, short enough for any file system. */
const sibling = (path: string, suffix: string): string =>
  join(dirname(path), `.${basename(path).slice(0, 60)}.tensorweave-${suffix}`);

/** A new name for work in progress beside `path`. What killed processes left under such names is removed. */
export function scratchBeside(path: string): string {
  const prefix = basename(sibling(path, ''));
  for (const name of fs.readdirSync(dirname(path))) {
    const pid = name.startsWith(prefix) ? parseInt(name.slice(prefix.length)) : 0;
    if (pid > 0 && !isRunning(pid)) fs.rmSync(join(dirname(path), name), { recursive: true, force: true });
  }
  return sibling(path, `${process.pid}-${randomBytes(4).toString('hex')}`);
}

/** What writing to `path` replaces. A path that leads nowhere, such as `absent/..`, may still name something that exists. */
export function targetOf(path: string): string {
  checkPath(path);
  const found = [path, resolve(path)].find((candidate) => fs.existsSync(candidate));
  return found === undefined ? resolve(path) : fs.realpathSync.native(found);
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
    if (!fs.existsSync(target)) return fs.renameSync(staged, target);
    const [ready, retired] = swapNames(target);
    for (const stale of [retired, ready]) fs.rmSync(stale, { recursive: true, force: true });
    fs.renameSync(staged, ready);
    fs.renameSync(target, retired);
    finishReplacing(target);
    fs.renameSync(retired, staged); // from where it is removed
  });
}

/** Both exist only in the middle of a swap. Either alone is litter, which must not bring a deleted folder back. */
const swapNames = (target: string): string[] =>
  ['ready', 'retired'].map((state) => join(dirname(target), `.${basename(target)}.tensorweave-${state}`));

export function finishReplacing(path: string): void {
  if (fs.existsSync(path)) return;
  const isLink = fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  const target = isLink ? resolve(dirname(path), fs.readlinkSync(path)) : resolve(path);
  const [ready, retired] = swapNames(target);
  try {
    if (fs.existsSync(retired)) fs.renameSync(ready, target);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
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
