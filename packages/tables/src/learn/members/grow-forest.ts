import { RandomStream, type Seed } from '@tensorweave/host';
import { isNumeric } from '../../columns/number-model.js';
import type { ForestSpec } from '../../estimators/density-forest.js';
import type { ColumnSet } from '../../relations/link.js';
import type { ValueRows } from '../../relations/relations.js';
import { Components, packComponents } from '../../structures/components.js';
import { Gaussian, Point } from '../../structures/gaussian.js';
import type { Pause } from '../pause.js';
import { firstRows } from '../row-sample.js';
import { ColumnGroups } from './column-groups.js';
import type { Grower } from './grower.js';
import { factorOf, Moments, pooledCovariance, standardGaussian } from './moments.js';
import { TreeBuilder, type Split } from './tree-builder.js';

const TREES_PER_HALF = 8;
const LEAST_LEAF_ROWS = 25;
/** Numbers in all the leaves, and multiplications to fit those of one tree. */
const BUDGET = { size: 750_000, work: 2e7 };
export const MOST_FOREST_NUMBERS = 128;
/** A split is the best of some random ones, for some random columns, on some of the node's rows. */
const SEARCH = { splits: 16, targets: 8, rows: 200 };
const ADDED_ROWS = { tables: 1, covariance: 5 };
const RIDGE = 1e-6;

/** Grows extremely randomised trees, whose splits predict the `target` or else random columns. */
export class ForestGrower implements Grower {
  private readonly builder: TreeBuilder;
  private readonly stream: RandomStream;
  private readonly leaves: Float32Array[] = [];
  /** The covariance within leaves, which stands in where a leaf has too few rows. */
  private pooled?: Float64Array;

  constructor(
    private readonly set: ColumnSet,
    seed: Seed,
    private readonly pause: Pause,
    readonly target?: number,
  ) {
    this.builder = new TreeBuilder(set);
    this.stream = new RandomStream(seed);
  }

  firstHalf(train: ValueRows): Promise<ForestSpec> {
    return this.whole(train);
  }

  async whole(all: ValueRows): Promise<ForestSpec> {
    const { set, builder } = this;
    const size = set.columns.filter(isNumeric).length;
    const rows = firstRows(all, Math.ceil(BUDGET.work / (size ** 2 / 2 + set.columns.length)));
    const groups = new ColumnGroups(set, set.columns, rows);
    const count = rows.codes.rows;
    const standard = new Float64Array(count * size);
    for (let row = 0; row < count; row++) standard.set(groups.pointOf(row).values, row * size);
    const stride = Components.strideOf(
      size,
      groups.priors.map(({ length }) => length),
    );
    // A leaf has about half as many rows again as the least.
    const least = Math.max(LEAST_LEAF_ROWS, (2 * TREES_PER_HALF * count * stride) / BUDGET.size / 1.5);
    for (let tree = 0; tree < TREES_PER_HALF; tree++) {
      await this.pause();
      const members: Int32Array[] = [];
      const listed = this.stream.shuffle(new Int32Array(count).map((_, row) => row));
      const choose = (own: Int32Array): Split | undefined => this.choose(rows, groups, standard, own, least);
      builder.grow(rows.codes, listed, choose, (own) => members.push(own));
      this.leaves.push(this.fitLeaves(members, groups, standard));
    }
    const { numbers, categories } = groups;
    return { kind: 'forest', ...builder.spec(), numbers, categories, leaves: packComponents([this.leaves]) };
  }

