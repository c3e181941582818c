/** A statistic or divergence has no formula for the classes in question. */
export class NoFormulaError extends Error {
  override name = 'NoFormulaError';
}
