import { learnModel } from './learn/learn-model.js';
import type { TableFitOptions, TrainingRows } from './learn/options.js';
import { TableModel as InferenceModel } from './table-model.js';

/**
 * The `TableModel` of `@tensorweave/tables/inference`, with `fit`. They are apart to keep that entry small.
 *
 * @example
 * ```ts
 * import { TableModel } from '@tensorweave/tables';
 *
 * const pets = Array.from({ length: 40 }, (_, i) => (i % 2 ? { pet: 'cat', legs: 4 } : { pet: 'hen', legs: 2 }));
 * const model = await TableModel.fit(pets, { units: 2 });
 * console.log(model.impute({ pet: null, legs: 2 })); // => { pet: 'hen', legs: 2 }
 * console.log(model.probability({ pet: 'cat' }).toFixed(1)); // => 0.5
 * console.log(model.sample({ given: { legs: 4 } })); // => [{ pet: 'cat', legs: 4 }]
 * ```
 */
export class TableModel extends InferenceModel {
  /**
   * Learns a model of the rows. It infers each column's type, finds the relations between columns, trains hidden
   * Chow-Liu trees and further members, and chooses their settings and weights on validation rows.
   * The same rows and options give the same model.
   */
  static async fit(rows: TrainingRows, options: TableFitOptions = {}): Promise<TableModel> {
    return new TableModel(await learnModel(rows, options), options);
  }
}
