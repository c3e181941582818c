import type { Rows } from '@tensorweave/circuit-core/internal';
import { RandomStream, type Seed } from '@tensorweave/host';
import type { ColumnModel } from '../../columns/column-model.js';
import { Components, normaliseLogs, packComponents } from '../../structures/components.js';
import { GaussianMixture } from '../../structures/gaussian-mixture.js';
import { Point } from '../../structures/gaussian.js';
import { normalScore } from '../../structures/normal.js';
import type { GaussianSpec } from '../../structures/mixture.js';
import type { Structure } from '../../structures/structure.js';
import type { Relations, ValueRows } from '../../relations/relations.js';
import { firstRows } from '../row-sample.js';
import { mean } from '../mean.js';
import { mixtureShare } from '../mixture-share.js';
import type { Pause } from '../pause.js';
import { CategoryCounts } from './category-counts.js';
import { Moments, pooledCovariance, standardGaussian } from './moments.js';

const AXES = { least: 2, most: 64 };
const MOST_COMPONENTS = 32;
/** A small mixture learns from only so many rows for each component. */
const ROWS_PER_COMPONENT = 250;
/** Multiplications for one step of EM. */
const STEP_BUDGET = 4e7;
const STEPS_PER_SIZE = 8;
/** A row does not count towards a component in which it has a smaller share. */
const LEAST_SHARE = 0.01;
const ADDED_ROWS = { tables: 0.5, covariance: 4 };
const RIDGE = 1e-4;
const ROWS = { least: 60, most: 8000, valid: 1500 };
/** Unlike the trees, the mixture is slow and exact only to a tolerance, so it must add this many nats to a row's score. */
const LEAST_GAIN = 0.1;

export interface GaussianTask {
  readonly relations: Relations;
  /** They have not seen `valid`. */
  readonly trees: Structure;
  readonly train: ValueRows;
  readonly valid: ValueRows;
  readonly all: ValueRows;
  readonly seed: Seed;
  readonly pause: Pause;
}

/** A mixture to go with the trees, if it helps them: as it was before it saw the validation rows, and after. */
export async function fitGaussians(
  task: GaussianTask,
): Promise<{ unseen: GaussianSpec; final: GaussianSpec } | undefined> {
  const { relations, trees, seed, pause } = task;
  const covered = [...relations.variables.keys()];
  const trainer = new GaussianTrainer(relations.variables, covered, seed, pause);
  if (!trainer.isSuited || task.train.codes.rows < ROWS.least) return undefined;
  const encode = (rows: ValueRows, most: number): Rows => relations.encode(firstRows(rows, most), undefined, true);
  const valid = encode(task.valid, ROWS.valid);
  const ofTrees = trees.logProb(valid);
  const data = await trainer.search(encode(task.train, ROWS.most), valid, mean(ofTrees));
  const { share, sureGain } = mixtureShare(ofTrees, trainer.mixtureOf(data).logProb(valid));
  if (!(sureGain >= LEAST_GAIN)) return undefined;
  const unseen = { variables: relations.variables.map(({ name }) => name), share, data };
  return { unseen, final: { ...unseen, data: await trainer.refit(data, encode(task.all, ROWS.most)) } };
}

/** Fits a `GaussianMixture` by EM, doubling its components. */
class GaussianTrainer {
  private readonly blank: GaussianMixture;
  private readonly stream: RandomStream;

  constructor(
    private readonly variables: readonly ColumnModel[],
    private readonly covered: readonly number[],
    seed: Seed,
    private readonly pause: Pause,
  ) {
    this.blank = this.mixtureOf(new Float32Array(0));
    this.stream = new RandomStream(seed);
  }

  get isSuited(): boolean {
    return this.blank.axes.length >= AXES.least && this.blank.axes.length <= AXES.most;
  }

  mixtureOf(data: Float32Array): GaussianMixture {
    return new GaussianMixture(this.variables, this.covered, data);
  }

  /** The mixture that scores best on `valid`. It gives up once doubling would not soon reach the `rival` mean score. */
  async search(train: Rows, valid: Rows, rival: number): Promise<Float32Array> {
    const rows = this.read(train);
    const { size, widths } = this.blank.components;
    const tables = new CategoryCounts(this.blank.scales.map(({ classShares }) => classShares)).probabilities(1);
    const start = standardGaussian(size);
    let data = await this.improve(packComponents([[[1], start.mean, start.factor, tables]]), rows, 3);
    const scoreOf = (tried: Float32Array): number => mean(this.mixtureOf(tried).logProb(valid));
    let score = scoreOf(data);
    for (
      let count = 2;
      count <= MOST_COMPONENTS && count * train.rows * (size ** 2 / 2 + widths.length + 30) <= STEP_BUDGET;
      count *= 2
    ) {
      const larger = await this.improve(this.split(data), rows, STEPS_PER_SIZE, ROWS_PER_COMPONENT * (count + 4));
      const gain = scoreOf(larger) - score;
      if (!(gain > 0) && count > 2) break;
      [data, score] = [larger, score + gain];
      if (count >= 4 && score + 2 * gain + 1 < rival) break;
    }
    return data;
  }

