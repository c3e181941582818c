// From a tensor's values, already transposed into a matrix, to weights or a table, in place.
// `lift` is log₂ of the largest sum that a unit may have: 0 for weights, PEAK for a table.
import { exp2Above, F32x4, F64, type I32, I32x4, loop } from '@tensorweave/kernels';
import { ERROR, SCALE, WEIGHT_FLOOR } from '../format.js';
import type { Operation } from '../instruction.js';
import { type MatrixShape, matrixOperation, type Sizes } from './matrix.js';
import { exponentOf, greatest, powerOfTwo } from './rows.js';

/** Fills the rows of sums and maxima, and gives their addresses. */
function summarise(shape: MatrixShape, matrix: I32): [sums: I32, maxima: I32] {
  const [sums, maxima] = [matrix.add(shape.sums), matrix.add(shape.maxima)];
  shape.eachColumn(({ store }) => [store(sums, F32x4.of(0)), store(maxima, F32x4.of(-Infinity))]);
  shape.eachCell((cell, { load, store, add }) => {
    const value = cell.load(matrix);
    add(sums, value);
    store(maxima, load(maxima).atLeast(value));
  });
  return [sums, maxima];
}

/** Values that are no weights get an infinite error, so that the log domain gets to refuse them. */
function writeHeaders(shape: MatrixShape, matrix: I32, scale: F64, lift: number, valid: I32): void {
  const error = valid.select(F64.of(WEIGHT_FLOOR * 2 ** lift), Infinity);
  loop(matrix, matrix.add(shape.maxima).add(1), shape.stride, (row) => [
    scale.store(row, SCALE),
    error.store(row, ERROR),
  ]);
}

/** The values are the weights themselves. One power of two brings every unit's sum to 1 or less. */
export function deriveAsIs(lift: number): Operation<'matrix' | Sizes> {
  return matrixOperation(`deriveAsIs ${lift}`, ['matrix'], (shape, { matrix }) => {
    const [sums] = summarise(shape, matrix);
    const largest = F32x4.of(2 ** -40)
      .bits()
      .mutable();
    // Just under 2, so that a sum that is 1 but for rounding is left alone.
    shape.eachColumn(({ load }) => largest.set(largest.max(load(sums).abs().mul(1.9999).bits())));
    const exponent = exponentOf(greatest(largest));
    const factor = F32x4.splat(powerOfTwo(exponent.mul(-1).add(lift)));
    const floor = F32x4.splat(powerOfTwo(exponent).mul(WEIGHT_FLOOR));
    const usable = I32x4.splat(exponent.lt(126).mul(-1));
    const valid = usable.mutable();
    shape.eachCell(({ load, store }) => {
      const value = load(matrix);
      valid.set(valid.and(value.ge(0)));
      store(matrix, value.keep(value.ge(floor).and(usable)).mul(factor.keep(usable)));
    }, shape.maxima.add(1));
    writeHeaders(shape, matrix, exponent.sub(lift).toF64(), lift, valid.all());
  });
}

/** The weights are the softmax of the values. */
export function deriveSoftmax(lift: number): Operation<'matrix' | Sizes> {
  return matrixOperation(`deriveSoftmax ${lift}`, ['matrix'], (shape, { matrix }) => {
    const [sums, maxima] = summarise(shape, matrix);
    const valid = I32x4.of(-1).mutable();
    shape.eachColumn(({ load, store }, real) => {
      const numbers = load(sums).eq(load(sums)).and(load(maxima).abs().lt(Infinity));
      valid.set(valid.and(numbers.or(real.not())));
      store(sums, F32x4.of(0));
    });
    shape.eachCell((cell, { load, add }) => {
      const power = exp2Above(cell.load(matrix).sub(load(maxima)).mul(Math.LOG2E), Math.log2(WEIGHT_FLOOR));
      cell.store(matrix, power);
      add(sums, power);
    });
    // The largest power is 1, so a unit's factor is also its maximum.
    shape.eachColumn(({ load, store }, real) => {
      store(
        maxima,
        F32x4.of(2 ** lift)
          .div(load(sums).atLeast(1))
          .keep(real),
      );
      store(sums, F32x4.of(2 ** lift).keep(real));
    });
    shape.eachCell((cell, { load }) => {
      const weight = cell.load(matrix).mul(load(maxima));
      cell.store(matrix, weight.keep(weight.ge(WEIGHT_FLOOR * 2 ** lift)));
    });
    writeHeaders(shape, matrix, F64.of(-lift), lift, valid.all());
  });
}
