import { LineCheck, type LineSpec } from '../../queries/line-check.js';
import type { Relations, ValueRows } from '../../relations/relations.js';
import { packComponents } from '../../structures/components.js';
import { Gaussian } from '../../structures/gaussian.js';
import { NormalScale } from '../../structures/normal-scale.js';
import { Moments, standardGaussian } from './moments.js';

const AXES = { least: 2, most: 64 };
/** With fewer rows for each axis the Gaussian fits its own rows better than new ones. */
const ROWS_PER_AXIS = 20;
/** Of a normal, the size that 99.5% of the misses stay below. */
const TAIL = { level: 0.995, size: 2.81 };

export function fitLines(relations: Relations, rows: ValueRows): LineSpec | undefined {
  const own = relations.variablesOf.flat().map((variable) => relations.variables[variable]);
  const variables = own.filter((model) => new NormalScale(model).hasAxis).map(({ name }) => name);
  const [size, codes] = [variables.length, relations.encode(rows)];
  if (size < AXES.least || size > AXES.most || codes.rows < ROWS_PER_AXIS * size) return undefined;
  const checkOf = ({ mean, factor }: Gaussian): { check: LineCheck; data: Float32Array } => {
    const data = packComponents([[[1], mean, factor]]);
    return { check: new LineCheck(relations.variables, { variables, data, spreads: variables.map(() => 1) }), data };
  };
  const prior = standardGaussian(size);
  const reader = checkOf(prior).check;
  let gaussian = prior;
  // Gaps need some steps of EM.
  for (let step = 0; step < 3; step++) {
    const moments = new Moments(size);
    for (let row = 0; row < codes.rows; row++) moments.add(reader.pointOf(codes, row), 1, gaussian);
    gaussian = new Gaussian(moments.mean(), moments.factor(prior.factor, 1, 1e-3));
  }
  const { check, data } = checkOf(gaussian);
  const misses = Array.from({ length: codes.rows }, (_, row) => check.misses(codes, row));
  const spreads = variables.map((_, axis) => {
    const sorted = Float64Array.from(misses, (each) => each[axis])
      .filter((miss) => miss > 0)
      .sort();
    return Math.max((sorted[Math.floor(TAIL.level * sorted.length)] ?? 0) / TAIL.size, 1);
  });
  return { variables, data, spreads };
}
