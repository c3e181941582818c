import { closeSync, mkdirSync, openSync, statSync, truncateSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { inPart } from '../core/errors.js';
import { finishReplacing } from '../fs/atomic.js';
import { type Content, piecesOf, writeFully } from '../fs/content.js';
import { flushFile, flushFolder } from '../fs/flush.js';
import { FolderLock } from '../fs/lock.js';
import { blocksOf, rowBytes, rowCount } from '../stored/arrays.js';
import type { ArrayLeaf, Container } from '../stored/tree.js';
import { readFolder } from './folder.js';
import { recover, withJournal } from './journal.js';
import { LIST_END, stampOf } from './list-file.js';

/** A file's new text, the rows to add to a `.memmap`, or the JSON of the items to add to a list. */
export type Change = readonly [path: string, content: string | ArrayLeaf | { kind: 'items'; text: string }];

/** The stamps of a list's file, and the items that were added between them. */
export interface ListGrowth {
  readonly before: string;
  readonly after: string;
  readonly text: string;
}

type Plan = (root: Container) => Change[];

let lastChange: Promise<unknown> = Promise.resolve();

/** Plans a change to a memmap folder from its tree, and makes it whole or not at all, in the order of the calls. */
export function changeFolder(path: string, plan: Plan): Promise<ListGrowth[]> {
  const change = lastChange.then(async () => {
    finishReplacing(path);
    const lock = await FolderLock.acquire(path);
    try {
      recover(lock);
      return await apply(lock, plan(readFolder(path)));
    } finally {
      lock.release();
    }
  });
  lastChange = change.catch(() => {});
  return change;
}

async function apply(lock: FolderLock, changes: readonly Change[]): Promise<ListGrowth[]> {
  const grown: ListGrowth[] = [];
  const files = changes.map(([name, content]) => [name, typeof content !== 'string'] as const);
  await withJournal(lock, files, async () => {
    for (const [name, content] of changes) {
      if (typeof content === 'string') continue;
      const path = join(lock.folder, name);
      await inPart(name, async () => {
        if (content.kind === 'items') {
          const before = stampOf(path);
          await extend(lock, path, -LIST_END.length, `,${content.text}${LIST_END}`);
          grown.push({ before, after: stampOf(path), text: content.text });
        } else if (content.isZeros) await extend(lock, path, rowCount(content) * rowBytes(content), '');
        else await extend(lock, path, 0, blocksOf(content));
      });
    }
    for (const [name, content] of changes) if (typeof content === 'string') lock.replace(name, content);
  });
  return grown;
}

/** Changes a file's size by `resize`, and then adds `content`. */
async function extend(lock: FolderLock, path: string, resize: number, content: Content): Promise<void> {
  lock.renew();
  mkdirSync(dirname(path), { recursive: true });
  const fd = openSync(path, 'a');
  try {
    const { size } = statSync(path);
    if (resize !== 0) truncateSync(path, size + resize);
    // Each piece is flushed, since one long flush at the end could outlast the lock.
    for await (const bytes of piecesOf(content)) {
      lock.renew();
      writeFully(fd, bytes);
      flushFile(path);
    }
    if (size === 0) flushFolder(dirname(path));
  } finally {
    closeSync(fd);
  }
}
