import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { threadId } from 'node:worker_threads';
import { codeOf, quote } from '../core/errors.js';
import { flush, isRunning, scratchBeside } from '../fs/atomic.js';
import { staysInFolder } from './names.js';

/**
 * The state of a memmap folder before a change that takes several files. While the journal exists, that state is the
 * folder's content; deleting it commits the change. It also keeps a second writer out.
 */
export interface Journal {
  readonly version: 1;
  readonly pid: number;
  readonly thread?: number;
  /** For each file that may change: the old text of a `meta.json`, or the old size of a `.memmap`; 0 if it is new. */
  readonly files: readonly (readonly [path: string, old: string | number])[];
}

const NAME = '.tensorweave-journal';
/** The folders that this thread is changing, which tells a live journal from one that a reused process id left. */
const changing = new Set<string>();

export function readJournal(folder: string): Journal | undefined {
  let journal: Journal;
  try {
    journal = JSON.parse(fs.readFileSync(join(folder, NAME), 'utf8')) as Journal;
  } catch (cause) {
    if (codeOf(cause) === 'ENOENT') return undefined;
    throw new Error(`${NAME} cannot be read.`, { cause });
  }
  if (!Array.isArray(journal?.files)) throw new Error(`${NAME} is damaged.`);
  if (journal.version !== 1) throw new Error(`${NAME} has version ${journal.version}. Upgrade tensorweave.`);
  const outside = journal.files.find(([path]) => !staysInFolder(path));
  if (outside) throw new Error(`${NAME} names ${quote(outside[0])}, which is outside the folder.`);
  return journal;
}

/** Replaces a small file in one step. */
export function replaceText(path: string, text: string, put = fs.renameSync): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  const staged = scratchBeside(path);
  try {
    fs.writeFileSync(staged, text);
    flush(staged);
    put(staged, path);
    flush(dirname(path));
  } finally {
    fs.rmSync(staged, { force: true });
  }
}

function removeJournal(folder: string): void {
  fs.rmSync(join(folder, NAME), { force: true });
  flush(folder);
}

function rollBack(folder: string, { files }: Journal): void {
  // The data goes first, which frees the space that a full disk needs for the rest.
  for (const [name, old] of files) {
    if (old === 0) fs.rmSync(join(folder, name), { force: true });
    else if (typeof old === 'number') fs.truncateSync(join(folder, name), old);
  }
  for (const [name, old] of files) {
    if (typeof old === 'string' && fs.readFileSync(join(folder, name), 'utf8') !== old)
      replaceText(join(folder, name), old);
  }
  removeJournal(folder);
}

function isLive(folder: string, { pid, thread = 0 }: Journal): boolean {
  if (pid !== process.pid) return isRunning(pid);
  if (thread === threadId) return changing.has(fs.realpathSync(folder));
  // Another thread's, unless it is older than this process.
  const written = fs.statSync(join(folder, NAME), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return written > Date.now() - 1000 * process.uptime();
}

/** Undoes the change that a killed process left unfinished. Throws if its process still runs. */
export function recover(folder: string): void {
  const journal = readJournal(folder);
  if (!journal) return;
  if (isLive(folder, journal)) {
    throw new Error(`process ${journal.pid} is changing this folder. Wait for it, and try again.`);
  }
  // Its writer may have committed and ended since it was read.
  if (JSON.stringify(readJournal(folder)) === JSON.stringify(journal)) rollBack(folder, journal);
}

/** Runs `change` on the named files, of which each `.memmap` may only grow. It takes effect whole or not at all. */
export async function withJournal(
  folder: string,
  names: readonly string[],
  change: () => Promise<void>,
): Promise<void> {
  const stateNow = (): Journal['files'] =>
    names.map((name) => {
      const path = join(folder, name);
      const size = fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;
      return [name, size === 0 || name.endsWith('.memmap') ? size : fs.readFileSync(path, 'utf8')];
    });
  const journal: Journal = { version: 1, pid: process.pid, thread: threadId, files: stateNow() };
  const busy = new Error('another process is changing this folder. Wait for it, and try again.');
  try {
    // Unlike a rename, a link fails if the name is taken.
    replaceText(join(folder, NAME), JSON.stringify(journal), fs.linkSync);
  } catch (error) {
    throw codeOf(error) === 'EEXIST' ? busy : error;
  }
  if (JSON.stringify(stateNow()) !== JSON.stringify(journal.files)) {
    removeJournal(folder);
    throw busy;
  }
  const id = fs.realpathSync(folder);
  changing.add(id);
  try {
    await change();
    removeJournal(folder);
  } catch (error) {
    rollBack(folder, journal);
    throw error;
  } finally {
    changing.delete(id);
  }
}
