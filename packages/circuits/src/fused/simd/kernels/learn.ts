// From the sums that a backward pass leaves to new parameters. `matrix` holds the weights that the pass used.
import { F32x4, I32, log, loop, zeroBytes } from '@tensorweave/kernels';
import { GRADIENT_UNIT } from '../format.js';
import type { Operation } from '../instruction.js';
import { type MatrixShape, matrixOperation, type Sizes } from './matrix.js';
import { flush, flushSigned, powerOfTwo, scaleOf } from './rows.js';

/** The words of the block that `settings` points to. `lanes` is an integer; the others are floats. */
export const SETTINGS = ['lanes', 'missingWeight', 'pseudocount', 'stepSize', 'beta1', 'beta2', 'epsilon'] as const;
type Setting = (typeof SETTINGS)[number];

const setting = (settings: I32, name: Setting): F32x4 => F32x4.loadSplat(settings, 4 * SETTINGS.indexOf(name));

/** What turns a stored weight into the true one. */
const trueFactor = (matrix: I32, sign = 1): F32x4 => F32x4.splat(powerOfTwo(scaleOf(matrix).toI32().mul(sign)));

/** Fills the row of sums of `sums` with each unit's total, and gives its address. */
function totalsOf(shape: MatrixShape, sums: I32): I32 {
  const totals = sums.add(shape.sums);
  shape.eachColumn(({ store }) => store(totals, F32x4.of(0)));
  shape.eachCell((cell, { add }) => add(totals, cell.load(sums)));
  return totals;
}

export const clear = /* @__PURE__ */ matrixOperation('clear', ['sums'], (shape, { sums }) =>
  zeroBytes(sums, shape.maxima),
);

/**
 * Gathers every lane's sums into the first's, as ∂/∂ log weight (counts) or ∂/∂ weight (derivatives).
 * A missing value reads the sum of a table's rows, so what it left in the row of sums goes to each of them.
 */
export function collect(
  quantity: 'counts' | 'derivatives',
): Operation<'matrix' | 'sums' | 'laneBytes' | 'settings' | Sizes> {
  return matrixOperation(
    `collect ${quantity}`,
    ['matrix', 'sums', 'laneBytes', 'settings'],
    (shape, { matrix, sums, laneBytes, settings }) => {
      loop(1, I32.load(settings, 4 * SETTINGS.indexOf('lanes')), 1, (lane) => {
        const other = sums.add(lane.mul(laneBytes));
        shape.eachCell(({ load, add }) => add(sums, load(other)), shape.maxima);
        zeroBytes(other, shape.maxima);
      });
      const [missing, missingWeight] = [sums.add(shape.sums), setting(settings, 'missingWeight')];
      const perWeight = trueFactor(matrix, -1);
      shape.eachCell((cell, { load }) => {
        const sum = flushSigned(load(missing).mulAdd(missingWeight, cell.load(sums)));
        if (quantity === 'derivatives') cell.store(sums, sum.mul(1 / GRADIENT_UNIT).mul(perWeight));
        else cell.store(sums, flushSigned(sum.mul(cell.load(matrix)), 2 ** -22).mul(1 / GRADIENT_UNIT));
      });
    },
  );
}

/** Turns counts into the gradient of the softmax's argument: count − weight · total. */
export const throughSoftmax = /* @__PURE__ */ matrixOperation(
  'throughSoftmax',
  ['matrix', 'sums'],
  (shape, { matrix, sums }) => {
    const [totals, factor] = [totalsOf(shape, sums), trueFactor(matrix)];
    shape.eachColumn(({ load, store }) => store(totals, flushSigned(load(totals)).mul(factor)));
    shape.eachCell((cell, { load }) => cell.store(sums, cell.load(sums).sub(cell.load(matrix).mul(load(totals)))));
  },
);

/** Moves the weights toward the normalised counts, and leaves in `matrix` their true values, or the logs of those. */
export function maximise(inLogs: boolean): Operation<'matrix' | 'sums' | 'settings' | Sizes> {
  return matrixOperation(`maximise ${inLogs}`, ['matrix', 'sums', 'settings'], (shape, { matrix, sums, settings }) => {
    const [pseudocount, stepSize] = [setting(settings, 'pseudocount'), setting(settings, 'stepSize')];
    const [ofCount, ofOld, factor] = [totalsOf(shape, sums), matrix.add(shape.sums), trueFactor(matrix)];
    shape.eachColumn(({ load, store }, real) => {
      const total = pseudocount.mulAdd(F32x4.splat(shape.height.toF32()), load(ofCount));
      const seen = total.gt(0).and(real); // a unit that no row reached keeps its weights
      store(ofCount, stepSize.div(total).keep(seen));
      store(ofOld, F32x4.of(1).sub(stepSize.keep(seen)).mul(factor));
    });
    shape.eachCell((cell, { load }) => {
      const weight = cell
        .load(sums)
        .add(pseudocount)
        .mulAdd(load(ofCount), cell.load(matrix).mul(load(ofOld)));
      cell.store(matrix, inLogs ? log(weight) : weight);
    });
  });
}

const ADAM = ['matrix', 'sums', 'means', 'squares', 'settings'] as const;

/** One step of Adam on the tensor's values in `matrix`. `stepSize` and `epsilon` come with the bias corrections. */
export const adam = /* @__PURE__ */ matrixOperation(
  'adam',
  ADAM,
  (shape, { matrix, sums, means, squares, settings }) => {
    const [stepSize, beta1, beta2, epsilon] = (['stepSize', 'beta1', 'beta2', 'epsilon'] as const).map((name) =>
      setting(settings, name),
    );
    const towards = (old: F32x4, target: F32x4, beta: F32x4): F32x4 => old.sub(target).mulAdd(beta, target);
    shape.eachCell(({ load, store }) => {
      const gradient = flushSigned(load(sums), 2 ** -50);
      const mean = flushSigned(towards(load(means), gradient, beta1), 2 ** -80);
      const square = flush(towards(load(squares), gradient.mul(gradient), beta2), 2 ** -120);
      store(means, mean);
      store(squares, square);
      store(matrix, load(matrix).sub(stepSize.mul(mean).div(square.sqrt().add(epsilon))));
    });
  },
);
