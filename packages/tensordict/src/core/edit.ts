import type { DenseNode } from './dense-node.js';
import type { Entry } from './entries.js';
import { locked, showKey } from './errors.js';
import { RECORD_RULES, toRaw } from './wrapper.js';
import type { DictNode } from './node.js';
import { scoped } from './ownership.js';
import type { Path } from './paths.js';

export function isLocked(node: DictNode): boolean {
  return node.lock !== 'none' || (node.kind?.[RECORD_RULES].frozen ?? false);
}

/** Whether a level is an instance of a frozen class, or lies in one. */
export function isFrozen(node: DictNode | undefined): boolean {
  return node !== undefined && (node.kind?.[RECORD_RULES].frozen || isFrozen(node.parent));
}

/** The steps of a change. All are checked before any is taken, so that a call that throws changes nothing. */
export class Edit {
  private readonly storageSteps: (() => void)[] = [];
  private readonly steps: (() => void)[] = [];

  private constructor(private readonly ignoresLocks: boolean) {}

  /** Adds, replaces or, with `undefined`, removes an entry. `path` leads to the node. */
  put(node: DenseNode, path: Path, key: string, entry: Entry | undefined): void {
    if (!this.ignoresLocks && isLocked(node)) {
      throw locked(`${entry ? 'set' : 'remove'} ${showKey([...path, key])}`, isFrozen(node));
    }
    node.kind?.[RECORD_RULES].checkWrite(key, entry && toRaw(entry), node.batchSize);
    this.overwrite(node, key, entry);
  }

  /** Gives an entry new values of the same shape and type, which a lock allows. */
  overwrite(node: DenseNode, key: string, entry: Entry | undefined): void {
    this.steps.push(() => node.write(key, entry));
  }

  /** A step that cannot fail. */
  later(step: () => void): void {
    this.steps.push(step);
  }

  /** A write to storage. These go first, while every tensor that they read is alive, and because a file can fail. */
  store(step: () => void): void {
    this.storageSteps.push(step);
  }

  /** Plans a change and makes it. Whatever the plan made and no entry took is freed. */
  static run(plan: (edit: Edit) => void, { ignoresLocks = false } = {}): void {
    scoped(() => {
      const edit = new Edit(ignoresLocks);
      plan(edit);
      for (const step of edit.storageSteps) step();
      for (const step of edit.steps) step();
    });
  }
}
