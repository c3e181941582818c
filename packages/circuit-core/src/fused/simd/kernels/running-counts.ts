// Stepwise EM on matrices of running counts, with the units in the lanes. `learning/running-counts.ts` has the formulas.
import { F32x4, I32, loop } from '@tensorweave/kernels';
import type { Column } from '../width.js';
import { setting } from './learn.js';
import { matrixOperation, type MatrixShape } from './matrix.js';
import { withoutPadding } from './rows.js';

/** Counts that fade stop here, far from the subnormals. */
export const LEAST_COUNT = 2 ** -80;

/** A matrix comes with these lists of a float for each of its rows, end to end, and then with its scatter. */
export const LISTS = ['positions', 'totals', 'prior', 'own', 'borrowed', 'decays'] as const;
export type List = (typeof LISTS)[number];

const listAt = ({ height }: MatrixShape, lists: I32, name: List): I32 => lists.add(height.mul(4 * LISTS.indexOf(name)));

/** Visits the rows by their offset in a matrix, and by their offset in a list. */
function eachEntry(shape: MatrixShape, order: 'down' | 'up', body: (row: I32, entry: I32) => void): void {
  loop(0, shape.height, 1, (i) => {
    const at = order === 'down' ? i : shape.height.sub(i).sub(1);
    body(at.mul(shape.stride), at.mul(4));
  });
}

export const absorb = /* @__PURE__ */ matrixOperation('absorb', ['counts', 'sums', 'settings'], (shape, at) => {
  const [kept, added] = [setting(at.settings, 'kept'), setting(at.settings, 'added')];
  shape.eachCell([at.counts, at.sums], (column, counts, sums) => {
    const next = column.load(sums).mulAdd(added, column.load(counts).mul(kept));
    column.store(counts, withoutPadding(column, next.atLeast(LEAST_COUNT)));
  });
});

/** Finds each row's total, and the scatter of the positions about each unit's mean. */
export const describeCounts = /* @__PURE__ */ matrixOperation('describeCounts', ['counts', 'lists'], (shape, at) => {
  const [positions, totals] = [listAt(shape, at.lists, 'positions'), listAt(shape, at.lists, 'totals')];
  const addLanes = (vector: F32x4, to: I32): void =>
    vector
      .reduce((a, b) => a.add(b))
      .lane(0)
      .store(to);
  eachEntry(shape, 'down', (row, entry) => {
    const total = F32x4.of(0).mutable();
    shape.eachColumn(({ load }) => total.set(total.add(load(at.counts.add(row)))));
    addLanes(total, totals.add(entry));
  });
  const scatter = F32x4.of(0).mutable();
  shape.eachColumn(({ load }) => {
    const eachCount = (body: (count: F32x4, position: F32x4) => void): void =>
      eachEntry(shape, 'down', (row, entry) => body(load(at.counts.add(row)), F32x4.loadSplat(positions.add(entry))));
    const [mass, moment, squares] = [LEAST_COUNT, 0, 0].map((start) => F32x4.of(start).mutable());
    eachCount((count, position) => [mass.set(mass.add(count)), moment.set(count.mulAdd(position, moment))]);
    const mean = moment.div(mass);
    eachCount((count, position) => squares.set(count.mulAdd(position.sub(mean).mul(position.sub(mean)), squares)));
    scatter.set(scatter.add(squares));
  });
  addLanes(scatter, at.lists.add(shape.height.mul(4 * LISTS.length)));
});

/** Puts in `matrix` what `weigh` gives for each row of a column, over its sum. It goes from the last row up. */
function writeShares(shape: MatrixShape, column: Column, matrix: I32, weigh: (row: I32, entry: I32) => F32x4): void {
  const total = F32x4.of(0).mutable();
  eachEntry(shape, 'up', (row, entry) => {
    const weight = weigh(row, entry);
    column.store(matrix.add(row), weight);
    total.set(total.add(weight));
  });
  const factor = withoutPadding(column, F32x4.of(1).div(total));
  loop(matrix, matrix.add(shape.sums), shape.stride, (row) => column.store(row, column.load(row).mul(factor)));
}

const ESTIMATE = ['counts', 'lists', 'matrix'] as const;

export const estimate = /* @__PURE__ */ matrixOperation('estimate', ESTIMATE, (shape, { counts, lists, matrix }) => {
  const prior = listAt(shape, lists, 'prior');
  shape.eachColumn((column) =>
    writeShares(shape, column, matrix, (row, entry) =>
      column.load(counts.add(row)).add(F32x4.loadSplat(prior.add(entry))),
    ),
  );
});

export const estimateBlurred = /* @__PURE__ */ matrixOperation(
  'estimateBlurred',
  ESTIMATE,
  (shape, { counts, lists, matrix }) => {
    const [prior, own, borrowed, decay] = (['prior', 'own', 'borrowed', 'decays'] as const).map((name) => {
      const list = listAt(shape, lists, name);
      return (entry: I32): F32x4 => F32x4.loadSplat(list.add(entry));
    });
    shape.eachColumn((column) => {
      const [before, after, toAfter] = [0, 0, 0].map((start) => F32x4.of(start).mutable());
      eachEntry(shape, 'down', (row, entry) => {
        before.set(before.mulAdd(decay(entry), column.load(counts.add(row))));
        column.store(matrix.add(row), before);
      });
      writeShares(shape, column, matrix, (row, entry) => {
        const [count, blurred] = [column.load(counts.add(row)), after.mulAdd(toAfter, column.load(matrix.add(row)))];
        after.set(after.mulAdd(toAfter, count));
        toAfter.set(decay(entry));
        return blurred.mulAdd(borrowed(entry), count.mulAdd(own(entry), prior(entry)));
      });
    });
  },
);
