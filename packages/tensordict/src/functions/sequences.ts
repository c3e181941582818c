// Between sequences of different lengths and padded batches.
import { checkInteger } from '@tensorweave/host/internal';
import { refuseMisspelt } from '../core/arguments.js';
import { DenseNode } from '../core/dense-node.js';
import { type Entry, isNumeric, shareEntry } from '../core/entries.js';
import { KeyError, ShapeError, showKey } from '../core/errors.js';
import { nodeOf, produce } from '../core/wrapper.js';
import { fitEntry } from '../core/fit.js';
import { LazyNode } from '../core/lazy-node.js';
import { DictNode } from '../core/node.js';
import { type NestedKey, type Path, toPath } from '../core/paths.js';
import { excludePaths } from '../core/restructure.js';
import { checkDim, range, type Shape, sizeOf } from '../core/shapes.js';
import { nestEntry } from '../core/structure.js';
import { numericLeaves, requireEntry, wrongKind } from '../core/walk.js';
import { joinNodes, sameKeys } from '../layout/join-nodes.js';
import { moveLeaf } from '../layout/move-leaves.js';
import { moveNode } from '../layout/move-nodes.js';
import { changeAxes, type Move, pickAxis, selectMove } from '../layout/moves.js';
import { padDim } from '../layout/pad.js';
import { type PaddingOptions, padTo } from '../layout/ragged.js';
import { checkScalar } from '../leaves/filled.js';
import { tensorOver } from '../leaves/memory.js';
import { type NumericLeaf, valuesOf } from '../leaves/numeric.js';
import type { LazyStackedTensorDict } from '../lazy-stack.js';
import type { TensorDict } from '../tensor-dict.js';
import type { Merged } from '../types/keys.js';
import type { TensorCollection } from '../types/schema.js';
import { itemsOf } from './stacking.js';

export interface PadSequenceOptions extends PaddingOptions {
  /** The dim of each leaf that is padded; 0 by default. */
  padDim?: number;
  /** Adds a level of boolean masks, true at real values, under this key, or under `'masks'` for `true`. */
  returnMask?: boolean | NestedKey;
}

const MASKS = 'masks';

function longest(lengths: readonly number[]): number {
  return lengths.reduce((a, b) => Math.max(a, b));
}

/** True at the real values: the batch dims, and the padded dim after them if it is not one of them. */
function maskOf(batchSize: Shape, dim: number, length: number, total: number, options: PaddingOptions): Entry {
  const shape = dim < batchSize.length ? batchSize : [...batchSize, total];
  const [inner, first] = [sizeOf(shape, dim + 1), options.paddingSide === 'left' ? total - length : 0];
  const data = new Uint8Array(sizeOf(shape)).map((_, i) => {
    const position = (Math.floor(i / inner) % total) - first;
    return Number(position >= 0 && position < length);
  });
  return tensorOver(data, shape, 'bool');
}

/** The levels padded to the longest of them, and a level of masks for each. */
function padLevels(nodes: readonly DictNode[], options: PadSequenceOptions, path: Path): [DictNode[], DictNode[]] {
  const { padDim: wanted = 0, paddingValue = 0, paddingSide } = options;
  const inBatch = wanted >= 0 && wanted < nodes[0].batchSize.length;
  const total = inBatch ? longest(nodes.map((node) => node.batchSize[wanted])) : 0;
  const whole = nodes.map((node) => {
    const gap = inBatch ? total - node.batchSize[wanted] : 0;
    const [before, after] = paddingSide === 'left' ? [gap, 0] : [0, gap];
    return padDim(node, wanted, before, after, checkScalar(paddingValue, 'paddingValue'));
  });
  const [padded, masks] = [whole.map(DenseNode.like), whole.map((node) => new DenseNode(node.batchSize, node.names))];
  for (const key of sameKeys(nodes, path)) {
    const [parts, below] = [nodes.map((node) => node.entry(key)!), [...path, key]];
    if (parts.every((part) => part instanceof DictNode)) {
      const [levels, levelMasks] = padLevels(parts, options, below);
      levels.forEach((level, i) => padded[i].add(key, level));
      levelMasks.forEach((level, i) => masks[i].add(key, level));
    } else if (parts.every(isNumeric) && parts.every((part) => part.shape.length > 0)) {
      const dim = checkDim(wanted, parts[0].shape, 0, `entry ${showKey(below)} of shape`);
      const length = longest(parts.map((part) => part.shape[dim] ?? 0));
      parts.forEach((part, i) => {
        padded[i].add(key, padTo(part, part.shape.with(dim, length), options, below));
        masks[i].add(key, maskOf(padded[i].batchSize, dim, part.shape[dim], length, options));
      });
    } else padded.forEach((level, i) => level.add(key, whole[i].entry(key)!));
  }
  return [padded, masks];
}

