import type { Rows } from '@tensorweave/circuit-core/internal';
import { RandomStream, type Seed } from '@tensorweave/host';
import type { BoostedSpec } from '../../estimators/boosted-trees.js';
import { widthOf } from '../../estimators/target-sums.js';
import type { ColumnSet } from '../../relations/link.js';
import type { ValueRows } from '../../relations/relations.js';
import type { Pause } from '../pause.js';
import type { Grower } from './grower.js';
import { TargetRows } from './target-rows.js';
import { TreeBuilder, type Split } from './tree-builder.js';

const RATE = 0.08;
const DEPTH = 6;
const LEAST_LEAF_ROWS = 8;
/** Each tree sees this share of the rows, and each split this share of the columns, but at most so many. */
const SEEN = { rows: 0.7, columns: 0.4, mostColumns: 64 };
/** A leaf's step is held back as by this much more curvature. */
const DAMPING = 2;
const ROUNDS = { most: 600, patience: 40, work: 1e9 };

/** Boosts trees for one column by Newton steps. The first half stops where the validation rows say, and the second there too. */
export class BoostedGrower implements Grower {
  private readonly builder: TreeBuilder;
  private readonly stream: RandomStream;
  private readonly leaves: number[] = [];
  private readonly width: number;
  private readonly inputs: Int32Array;
  private readonly histogram: Float64Array;
  private rounds = 0;

  constructor(
    private readonly set: ColumnSet,
    seed: Seed,
    private readonly pause: Pause,
    readonly target: number,
  ) {
    this.builder = new TreeBuilder(set);
    this.stream = new RandomStream(seed);
    this.width = widthOf(set.columns[target]);
    this.inputs = Int32Array.from(set.columns.keys()).filter((column) => column !== target);
    this.histogram = new Float64Array((Math.max(...set.columns.map(({ codes }) => codes)) + 1) * (this.width + 1));
  }

  async firstHalf(train: ValueRows, valid: ValueRows): Promise<BoostedSpec> {
    const [seen, held] = [train, valid].map((rows) => new TargetRows(this.set, this.target, rows));
    const work = SEEN.rows * seen.codes.rows * this.columnsPerSplit() * DEPTH * (this.width + 1);
    const most = Math.min(ROUNDS.most, Math.ceil(ROUNDS.work / work));
    let best = { loss: Infinity, leaves: 0 };
    for (let round = 1; round <= most && round <= this.rounds + ROUNDS.patience; round++) {
      await this.pause();
      this.addTree(seen, [seen, held]);
      const { loss } = held.slopes();
      if (loss < best.loss) [best, this.rounds] = [{ loss, leaves: this.leaves.length }, round];
    }
    this.builder.keep(this.rounds, best.leaves / this.width);
    this.leaves.length = best.leaves;
    return this.spec(1);
  }

  async whole(all: ValueRows): Promise<BoostedSpec> {
    const seen = new TargetRows(this.set, this.target, all);
    for (let round = 0; round < this.rounds; round++) {
      await this.pause();
      this.addTree(seen, [seen]);
    }
    return this.spec(1 / 2);
  }

  private spec(scale: number): BoostedSpec {
    const leaves = Float32Array.from(this.leaves, (step) => scale * step);
    return { kind: 'boosted', ...this.builder.spec(), target: this.set.columns[this.target].name, leaves };
  }

  private columnsPerSplit(): number {
    return Math.min(Math.ceil(SEEN.columns * this.inputs.length + 1), this.inputs.length, SEEN.mostColumns);
  }

  private addTree(seen: TargetRows, updated: readonly TargetRows[]): void {
    const { width, leaves, stream } = this;
    const { slopes, curvatures } = seen.slopes();
    const rows = new Int32Array(seen.codes.rows).map((_, row) => row).filter(() => stream.bits() < SEEN.rows * 2 ** 32);
    const choose = (own: Int32Array, depth: number): Split | undefined =>
      depth < DEPTH && own.length >= 2 * LEAST_LEAF_ROWS ? this.choose(seen.codes, own, slopes) : undefined;
    const root = this.builder.grow(seen.codes, rows, choose, (own) => {
      for (let output = 0; output < width; output++) {
        let [slope, curvature] = [0, DAMPING];
        for (let i = 0; i < own.length; i++) {
          slope += slopes[own[i] * width + output];
          curvature += curvatures[own[i] * width + output];
        }
        leaves.push((RATE * slope) / curvature);
      }
    });
    const tree = this.builder.read(root);
    for (const { codes, sums } of updated) {
      let row = 0;
      const add = (leaf: number, share: number): void => {
        for (let output = 0; output < width; output++)
          sums[row * width + output] += share * leaves[leaf * width + output];
      };
      for (; row < codes.rows; row++) tree.reach(codes.data, row * codes.columns, 0, add);
    }
  }

  /** The split that best separates the slopes, among some of the columns. */
  private choose({ data, columns }: Rows, rows: Int32Array, slopes: Float64Array): Split | undefined {
    const { width, histogram, inputs, stream, builder } = this;
    const stride = width + 1;
    const [total, first] = [new Float64Array(stride), new Float64Array(stride)];
    let [best, highest]: [Split | undefined, number] = [undefined, 0];
    for (const column of stream.shuffle(inputs).subarray(0, this.columnsPerSplit())) {
      const { codes } = this.set.columns[column];
      histogram.fill(0, 0, (codes + 1) * stride);
      for (let i = 0; i < rows.length; i++) {
        const code = data[rows[i] * columns + column];
        const at = (code === code ? code | 0 : codes) * stride;
        histogram[at + width]++;
        for (let output = 0; output < width; output++) histogram[at + output] += slopes[rows[i] * width + output];
      }
      if (total[width] === 0) for (let i = 0; i < (codes + 1) * stride; i++) total[i % stride] += histogram[i];
      const gaps = histogram[codes * stride + width];
      first.fill(0);
      for (let code = 0; code < codes; code++) {
        if (histogram[code * stride + width] === 0) continue;
        for (let i = 0; i < stride; i++)
          first[i] = (builder.isOrdered[column] ? first[i] : 0) + histogram[code * stride + i];
        // Gaps that the training rows have take the side that suits them. Others are shared out.
        for (let withGaps = 0; withGaps <= Math.min(gaps, 1); withGaps++) {
          const count = first[width] + withGaps * gaps;
          if (Math.min(count, rows.length - count) < LEAST_LEAF_ROWS) continue;
          let gain = 0;
          for (let output = 0; output < width; output++) {
            const sum =
              first[output] + withGaps * histogram[codes * stride + output] - (total[output] * count) / rows.length;
            gain += (sum * sum) / (count * (rows.length - count));
          }
          if (gain <= highest) continue;
          highest = gain;
          best = { column, code, gapShare: gaps >= LEAST_LEAF_ROWS ? withGaps : first[width] / (rows.length - gaps) };
        }
      }
    }
    return best;
  }
}
