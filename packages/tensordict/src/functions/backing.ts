// For packages whose tensordicts stand for something outside, such as a folder. Numbers go through `LeafStorage`.
import type { DenseNode } from '../core/dense-node.js';
import { Edit } from '../core/edit.js';
import { shareEntry } from '../core/entries.js';
import { ShapeError } from '../core/errors.js';
import { nodeOf } from '../core/wrapper.js';
import { LazyNode } from '../core/lazy-node.js';
import { setLock } from '../core/locks.js';
import { DictNode } from '../core/node.js';
import type { Path } from '../core/paths.js';
import { type NonTensorSink, sinks } from '../layout/non-tensor-sinks.js';
import type { TensorCollection } from '../types/schema.js';

function visitLevels(node: DictNode, path: Path, visit: (level: DenseNode, path: Path) => void): void {
  if (node instanceof LazyNode)
    return node.members.forEach((member, i) => visitLevels(member, [...path, `${i}`], visit));
  visit(node as DenseNode, path);
  for (const [key, entry] of (node as DenseNode).entries) {
    if (entry instanceof DictNode) visitLevels(entry, [...path, key], visit);
  }
}

/** Has `sink` store each in-place change to non-tensor data first. In its keys, a lazy stack's members are numbers. */
export function storeNonTensorWrites(tensordict: TensorCollection, sink: NonTensorSink): void {
  visitLevels(nodeOf(tensordict), [], (level, path) =>
    sinks.set(level, (key, elements, values) => sink([...path, ...key], elements, values)),
  );
}

function planMirror(edit: Edit, target: DictNode, source: DictNode): void {
  if (target.isLazy !== source.isLazy || (target.isLazy && String(target.batchSize) !== String(source.batchSize))) {
    throw new ShapeError('Its lazy stack has changed. Open it again.');
  }
  if (target.isLazy) return target.children().forEach((member, i) => planMirror(edit, member, source.children()[i]));
  const level = target as DenseNode;
  const { batchSize, names } = source;
  edit.later(() => level.peers.forEach((peer) => Object.assign(peer, { batchSize, names })));
  for (const key of new Set([...level.keys(), ...source.keys()])) {
    const [old, entry] = [level.peek(key), source.entry(key)];
    if (old instanceof DictNode && entry instanceof DictNode) planMirror(edit, old, entry);
    else edit.overwrite(level, key, entry && shareEntry(entry));
  }
}

/** Gives `target` the entries and batch sizes of `source`, which is of the same class, even if `target` is locked. */
export function mirror_(target: TensorCollection, source: TensorCollection): void {
  const node = nodeOf(target);
  const { lock } = node;
  Edit.run((edit) => planMirror(edit, node, nodeOf(source)));
  if (lock !== 'none') setLock(node, lock);
}
