import type { DenseNode } from './dense-node.js';
import type { DictNode, Lock } from './node.js';

function writeLock(node: DenseNode, lock: Lock): void {
  for (const peer of node.peers) peer.lock = lock;
}

/** Sets the lock of a level, which those nested in it inherit. A lazy stack's lock is that of its members. */
export function setLock(node: DictNode, lock: Lock): void {
  if (!node.isLazy) writeLock(node as DenseNode, lock);
  const below = node.isLazy || lock === 'none' ? lock : 'inherited';
  for (const child of node.children()) setLock(child, below);
}

/** Gives a function that puts the locks of all present levels back as they are now. */
export function saveLocks(root: DictNode): () => void {
  const before = root.lock;
  const saved: [DenseNode, Lock][] = [];
  root.visitNodes((node) => node.isLazy || saved.push([node as DenseNode, node.lock]));
  return () => {
    // Levels may have come or gone in between, and they follow the root.
    setLock(root, before);
    if (before === 'none') for (const [node, lock] of saved) writeLock(node, lock);
  };
}
