// A parameter matrix as kernels see it: the transpose of its `[units, height]` tensor, so that sums over the tensor's
// last axis run down the lanes. The sizes are operands, so one kernel serves every shape.
import { call, type I32, I32x4, loop } from '@tensorweave/kernels';
import { HEADER } from '../format.js';
import { type Operation, operation } from '../instruction.js';
import { type Column, columnAt } from './rows.js';
import { transpose } from './transpose.js';

export type Sizes = 'height' | 'units';

export class MatrixShape {
  readonly stride: I32;
  /** From the start of a matrix to its row of sums, and to its row of maxima. */
  readonly sums: I32;
  readonly maxima: I32;

  constructor(
    readonly height: I32,
    readonly units: I32,
  ) {
    this.stride = units.add(3).and(-4).mul(4).add(HEADER);
    this.sums = height.mul(this.stride);
    this.maxima = this.sums.add(this.stride);
  }

  /** `real` marks the lanes that are not padding. */
  eachColumn(body: (column: Column, real: I32x4) => void): void {
    loop(0, this.units, 4, (unit) =>
      body(columnAt(HEADER, unit.mul(4)), I32x4.lanes(0, 1, 2, 3).lt(I32x4.splat(this.units.sub(unit)))),
    );
  }

  /** Visits every vector above `end` in the order of memory: `cell` addresses it in any matrix, `column` in any row. */
  eachCell(body: (cell: Column, column: Column) => void, end: I32 = this.sums): void {
    loop(0, end, this.stride, (row) =>
      loop(HEADER, this.stride, 16, (offset) => body(columnAt(0, row.add(offset)), columnAt(0, offset))),
    );
  }
}

export function matrixOperation<const Field extends string>(
  name: string,
  fields: readonly Field[],
  write: (shape: MatrixShape, operands: Record<Field, I32>) => void,
): Operation<Field | Sizes> {
  return operation(name, [...fields, 'height', 'units'], (at) => write(new MatrixShape(at.height, at.units), at));
}

export const readTensor = /* @__PURE__ */ matrixOperation(
  'readTensor',
  ['tensor', 'matrix'],
  ({ height, units, stride }, at) =>
    call(transpose, {
      source: at.tensor,
      sourceStride: height.mul(4),
      target: at.matrix.add(HEADER),
      targetStride: stride,
      height: units,
      width: height,
    }),
);

export const writeTensor = /* @__PURE__ */ matrixOperation(
  'writeTensor',
  ['tensor', 'matrix'],
  ({ height, units, stride }, at) =>
    call(transpose, {
      source: at.matrix.add(HEADER),
      sourceStride: stride,
      target: at.tensor,
      targetStride: height.mul(4),
      height,
      width: units,
    }),
);
