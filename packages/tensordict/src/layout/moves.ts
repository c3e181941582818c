// Indexing, reshaping, permuting, tiling and the like all pick rows of the flattened batch. Each is planned once for a
// call, as a Move, and the same plan then serves every leaf.
import { type Names, range, replaceHead, type Shape, sizeOf } from '../core/shapes.js';
import { ONE_ROW } from '../leaves/storage.js';

export interface Move {
  /** How many leading dims are seen as one list of rows. The others stay as they are, inside each row. */
  readonly dims: number;
  /** The dims that take their place. */
  readonly shape: Shape;
  /** For each new dim, the old dim that it continues, or -1. Names and the dim of a lazy stack follow this. */
  readonly origins: readonly number[];
  /** The old row for each new one. A reshape has none. */
  readonly rows?: Int32Array;
  /** Whether the rows are all the old ones, in order. */
  readonly keepsAll: boolean;
}

/** Addresses everything. */
export const WHOLE: Move = { dims: 0, shape: [], origins: [], rows: ONE_ROW, keepsAll: true };

/** One or more new dims, and how far each of their elements lies from the first row, in batch elements. */
export interface Axis {
  shape: Shape;
  origins: readonly number[];
  /** None stands for the whole of the one old dim in `origins`. */
  offsets?: ArrayLike<number>;
}

export function wholeAxis(batchSize: Shape, dim: number): Axis {
  return { shape: [batchSize[dim]], origins: [dim] };
}

/** A new dim of `size`, whose element `i` is element `position(i)` of the old `dim`. */
export function pickAxis(batchSize: Shape, dim: number, size: number, position: (i: number) => number): Axis {
  const stride = sizeOf(batchSize, dim + 1);
  const offsets: number[] = [];
  for (let i = 0; i < size; i++) offsets.push(position(i) * stride);
  return { shape: [size], origins: [dim], offsets };
}

/** A new dim along which everything repeats. */
export function newAxis(size: number): Axis {
  return { shape: [size], origins: [-1], offsets: new Int32Array(size) };
}

export function rowsMove(batchSize: Shape, dims: number, shape: Shape, origins: Shape, rows: Int32Array): Move {
  const keepsAll = rows.length === sizeOf(batchSize, 0, dims) && rows.every((row, i) => row === i);
  return { dims, shape, origins, rows, keepsAll };
}

export function reshapeMove(dims: number, shape: Shape, origins: readonly number[]): Move {
  return { dims, shape, origins, keepsAll: true };
}

/** The move whose new dims are the axes, starting `base` batch elements in. */
export function axesMove(batchSize: Shape, allAxes: readonly Axis[], base = 0): Move {
  let [dims, count] = [batchSize.length, allAxes.length];
  // Trailing dims that stay whole make the rows longer and fewer. An empty one would hide the offsets.
  while (count > 0 && !allAxes[count - 1].offsets && allAxes[count - 1].origins[0] === dims - 1) {
    if (batchSize[dims - 1] === 0) break;
    [dims, count] = [dims - 1, count - 1];
  }
  const [shape, origins]: number[][] = [[], []];
  const unit = sizeOf(batchSize, dims);
  let rows = Int32Array.of(base / unit);
  for (const axis of allAxes.slice(0, count)) {
    const offsets = axis.offsets ?? pickAxis(batchSize, axis.origins[0], axis.shape[0], (i) => i).offsets!;
    const next = new Int32Array(rows.length * offsets.length);
    for (let i = 0, at = 0; i < rows.length; i++) {
      for (let k = 0; k < offsets.length; k++) next[at++] = rows[i] + offsets[k] / unit;
    }
    rows = next;
    shape.push(...axis.shape);
    origins.push(...axis.origins);
  }
  return rowsMove(batchSize, dims, shape, origins, rows);
}

/** Every dim whole, but for those that `change` replaces. */
export function changeAxes(batchSize: Shape, change: (dim: number) => Axis | undefined): Move {
  return axesMove(
    batchSize,
    batchSize.map((_, dim) => change(dim) ?? wholeAxis(batchSize, dim)),
  );
}

/** Picks element `position` of a dim, and drops that dim. */
export function selectMove(batchSize: Shape, dim: number, position: number): Move {
  const axes = batchSize.flatMap((_, other) => (other === dim ? [] : wholeAxis(batchSize, other)));
  return axesMove(batchSize, axes, position * sizeOf(batchSize, dim + 1));
}

export function narrowMove(batchSize: Shape, dim: number, start: number, length: number): Move {
  return changeAxes(batchSize, (at) => (at === dim ? pickAxis(batchSize, dim, length, (i) => start + i) : undefined));
}

/** The same move with its rows spelled out, over at least `dims` leading dims. */
export function deepen(move: Move, batchSize: Shape, dims: number): Move & { rows: Int32Array } {
  const added = range(Math.max(dims - move.dims, 0)).map((i) => move.dims + i);
  const split = sizeOf(batchSize, move.dims, dims);
  const rows = new Int32Array(sizeOf(move.shape) * split).map((_, i) => {
    const coarse = Math.floor(i / split);
    return (move.rows ? move.rows[coarse] : coarse) * split + (i % split);
  });
  const shape = [...move.shape, ...added.map((dim) => batchSize[dim])];
  return { dims: move.dims + added.length, shape, origins: [...move.origins, ...added], rows, keepsAll: move.keepsAll };
}

/** The shape of a leaf, or the batch size of a level, after the move. */
export function movedShape(shape: Shape, move: Move): number[] {
  return replaceHead(shape, move.dims, move.shape);
}

export function movedNames(names: Names, move: Move): Names {
  const head = move.origins.map((origin) => (origin < 0 ? null : names[origin]));
  return replaceHead(names, move.dims, head);
}