/**
 * Pads each leaf to the longest of its key, and stacks along a new first dim. If `padDim` is a batch dim, the batch is
 * padded too. Scalars are just stacked. The result is the caller's.
 *
 * @example
 * ```ts
 * import { padSequence, selectBackend, TensorDict } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * using padded = padSequence([new TensorDict({ tokens: [5] }), new TensorDict({ tokens: [7, 1] })]);
 * console.log(padded.toJSON()); // => { tokens: [[5, 0], [7, 1]] }
 * ```
 */
export function padSequence<S>(
  tensordicts: Iterable<TensorCollection<S>>,
  options?: PadSequenceOptions & { returnMask?: false },
): TensorDict<S>;
export function padSequence<S>(
  tensordicts: Iterable<TensorCollection<S>>,
  options: PadSequenceOptions & { returnMask: true },
): TensorDict<Merged<S, { masks: S }>>;
export function padSequence(tensordicts: Iterable<TensorCollection>, options: PadSequenceOptions): TensorDict;
export function padSequence(tensordicts: Iterable<TensorCollection>, options: PadSequenceOptions = {}): TensorDict {
  refuseMisspelt(options, ['padDim', 'paddingValue', 'paddingSide', 'returnMask']);
  const { returnMask = false } = options;
  const nodes = itemsOf(tensordicts, 'padSequence').map(nodeOf);
  return produce(() => {
    const [padded, masks] = padLevels(nodes, options, []);
    const result = joinNodes(padded, { dim: 0, stacks: true }) as DenseNode;
    if (returnMask === false) return result;
    const path = toPath(returnMask === true ? MASKS : returnMask);
    if (result.peek(path[0])) throw new KeyError(`${showKey([path[0]])} is taken. Give returnMask another key.`);
    result.kind = undefined;
    return result.add(path[0], nestEntry(joinNodes(masks, { dim: 0, stacks: true }), path.slice(1), result));
  });
}

/** Keeps the positions along `dim` of a shape at which a mask, as `padSequence` makes it, is true. */
function unpadMove(shape: Shape, dim: number, mask: NumericLeaf, path: Path): Move {
  const at = Math.min(dim, mask.shape.length - 1);
  if (mask.shape[at] !== shape[dim]) throw new ShapeError(`The mask of ${showKey(path)} does not fit its dim ${dim}.`);
  const [{ data }, inner] = [valuesOf(mask, path), sizeOf(mask.shape, at + 1)];
  const kept = range(shape[dim]).filter((position) => data[position * inner]);
  const axis = pickAxis(shape, dim, kept.length, (i) => kept[i]);
  return changeAxes(shape, (other) => (other === dim ? axis : undefined));
}

/** One padded sample, cut by its masks. A padded batch dim is dropped from the batch, with those after it. */
function unpadLevel(node: DictNode, masks: Entry | undefined, wanted: number, path: Path): DenseNode {
  const rank = wanted < 0 ? node.batchSize.length : Math.min(wanted, node.batchSize.length);
  const result = new DenseNode(node.batchSize.slice(0, rank), node.names.slice(0, rank));
  const anyMask = masks instanceof DictNode && rank < node.batchSize.length ? numericLeaves(masks)[0]?.leaf : undefined;
  for (const key of node.keys()) {
    const [entry, below] = [node.entry(key)!, [...path, key]];
    const mask = masks instanceof DictNode ? masks.entry(key) : undefined;
    if (entry instanceof DictNode) result.add(key, unpadLevel(entry, mask, wanted, below));
    else if (isNumeric(entry) && isNumeric(mask)) {
      const dim = checkDim(wanted, entry.shape, 0, `entry ${showKey(below)} of shape`);
      result.add(key, moveLeaf(entry, unpadMove(entry.shape, dim, mask, below)));
    } else {
      const cut = anyMask ? moveLeaf(entry, unpadMove(node.batchSize, wanted, anyMask, below)) : shareEntry(entry);
      result.add(key, fitEntry(cut, result, path, key));
    }
  }
  return result;
}

/** Undoes `padSequence(..., {returnMask})`: a lazy stack of the sequences at their own lengths, without the masks. */
export function unpadSequence(
  padded: TensorCollection,
  { maskKey = MASKS, padDim: wanted = 0 }: { maskKey?: NestedKey; padDim?: number } = {},
): LazyStackedTensorDict {
  const [node, path] = [nodeOf(padded), toPath(maskKey)];
  const { batchSize, names } = node;
  const masks = requireEntry(node, path);
  if (!(masks instanceof DictNode)) throw wrongKind(path, masks, 'a tensordict of masks');
  checkInteger('The number of sequences', batchSize[checkDim(0, batchSize)], 1);
  return produce(() => {
    const values = excludePaths(node, [path]);
    const members = range(batchSize[0]).map((i) => {
      const row = selectMove(batchSize, 0, i);
      return unpadLevel(moveNode(values, row), moveNode(masks, row), wanted, []);
    });
    return new LazyNode(members, 0, names[0]);
  });
}
