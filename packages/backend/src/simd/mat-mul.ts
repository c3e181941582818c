// A batched float32 matrix product, in tiles of 4 rows by 8 columns that stay in registers.
//
// As in the elementwise loops, no code handles the edges. Rows past the end repeat the last one. A tile that runs over
// the end of its rows spills into the start of the next, so the tiles of a row are written from right to left.
import { compileFor, F32x4, I32, kernel, loop, unroll } from '@tensorweave/kernels';
import { sizeOf } from '../shapes.js';
import type { Shape } from '../shapes.js';
import type { tf } from '../tf.js';
import { loopMemory } from './memory.js';
import type { LoopMemory } from './memory.js';

const TILE_ROWS = 4;
const TILE_BYTES = 32;

/** All steps and `rowBytes` count bytes. */
const product = kernel(
  {
    a: I32,
    b: I32,
    out: I32,
    count: I32,
    rows: I32,
    inner: I32,
    rowBytes: I32,
    aRowStep: I32,
    aInnerStep: I32,
    aStep: I32,
    bStep: I32,
  },
  ({ a, b, out, count, rows, inner, rowBytes, aRowStep, aInnerStep, aStep, bStep }) => {
    const lastTile = rowBytes.sub(1).and(-TILE_BYTES);
    const innerBytes = inner.mul(aInnerStep);

    const tile = (lefts: I32[], firstRight: I32, targets: I32[]): void => {
      const sums = lefts.map(() => unroll(2, () => F32x4.of(0).mutable()));
      const right = firstRight.mutable();
      loop(0, innerBytes, aInnerStep, (offset) => {
        const halves = unroll(2, (half) => F32x4.load(right, 16 * half));
        lefts.forEach((left, row) => {
          const factor = F32x4.loadSplat(left.add(offset));
          sums[row].forEach((sum, half) => sum.set(factor.mulAdd(halves[half], sum)));
        });
        right.set(right.add(rowBytes));
      });
      sums.forEach((halves, row) => halves.forEach((sum, half) => sum.store(targets[row], 16 * half)));
    };

    loop(0, count, 1, (member) =>
      loop(0, rows, TILE_ROWS, (first) => {
        const indices = unroll(TILE_ROWS, (row) => first.add(row).min(rows.sub(1)));
        const lefts = indices.map((row) => a.add(member.mul(aStep)).add(row.mul(aRowStep)));
        const starts = indices.map((row) => out.add(member.mul(rows).add(row).mul(rowBytes)));
        loop(0, rowBytes, TILE_BYTES, (done) => {
          const column = lastTile.sub(done);
          tile(
            lefts,
            b.add(member.mul(bStep)).add(column),
            starts.map((start) => start.add(column)),
          );
        });
      }),
    );
  },
);

const compiled = new WeakMap<LoopMemory, (...args: number[]) => void>();

/**
 * `a`, or its transpose, times `b`, as a tensor of `shape` `[..., rows, columns]`. Neither may be empty, and each holds
 * one matrix for the whole batch or one for each member.
 */
export function multiplyMatrices(a: tf.Tensor, b: tf.Tensor, transposeA: boolean, shape: Shape): tf.Tensor {
  const [[rows, columns], inner] = [shape.slice(-2), b.shape[b.rank - 2]];
  const space = loopMemory();
  if (!compiled.has(space)) compiled.set(space, compileFor(space.memory, { product }).product);
  const stepOf = (x: tf.Tensor, matrixSize: number): number => (x.size === matrixSize ? 0 : 4 * matrixSize);
  const withinA = transposeA ? [4, 4 * rows] : [4 * inner, 4];
  space.begin();
  const addresses = [space.addressOf(a), space.addressOf(b), space.allocate(4 * sizeOf(shape))];
  const sizes = [sizeOf(shape.slice(0, -2)), rows, inner, 4 * columns];
  compiled.get(space)!(...addresses, ...sizes, ...withinA, stepOf(a, rows * inner), stepOf(b, inner * columns));
  return space.toTensor(addresses[2], shape, 'float32');
}
