import { emptyRow, show } from '@tensorweave/circuit-core/internal';
import { RandomStream } from '@tensorweave/host';
import { isNumeric } from '../../columns/number-model.js';
import type { Notice } from '../../notices.js';
import type { Joint } from '../../queries/joint.js';
import { rangeRule } from '../../relations/rules.js';

const ROWS = 500;
const LEAST_SHARE_TOLD = 0.06;

/** The trees do not see what a formula gives, so it can leave the data's range, as the last of many shares of 100 does. */
export function noticesOfRanges({ relations, structure }: Joint): Notice[] {
  const { links, columns, order, variables, variablesOf, linked } = relations;
  if (linked.length === 0) return [];
  const [codes, stream] = [structure.complete(emptyRow(variables.length), ROWS, 0), new RandomStream(0)];
  const rows = Array.from({ length: ROWS }, (_, i) => {
    const row = new Float64Array(columns.length);
    for (const column of order) {
      const own = variablesOf[column].map((variable) => codes[i * variables.length + variable]);
      row[column] = links[column].draw(row, own, stream);
    }
    return row;
  });
  return linked.flatMap((column): Notice[] => {
    const model = columns[column];
    if (!isNumeric(model)) return [];
    const rule = rangeRule(column, model);
    const share = rows.filter((row) => !rule.holds(row)).length / ROWS;
    if (share < LEAST_SHARE_TOLD) return [];
    const message =
      `The formula for column ${show(model.name)} leaves its range in about ${Math.round(100 * share)}% of the model's rows, ` +
      'which biases its probabilities and the samples. Turn off the option "relations" if those matter more than the formula.';
    return [{ kind: 'type', column: model.name, message }];
  });
}
