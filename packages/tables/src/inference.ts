// Loads a TableModel file and answers for plain records. It imports no tfjs, and nothing that only fitting needs.
export { Table, type Cell } from '@tensorweave/host';
export { CircuitError } from '@tensorweave/circuit-core/internal/inference';
export type { ColumnKind, SpellingOptions } from './columns/column-model.js';
export type { ColumnSummary } from './columns/column-summary.js';
export type { TableRows } from './input.js';
export type { LearnedTree, Training } from './model-file.js';
export type { Notice, ReadingOptions } from './notices.js';
export type { Anomaly, SurprisingField } from './queries/anomaly.js';
export type { Bounds, Conditions } from './queries/conditions.js';
export type { DistantField, Outlier } from './queries/outliers.js';
export type { Prediction, Reason } from './queries/predict.js';
export type { Relation } from './relations/link.js';
export type { Answer, CategoryAnswer, NumberAnswer } from './queries/query.js';
export type { IgnoredColumn } from './schema.js';
export { TableModel } from './table-model.js';
export type {
  AnomalyOptions,
  EvidenceOptions,
  ImputeOptions,
  IntervalOptions,
  LoadOptions,
  PredictOptions,
  QueryOptions,
  SampleOptions,
  SurpriseOptions,
} from './query-options.js';
export { treeToDot } from './tree-dot.js';
