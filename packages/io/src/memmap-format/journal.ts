import * as fs from 'node:fs';
import { join } from 'node:path';
import { DataError } from '@tensorweave/host/internal';
import { codeOf, quote } from '../core/errors.js';
import { flushFile } from '../fs/flush.js';
import { pathInside } from '../fs/inside.js';
import type { FolderLock } from '../fs/lock.js';
import { isRunning } from '../fs/owner.js';
import { LIST_END } from './list-file.js';
import { staysInFolder } from './names.js';

/**
 * The state of a memmap folder before a change that takes several files. While the journal exists, that state is the
 * folder's content; deleting it commits the change.
 */
export interface Journal {
  /** A writer of version 1 takes no lock, and gives its `pid`. */
  readonly version: 1 | 2;
  readonly pid?: number;
  /** For each file that may change: its old text or, if it grows in place, its old size; 0 if it is new. */
  readonly files: readonly (readonly [path: string, old: string | number])[];
}

const NAME = '.tensorweave-journal';
/** How long a running process of that id is taken for the writer of a version 1 journal. */
const UNLOCKED_WRITER_MS = 60_000;

export function readJournal(folder: string): Journal | undefined {
  let journal: Journal;
  try {
    journal = JSON.parse(fs.readFileSync(join(folder, NAME), 'utf8')) as Journal;
  } catch (cause) {
    if (codeOf(cause) === 'ENOENT') return undefined;
    throw new DataError(`${NAME} cannot be read.`, { cause });
  }
  if (!Array.isArray(journal?.files)) throw new DataError(`${NAME} is damaged.`);
  if (![1, 2].includes(journal.version))
    throw new DataError(`${NAME} has version ${journal.version}. Upgrade tensorweave.`);
  const outside = journal.files.find(([path]) => !staysInFolder(path));
  if (outside) throw new DataError(`${NAME} names ${quote(outside[0])}, which is outside the folder.`);
  return journal;
}

function rollBack(lock: FolderLock, { files }: Journal): void {
  // The data goes first, which frees the space that a full disk needs for the rest.
  for (const [name, old] of files) {
    if (typeof old !== 'number') continue;
    const path = pathInside(lock.folder, name);
    lock.renew();
    if (old === 0) {
      fs.rmSync(path, { force: true });
      continue;
    }
    const end = name.endsWith('.memmap') ? '' : LIST_END;
    fs.truncateSync(path, old - end.length);
    fs.appendFileSync(path, end);
    flushFile(path);
  }
  for (const [name, old] of files) {
    if (typeof old === 'string' && fs.readFileSync(pathInside(lock.folder, name), 'utf8') !== old)
      lock.replace(name, old);
  }
  lock.remove(NAME);
}

/** Undoes the change that a killed process left unfinished. */
export function recover(lock: FolderLock): void {
  const journal = readJournal(lock.folder);
  if (!journal) return;
  const { pid } = journal;
  if (pid && isRunning(pid) && Date.now() - fs.statSync(join(lock.folder, NAME)).mtimeMs < UNLOCKED_WRITER_MS)
    throw new DataError(`process ${pid} is changing this folder. Wait for it, and try again.`);
  rollBack(lock, journal);
}

/** Runs `change` on the named files, each of which either grows or is replaced. It takes effect whole or not at all. */
export async function withJournal(
  lock: FolderLock,
  changed: readonly (readonly [name: string, grows: boolean])[],
  change: () => Promise<void>,
): Promise<void> {
  const files = changed.map(([name, grows]) => {
    const path = pathInside(lock.folder, name);
    const size = fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    return [name, size === 0 || grows ? size : fs.readFileSync(path, 'utf8')] as const;
  });
  const journal: Journal = { version: 2, files };
  lock.replace(NAME, JSON.stringify(journal));
  try {
    await change();
  } catch (error) {
    rollBack(lock, journal);
    throw error;
  }
  lock.remove(NAME);
}
