import type { Rows } from '@tensorweave/circuit-core/internal';
import { isNumeric } from '../../columns/number-model.js';
import { Standardiser } from '../../estimators/standardiser.js';
import { widthOf } from '../../estimators/target-sums.js';
import type { ColumnSet } from '../../relations/link.js';
import { rowOf, type ValueRows } from '../../relations/relations.js';
import { normaliseLogs } from '../../structures/components.js';
import { subset } from '../row-sample.js';

/** The rows that have the target, with the sums of the effects on it so far. */
export class TargetRows {
  readonly codes: Rows;
  /** 1 for a number, and else the number of classes. */
  readonly width: number;
  readonly sums: Float64Array;
  /** A number in standard deviations, or a code. */
  private readonly truths: Float64Array;

  constructor(set: ColumnSet, target: number, rows: ValueRows) {
    const model = set.columns[target];
    const standardiser = isNumeric(model) ? new Standardiser(set, [model.name]) : undefined;
    const all = rows.values[target].map((value, row) =>
      standardiser ? standardiser.read(rowOf(rows.values, row)).values[0] : model.codeOf(value),
    );
    const known = [...all.keys()].filter((row) => !Number.isNaN(all[row]));
    this.codes = subset(rows, known).codes;
    this.truths = Float64Array.from(known, (row) => all[row]);
    this.width = widthOf(model);
    this.sums = new Float64Array(known.length * this.width).map((_, i) =>
      standardiser ? 0 : Math.log(model.shares[i % this.width]),
    );
  }

  /** By row and output, how far the truth lies from the prediction, and the loss's curvature there. */
  slopes(): { slopes: Float64Array; curvatures: Float64Array; loss: number } {
    const { width, truths, sums } = this;
    const [slopes, curvatures] = [sums.slice(), new Float64Array(sums.length).fill(1)];
    let loss = 0;
    truths.forEach((truth, row) => {
      if (width === 1) return void (loss += (slopes[row] = truth - sums[row]) ** 2);
      const own = slopes.subarray(row * width, (row + 1) * width);
      loss += normaliseLogs(own) - sums[row * width + truth];
      for (let code = 0; code < width; code++) {
        // Every class takes its own step, and two classes' steps add up.
        curvatures[row * width + code] = (own[code] * (1 - own[code]) * width) / (width - 1);
        own[code] = Number(code === truth) - own[code];
      }
    });
    return { slopes, curvatures, loss };
  }
}
