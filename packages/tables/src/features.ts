/**
 * What a model may have, and so may need code for. `tensorweave compile` writes `false` for each `HAS.name` that its model
 * lacks, and the bundler then drops what only that reaches. So test one in the condition that leads to the code.
 */
export const HAS = {
  /** Circuits as objects, which a model file holds. A compiled model has engines in their place. */
  circuits: true,
  dates: true,
  /** So many columns of two categories that a loop of their own pays. */
  flags: true,
  /** Columns that are not their own variables: any of the next three. */
  links: true,
  formulas: true,
  lookups: true,
  calendars: true,
  /** Relations that a row can break. */
  rules: true,
  gapVariables: true,
  /** Rows that are summed over piece by piece, as links and Gaussians need. */
  terms: true,
  gaussians: true,
  forests: true,
  boosting: true,
  regression: true,
  /** Anomalies that fitting has not measured, as in version 1. */
  rawAnomalies: true,
};

export type Features = typeof HAS;
