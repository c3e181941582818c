// TableModel with `fit`, without tfjs.
export * from './inference.js';
export { TableModel } from './table/fittable-model.js';
export type { ColumnType } from './table/learn/build-column.js';
export type { FitGroup, TableFitOptions, TableFitProgress, TrainingRows } from './table/learn/options.js';