  /** Some more steps, on rows that include some it has not seen. */
  refit(data: Float32Array, rows: Rows): Promise<Float32Array> {
    return this.improve(data, this.read(rows), STEPS_PER_SIZE);
  }

  /** Each row's classes, and a place on each axis that is drawn from within its bin. */
  private read({ data, rows, columns }: Rows): { classes: Float32Array; places: Float64Array } {
    const { scales, axes } = this.blank;
    const codeOf = (row: number, position: number): number => data[row * columns + this.covered[position]];
    return {
      classes: new Float32Array(rows * scales.length).map((_, i) => {
        const position = i % scales.length;
        return scales[position].classes[codeOf((i - position) / scales.length, position)] ?? NaN;
      }),
      places: new Float64Array(rows * axes.length).map((_, i) => {
        const position = axes[i % axes.length];
        const [{ below, shares }, code] = [scales[position], codeOf(Math.floor(i / axes.length), position)];
        return -normalScore(below[code] + this.stream.uniform() * shares[code]);
      }),
    };
  }

  private async improve(
    start: Float32Array,
    { classes, places }: { classes: Float32Array; places: Float64Array },
    steps: number,
    most = Infinity,
  ): Promise<Float32Array> {
    const { size, widths } = this.blank.components;
    const priors = this.blank.scales.map(({ classShares }) => classShares);
    const point = new Point(size);
    const rows = Math.min(places.length / size, most);
    let data = start;
    for (let step = 0; step < steps; step++) {
      await this.pause();
      const components = new Components(size, widths, data);
      const shares = new Float64Array(components.count);
      const logWeights = shares.map((_, k) => Math.log(components.weight(k)));
      const moments = Array.from(shares, () => new Moments(size));
      const tables = Array.from(shares, () => new CategoryCounts(priors));
      for (let row = 0; row < rows; row++) {
        const own = classes.subarray(row * widths.length, (row + 1) * widths.length);
        point.values.set(places.subarray(row * size, (row + 1) * size));
        point.findGaps();
        for (let k = 0; k < shares.length; k++) {
          shares[k] = logWeights[k] + components.logTables(k, own) + components.gaussian(k).condition(point);
        }
        normaliseLogs(shares);
        for (let k = 0; k < shares.length; k++) {
          if (shares[k] < LEAST_SHARE) continue;
          moments[k].add(point, shares[k], components.gaussian(k));
          tables[k].add(own, 0, shares[k]);
        }
      }
      const pooled = pooledCovariance(moments);
      const living = [...moments.keys()].filter((k) => moments[k].weight >= 1);
      const total = living.reduce((sum, k) => sum + moments[k].weight, 0);
      data = packComponents(
        living.map((k) => [
          [moments[k].weight / total],
          moments[k].mean(),
          moments[k].factor(pooled, ADDED_ROWS.covariance + size, RIDGE),
          tables[k].probabilities(ADDED_ROWS.tables),
        ]),
      );
    }
    return data;
  }

  /** Two of each component, moved apart along a draw from it. */
  private split(data: Float32Array): Float32Array {
    const { size, widths } = this.blank.components;
    const components = new Components(size, widths, data);
    const point = new Point(size);
    point.values.fill(NaN);
    point.findGaps();
    const doubled = new Float32Array(2 * data.length);
    for (let k = 0, { stride } = components; k < components.count; k++) {
      const gaussian = components.gaussian(k);
      gaussian.condition(point);
      const shifts = point.draw(this.stream).map((value, i) => (value - gaussian.mean[i]) / Math.sqrt(size));
      const tilts = Array.from({ length: stride }, () => 0.7 * (this.stream.uniform() - 0.5));
      [-1, 1].forEach((side, twin) => {
        const own = doubled.subarray((2 * k + twin) * stride, (2 * k + twin + 1) * stride);
        own.set(data.subarray(k * stride, (k + 1) * stride));
        own[0] /= 2;
        shifts.forEach((shift, i) => (own[1 + i] += side * shift));
        for (let i = components.tableStarts[0]; i < stride; i++) own[i] *= 1 + side * tilts[i];
      });
    }
    return doubled;
  }
}
