// How the SIMD engine holds numbers. docs/internals/engine.md derives the constants.
//
// Everything is a matrix of rows. A row is a header of two float64s, `scale` and `error`, then one float32 for each
// unit, padded with zeros to a multiple of four. Unit k stands for (value[k] ± error) · 2^scale. In a layer's output a row
// is a row of the data; in a table, a category; in a sum's weights, an input unit.

export const SCALE = 0;
export const ERROR = 8;
export const HEADER = 16;

/** A row's values are brought under 2^(PEAK + 1), so that the product of two cannot overflow. */
export const PEAK = 40;
/** Smaller values become 0, and so do smaller weights: the product of what is left is never subnormal, which is slow. */
export const VALUE_FLOOR = 2 ** -40;
export const WEIGHT_FLOOR = 2 ** -80;
/** The units of a pruned circuit drift far apart, so its products keep smaller values, at some risk of subnormals. */
export const SPARSE_FLOOR = 2 ** -60;

/** A gradient row holds ∂ log f / ∂ value times this, and 0 where that is under the floor. */
export const GRADIENT_UNIT = 2 ** 48;
export const GRADIENT_FLOOR = 2 ** -46;
/** The kernels drop flows under 2⁻⁵³, and the derivative by a factor is its flow divided by it. */
export const VANISHING = 2 ** -32;

/** An error this far below every value of its row is rounding, and is dropped. */
export const NEGLIGIBLE = 2 ** -26;
/** A result whose relative error may be larger is computed again in the log domain. */
export const TOLERANCE = 2 ** -20;

/** The rows of a Gaussian layer's parameters, and of its sums of flow · zⁿ. */
export const GaussianRow = { mean: 0, inverseStddev: 1, log2Peak: 2, log2Mass: 3, count: 4 } as const;

/** A parameter matrix ends in two more rows: each unit's sum and its maximum, which a missing value reads. */
export const SUMMARY_ROWS = 2;

export const vectorsOf = (units: number): number => (units + 3) >> 2;

/** The bytes of a row. */
export const strideOf = (units: number): number => HEADER + 16 * vectorsOf(units);
