// Reading the entries of a lazy stack whose members differ in shape.
import { InputTypeError } from '@tensorweave/host/internal';
import { isNumeric } from '../core/entries.js';
import { ShapeError, showKey, showShape } from '../core/errors.js';
import { LazyNode } from '../core/lazy-node.js';
import type { DictNode } from '../core/node.js';
import type { Path } from '../core/paths.js';
import type { Shape } from '../core/shapes.js';
import { lendMade, lendValue, wrongKind } from '../core/walk.js';
import { checkScalar } from '../leaves/filled.js';
import type { NumericLeaf } from '../leaves/numeric.js';
import { joinNumbers, padNumbers } from './join-leaves.js';

export interface PaddingOptions {
  /** 0 by default. */
  paddingValue?: number | boolean;
  /** `'right'`, after the values, by default. */
  paddingSide?: 'left' | 'right';
}

/** What each member has under the last key of `path`, lent. A dense level is its own one member. */
export function listMembers(holder: DictNode, path: Path): unknown[] {
  const members = holder instanceof LazyNode ? holder.members : [holder];
  return members.map((member) => lendValue(member, path[path.length - 1]));
}

/** Pads a leaf at one end of each dim, up to `shape`. */
export function padTo(leaf: NumericLeaf, shape: Shape, options: PaddingOptions, path: Path): NumericLeaf {
  const { paddingValue = 0, paddingSide = 'right' } = options;
  const value = checkScalar(paddingValue, 'paddingValue');
  if (paddingSide !== 'left' && paddingSide !== 'right') throw new InputTypeError("paddingSide is 'left' or 'right'.");
  return shape.reduce((padded, size, dim) => {
    const gap = size - padded.shape[dim];
    return gap > 0 ? padNumbers(padded, dim, paddingSide === 'left' ? [gap, 0] : [0, gap], value, path) : padded;
  }, leaf);
}

/** The entry of a level, with the leaves of its members padded to one shape. The result may be a lent leaf. */
export function paddedEntry(holder: DictNode, path: Path, options: PaddingOptions): NumericLeaf {
  if (!(holder instanceof LazyNode)) {
    const entry = holder.entry(path[path.length - 1])!;
    if (isNumeric(entry)) return entry;
    throw wrongKind(path, entry, 'a tensor');
  }
  const parts = holder.members.map((member) => paddedEntry(member, path, options));
  const largest = parts.reduce<Shape>((most, { shape }) => {
    if (shape.length === most.length) return most.map((size, dim) => Math.max(size, shape[dim]));
    throw new ShapeError(`Cannot pad ${showKey(path)}: ${showShape(most)} and ${showShape(shape)} differ in rank.`);
  }, parts[0].shape);
  const padded = parts.map((part) => padTo(part, largest, options, path));
  return joinNumbers(padded, { dim: holder.stackDim, stacks: true }, path);
}

export function lendPadded(holder: DictNode, path: Path, options: PaddingOptions): unknown {
  const key = path[path.length - 1];
  if (!holder.isLazy || !isNumeric(holder.peek(key))) return lendValue(holder, key);
  const name = JSON.stringify([key, String(options.paddingValue), options.paddingSide]);
  return lendMade(holder, key, name, () => paddedEntry(holder, path, options));
}