  private choose(
    { codes: { data, columns } }: ValueRows,
    groups: ColumnGroups,
    standard: Float64Array,
    rows: Int32Array,
    least: number,
  ): Split | undefined {
    if (rows.length < 2 * least) return undefined;
    const { stream, target, builder } = this;
    const count = Math.min(rows.length, SEARCH.rows);
    const seen = new Int32Array(count).map((_, i) => rows[Math.floor((i * rows.length) / count)]);
    const anyCode = (column: number): number => data[seen[stream.integer(count)] * columns + column];
    // Apart by class, the leaves' Gaussians tell the classes apart as a discriminant does.
    const isByClass = target !== undefined && !builder.isOrdered[target];
    const isFocused = target !== undefined && !isByClass;
    const aims = isFocused ? [target] : Array.from({ length: SEARCH.targets }, () => stream.integer(columns));
    const size = groups.numbers.length;
    const offsets = aims.map((column) => {
      const [axis, code] = [groups.standardiser.columns.indexOf(column), anyCode(column)];
      const own = new Float64Array(count);
      let [sum, known] = [0, 0];
      for (let i = 0; i < count; i++) {
        const cell = data[seen[i] * columns + column];
        own[i] = axis >= 0 ? standard[seen[i] * size + axis] : cell === cell ? 2 * Number(cell === code) : NaN;
        if (own[i] !== own[i]) continue;
        sum += own[i];
        known++;
      }
      return own.map((value) => value - sum / known || 0);
    });

    let [best, highest]: [Split | undefined, number] = [undefined, -1];
    const sides = new Uint8Array(count);
    const splits = isFocused ? Math.max(SEARCH.splits, columns) : SEARCH.splits;
    for (let tried = 0, found = 0; tried < 3 * splits && found < splits; tried++) {
      const column = isByClass && tried < 3 ? target : stream.integer(columns);
      if (isFocused && column === target) continue;
      const [code, isOrdered] = [anyCode(column), builder.isOrdered[column]];
      let [firsts, known] = [0, 0];
      for (let i = 0; i < count; i++) {
        const cell = data[seen[i] * columns + column];
        firsts += sides[i] = Number(isOrdered ? cell <= code : cell === code);
        known += Number(cell === cell);
      }
      if (known < count / 2 || (Math.min(firsts, known - firsts) / known) * rows.length < least) continue;
      const split = { column, code, gapShare: firsts / known };
      if (isByClass && column === target) return split;
      found++;
      let gain = 0;
      aims.forEach((aim, a) => {
        if (aim === column) return;
        const own = offsets[a];
        let sum = 0;
        for (let i = 0; i < count; i++) sum += sides[i] * own[i];
        gain += sum * sum * (1 / firsts + 1 / (count - firsts));
      });
      if (gain > highest) [best, highest] = [split, gain];
    }
    return best;
  }

  private fitLeaves(members: readonly Int32Array[], groups: ColumnGroups, standard: Float64Array): Float32Array {
    const size = groups.numbers.length;
    const point = new Point(size);
    const centres = members.map((rows) =>
      new Float64Array(size).map((_, axis) => {
        let [sum, known] = [0, 0];
        for (const row of rows) {
          const value = standard[row * size + axis];
          if (value !== value) continue;
          sum += value;
          known++;
        }
        return sum / (known || 1);
      }),
    );
    const measure = (guide: Gaussian): Moments[] =>
      members.map((rows, leaf) => {
        const moments = new Moments(size);
        for (const row of rows) {
          for (let axis = 0; axis < size; axis++)
            point.values[axis] = standard[row * size + axis] - centres[leaf][axis];
          point.findGaps();
          moments.add(point, 1, guide);
        }
        return moments;
      });
    const guideOf = (covariance?: Float64Array): Gaussian =>
      covariance ? new Gaussian(new Float64Array(size), factorOf(covariance, size, RIDGE)) : standardGaussian(size);
    // Gaps need some steps of EM, which later trees carry on.
    for (let step = 0; !this.leaves.length && standard.includes(NaN) && step < 4; step++) {
      this.pooled = pooledCovariance(measure(guideOf(this.pooled)));
    }
    const moments = measure(guideOf(this.pooled));
    const pooled = (this.pooled = pooledCovariance(moments));
    return packComponents(
      members.map((rows, leaf) => [
        [rows.length],
        moments[leaf].mean().map((offset, axis) => centres[leaf][axis] + offset),
        moments[leaf].factor(pooled, ADDED_ROWS.covariance, RIDGE),
        groups.tablesOf(rows).probabilities(ADDED_ROWS.tables),
      ]),
    );
  }
}
