/** A statistic or divergence has no formula for the classes in question. */
export class NoFormulaError extends Error {
  override name = 'NoFormulaError';
  readonly code = 'TW_NO_FORMULA';
}
