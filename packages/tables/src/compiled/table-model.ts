// The entry point of a compiled table model's model.js.
import {
  type Instance,
  StoredEngine,
  type StoredTables,
  unpackData,
} from '@tensorweave/circuit-core/internal/compiled';
import { checkOptions } from '../check-options.js';
import { CategoryModel, type CategorySpec } from '../columns/category-model.js';
import { NumberModel, type NumberSpec } from '../columns/number-model.js';
import type { Members, Training } from '../model-file.js';
import type { LoadOptions } from '../query-options.js';
import { type IgnoredColumn, Schema } from '../schema.js';
import { TableModel } from '../table-model.js';

export { CircuitError } from '@tensorweave/circuit-core/internal/inference';

export interface TableData {
  readonly columns: readonly (NumberSpec | CategorySpec)[];
  readonly ignored: readonly IgnoredColumn[];
  readonly missing: readonly string[];
  readonly training: Training;
  readonly members: Omit<Members, 'critics'>;
  /** The model's trees, and then its critics. */
  readonly circuits: readonly StoredTables[];
}

export function create(content: ArrayBuffer, instance: Instance, options: { module?: unknown }): TableModel {
  checkOptions('load', options, ['module']);
  const { columns, ignored, missing, training, members, circuits } = unpackData<TableData>(content);
  const models = columns.map((spec) => ('bins' in spec ? new NumberModel(spec) : new CategoryModel(spec)));
  const engines = circuits.map((circuit) => new StoredEngine(circuit, instance));
  const schema = new Schema(models, ignored, missing);
  const model = new TableModel({ schema, training, members, engines }, options as LoadOptions);
  // An edge host allows its start far more time than a request, so the weights are derived now.
  if (options.module) model.score({});
  return model;
}
