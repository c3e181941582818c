import type { Cell, TableModel } from '@tensorweave/tables';
import type { Source } from './source.js';

const EXAMPLES = 1000;

export type Spell = (column: string, cell: Cell) => string;

/** Writes the model's answers as the file writes its own cells. */
export function spellerFor(model: TableModel, source?: Source): Spell {
  const spellers = new Map<string, (cell: Cell) => string>();
  return (column, cell) => {
    if (!spellers.has(column)) {
      const cells = source?.spelled.has(column) ? (source.spelled.column(column).values as string[]) : undefined;
      const like = cells?.filter(Boolean).slice(0, EXAMPLES);
      spellers.set(column, model.speller(column, { like, decimal: source?.table.origin?.decimal }));
    }
    return spellers.get(column)!(cell);
  };
}
