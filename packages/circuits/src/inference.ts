// Loads a TableModel file and answers for plain records. It imports no tfjs, and nothing that only fitting needs.
export { Table, type Cell } from '@tensorweave/host';
export { CircuitError } from './errors.js';
export type { ColumnKind } from './table/columns/column-model.js';
export type { TableRows } from './table/input.js';
export type { LearnedTree, Training } from './table/model-file.js';
export type { Notice, ReadingOptions } from './table/notices.js';
export type { Anomaly, SurprisingField } from './table/queries/anomaly.js';
export type { Answer, CategoryAnswer, NumberAnswer } from './table/queries/query.js';
export type { IgnoredColumn } from './table/schema.js';
export { TableModel } from './table/table-model.js';
export type { AnomalyOptions, ColumnSummary, LoadOptions, QueryOptions, SampleOptions } from './table/table-model.js';
export { treeToDot } from './table/tree-dot.js';
