import { keepHandle } from '@tensorweave/backend/internal';
import { isLocked } from '../core/edit.js';
import { LockError } from '../core/errors.js';
import { NodeWrapper, NODE, nodeOf, RECORD_RULES } from '../core/wrapper.js';
import { saveLocks, setLock } from '../core/locks.js';

function whileLockIs<T extends NodeWrapper, R>(wrapper: T, change: () => unknown, work: (wrapper: T) => R): R {
  const restore = saveLocks(nodeOf(wrapper));
  change();
  try {
    return work(wrapper);
  } finally {
    restore();
  }
}

/** Freeing and locking. */
export class LifetimeMethods extends NodeWrapper {
  /** Frees the handles that this tensordict holds. Tensors and tensordicts that others hold stay good. */
  dispose(): void {
    this[NODE].dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** Whether `dispose` was called. */
  get isDisposed(): boolean {
    return this[NODE].isDisposed;
  }

  /** Like `tf.keep`: no `tidy` frees this tensordict from now on, and only `dispose` does. */
  keep(): this {
    const node = nodeOf(this);
    node.visitNodes((level) => (level.birth = 0));
    node.visitHandles(keepHandle);
    return this;
  }

  /** A locked tensordict refuses new, removed, renamed or replaced entries, and accepts writes in place. */
  get isLocked(): boolean {
    return isLocked(this[NODE]);
  }

  /** Locks this tensordict and those nested in it. */
  lock_(): this {
    const node = nodeOf(this);
    if (node.lock !== 'inherited') setLock(node, 'own');
    return this;
  }

  unlock_(): this {
    const node = nodeOf(this);
    if (node.kind?.[RECORD_RULES].frozen) throw new LockError('Cannot unlock a frozen class. Use replace.');
    if (node.lock === 'inherited')
      throw new LockError('Cannot unlock a part of a locked tensordict. Unlock the whole.');
    setLock(node, 'none');
    return this;
  }

  /** Gives `work(this)`, with the lock on. The lock is then put back as it was, also after a throw. */
  withLocked<R>(work: (tensordict: this) => R): R {
    return whileLockIs(this, () => this.lock_(), work);
  }

  /** Gives `work(this)`, with the lock off. The lock is then put back as it was, also after a throw. */
  withUnlocked<R>(work: (tensordict: this) => R): R {
    return whileLockIs(this, () => this.unlock_(), work);
  }
}
