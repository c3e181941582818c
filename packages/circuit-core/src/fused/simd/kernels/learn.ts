// From the sums that a backward pass leaves to new parameters. `matrix` holds the weights that the pass used.
import { F32x4, I32, loop, zeroBytes } from '@tensorweave/kernels';
import { GRADIENT_UNIT } from '../format.js';
import { variants } from '../instruction.js';
import { matrixOperation, type MatrixShape } from './matrix.js';
import { flushSigned, powerOfTwo, scaleOf, withoutPadding } from './rows.js';
import { adamMoments, adamValue, emShares, emValue, logOfWeight, softmaxGradient } from './unit-formulas.js';

/** The words of the block that `settings` points to. `shards` is an integer; the others are floats. */
export const SETTINGS = [
  'shards',
  'missingWeight',
  'pseudocount',
  'stepSize',
  'beta1',
  'beta2',
  'epsilon',
  'kept',
  'added',
] as const;
type Setting = (typeof SETTINGS)[number];

export const setting = (settings: I32, name: Setting): F32x4 => F32x4.loadSplat(settings, 4 * SETTINGS.indexOf(name));

/** What turns a stored weight into the true one. */
const trueFactor = (matrix: I32, sign = 1): F32x4 => F32x4.splat(powerOfTwo(scaleOf(matrix).toI32().mul(sign)));

/** Fills the row of sums of `sums` with each unit's total, and gives its address. */
function totalsOf(shape: MatrixShape, sums: I32): I32 {
  const totals = sums.add(shape.sums);
  shape.total(sums, [{ row: totals, start: 0 }], ({ load }, row, [total]) => [total.add(load(row))]);
  return totals;
}

export const clear = /* @__PURE__ */ matrixOperation('clear', ['sums'], (shape, { sums }) =>
  zeroBytes(sums, shape.maxima),
);

const COLLECT = ['matrix', 'sums', 'shardBytes', 'settings'] as const;

/**
 * Gathers every shard's sums into the first's, as ∂/∂ log weight (counts) or ∂/∂ weight (derivatives).
 * A missing value reads the sum of a table's rows, so what it left in the row of sums goes to each of them.
 */
export const collect = /* @__PURE__ */ variants(['counts', 'derivatives'], (quantity) =>
  matrixOperation(`collect ${quantity}`, COLLECT, (shape, { matrix, sums, shardBytes, settings }) => {
    loop(1, I32.load(settings, 4 * SETTINGS.indexOf('shards')), 1, (shard) => {
      const other = sums.add(shard.mul(shardBytes));
      shape.eachCell([sums, other], ({ load, add }, to, from) => add(to, load(from)), shape.maxima);
      zeroBytes(other, shape.maxima);
    });
    const [missing, perWeight] = [sums.add(shape.sums), trueFactor(matrix, -1)];
    shape.eachColumn(({ load, store }) => store(missing, load(missing).mul(setting(settings, 'missingWeight'))));
    shape.eachCell([sums, matrix], ({ load, store }, row, weights) => {
      const sum = flushSigned(load(row).add(load(missing)));
      if (quantity === 'derivatives') store(row, sum.mul(1 / GRADIENT_UNIT).mul(perWeight));
      else store(row, flushSigned(sum.mul(load(weights)), 2 ** -22).mul(1 / GRADIENT_UNIT));
    });
  }),
);

/** Turns counts into the gradient of the softmax's argument: count − weight · total. */
export const throughSoftmax = /* @__PURE__ */ matrixOperation(
  'throughSoftmax',
  ['matrix', 'sums'],
  (shape, { matrix, sums }) => {
    const [totals, factor] = [totalsOf(shape, sums), trueFactor(matrix)];
    shape.eachColumn(({ load, store }) => store(totals, flushSigned(load(totals)).mul(factor)));
    shape.eachCell([sums, matrix], ({ load, store }, row, weights) =>
      store(row, softmaxGradient(load(row), load(weights), load(totals))),
    );
  },
);

/** Moves the weights toward the normalised counts, and leaves their true values in `matrix`. */
export const maximise = /* @__PURE__ */ matrixOperation(
  'maximise',
  ['matrix', 'sums', 'settings'],
  (shape, { matrix, sums, settings }) => {
    const [pseudocount, stepSize] = [setting(settings, 'pseudocount'), setting(settings, 'stepSize')];
    const [ofCount, ofOld, factor] = [totalsOf(shape, sums), matrix.add(shape.sums), trueFactor(matrix)];
    shape.eachColumn((column) => {
      const total = withoutPadding(column, pseudocount.mulAdd(F32x4.splat(shape.height.toF32()), column.load(ofCount)));
      const shares = emShares(total, stepSize);
      column.store(ofCount, shares.ofCount);
      column.store(ofOld, shares.ofOld.mul(factor));
    });
    shape.eachCell([matrix, sums], ({ load, store }, row, counts) =>
      store(row, emValue(load(row), load(counts).add(pseudocount), { ofCount: load(ofCount), ofOld: load(ofOld) })),
    );
  },
);

/** Logits whose softmax gives the probabilities in `matrix`. */
export const takeLogs = /* @__PURE__ */ matrixOperation('takeLogs', ['matrix'], (shape, { matrix }) =>
  shape.eachCell([matrix], ({ load, store }, row) => store(row, logOfWeight(load(row)))),
);

const ADAM = ['matrix', 'sums', 'means', 'squares', 'settings'] as const;

/** One step of Adam on the tensor's values in `matrix`. */
export const adam = /* @__PURE__ */ matrixOperation('adam', ADAM, (shape, at) => {
  const [stepSize, beta1, beta2, epsilon] = (['stepSize', 'beta1', 'beta2', 'epsilon'] as const).map((name) =>
    setting(at.settings, name),
  );
  // Two short loops overlap their iterations better than a long one, and the first fetches from memory faster.
  shape.eachCell([at.sums, at.means, at.squares], ({ load, store }, gradients, means, squares) => {
    const { mean, square } = adamMoments({ mean: load(means), square: load(squares) }, load(gradients), beta1, beta2);
    store(means, mean);
    store(squares, square);
  });
  shape.eachCell([at.matrix, at.means, at.squares], ({ load, store }, values, means, squares) =>
    store(values, adamValue(load(values), { mean: load(means), square: load(squares) }, stepSize, epsilon)),
  );
});
