// Carries out a move on a whole level, keeping lazy stacks lazy where the result still is a stack of members.
import { DenseNode } from '../core/dense-node.js';
import type { Entry } from '../core/entries.js';
import { LazyNode } from '../core/lazy-node.js';
import { DictNode } from '../core/node.js';
import { range, sameShape, type Shape, sizeOf } from '../core/shapes.js';
import { canStack, commonKind } from './join-nodes.js';
import { moveLeaf } from './move-leaves.js';
import { deepen, type Move, movedNames, movedShape, rowsMove, selectMove } from './moves.js';
import { expandMove } from './shape-moves.js';

export function moveEntry(entry: Entry, move: Move, linked = false): Entry {
  return entry instanceof DictNode ? moveNode(entry, move, linked) : moveLeaf(entry, move);
}

/** With `linked`, members of a lazy stack that are picked whole stay linked to it, so that writes reach them. */
export function moveNode(node: DictNode, move: Move, linked = false): DictNode {
  return node instanceof LazyNode ? moveLazily(node, move, linked) : moveDensely(node, move, node.kind);
}

function moveDensely(node: DictNode, move: Move, kind: DictNode['kind']): DenseNode {
  const result = new DenseNode(movedShape(node.batchSize, move), movedNames(node.names, move), kind);
  for (const key of node.keys()) result.add(key, moveEntry(node.entry(key)!, move));
  return result;
}

/** A move on a lazy stack, as the member that each new row comes from, and its row in that member. */
export function locateRows(stack: LazyNode, move: Move): { full: Move; owners: Int32Array; rows: Int32Array } {
  const { batchSize, stackDim, members } = stack;
  const full = deepen(move, batchSize, stackDim + 1);
  const inner = sizeOf(batchSize, stackDim + 1, full.dims);
  return {
    full,
    owners: full.rows.map((row) => Math.floor(row / inner) % members.length),
    rows: full.rows.map((row) => Math.floor(row / (inner * members.length)) * inner + (row % inner)),
  };
}

/** The positions, in row-major order, of the elements of a shape that have each coordinate along `dim`. */
function slices(shape: Shape, dim: number): Int32Array[] {
  return range(shape[dim]).map((i) => deepen(selectMove(shape, dim, i), shape, shape.length).rows);
}

function moveLazily(stack: LazyNode, move: Move, linked: boolean): DictNode {
  const { stackDim, members } = stack;
  const { full, owners, rows } = locateRows(stack, move);
  const stackAxis = full.origins.indexOf(stackDim);
  if (rows.length === 0 || (stackAxis < 0 && owners.every((owner) => owner === owners[0]))) {
    const member = members[owners[0] ?? 0];
    const origins = full.origins.map((origin) => (origin === stackDim ? -1 : origin - Number(origin > stackDim)));
    const inner = rowsMove(member.batchSize, full.dims - 1, full.shape, origins, rows);
    const isWhole = inner.keepsAll && sameShape(origins, range(inner.dims));
    return isWhole ? member.copy(linked) : moveNode(member, inner, linked);
  }
  const hasOneOwner = (slice: Int32Array): boolean => slice.every((at) => owners[at] === owners[slice[0]]);
  const splitsAlong = (dim: number): boolean => dim >= 0 && slices(full.shape, dim).every(hasOneOwner);
  let dim = stackAxis;
  if (!splitsAlong(dim)) {
    if (canStack(members)) return moveDensely(stack, move, commonKind(stack));
    // A ragged stack whose members are mixed in every dim becomes a stack of stacks.
    dim = range(full.shape.length).find(splitsAlong) ?? 0;
  }
  const shape = full.shape.toSpliced(dim, 1);
  const origins = full.origins.toSpliced(dim, 1).map((origin) => (origin === stackDim ? -1 : origin));
  const parts = slices(full.shape, dim).map((slice) => {
    const picked = slice.map((at) => full.rows![at]);
    return moveLazily(stack, { dims: full.dims, shape, origins, rows: picked, keepsAll: false }, linked);
  });
  return new LazyNode(parts, dim, movedNames(stack.names, full)[dim]);
}

/** An entry with a lazy stack's batch dims, as one new entry for each member. */
export function splitByMember(entry: Entry, { batchSize, stackDim, members }: LazyNode): Entry[] {
  return members.map((_, i) => moveEntry(entry, selectMove(batchSize.slice(0, stackDim + 1), stackDim, i)));
}

/** The level itself if it has the batch size already. */
export function broadcastNode(node: DictNode, batchSize: Shape): DictNode {
  return sameShape(node.batchSize, batchSize) ? node : moveNode(node, expandMove(node.batchSize, batchSize));
}
