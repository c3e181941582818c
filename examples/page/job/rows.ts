// The rows that are in view, with their fills. Only those are computed, so a long table shows at once.
import type { TableModel } from '@tensorweave/tables';
import { likely } from '../wording.js';
import { judge, ODD_SCORE } from './odd-rows.js';
import { placeOf, textOf, type Source } from './source.js';
import type { Spell } from './spelling.js';

export interface ShownCell {
  readonly column: string;
  readonly text: string;
  readonly mark?: 'filled' | 'odd';
  /** How sure a fill is. */
  readonly detail?: string;
}

export interface ShownRow {
  readonly place: number;
  readonly cells: readonly ShownCell[];
  readonly score?: number;
  /** Why the row is odd, if it is. */
  readonly reason?: string;
}

export function showRows(model: TableModel, source: Source, spell: Spell, positions: readonly number[]): ShownRow[] {
  if (positions.length === 0) return [];
  const rows = source.table.take(positions);
  const [fills, { low, high }] = [model.imputations(rows), model.intervals(rows)];
  const detailOf = (row: number, name: string): string => {
    if (low.cell(row, name) !== null)
      return `${spell(name, low.cell(row, name))} to ${spell(name, high.cell(row, name))}`;
    const [{ probabilities }] = model.predict(rows.take([row]), { target: name });
    return probabilities ? likely(probabilities[String(fills.cell(row, name))]) : '';
  };
  return judge(model, rows).map(({ row, score, reason, column: oddest }) => {
    const isOdd = score > ODD_SCORE;
    const cells = rows.names.map((column): ShownCell => {
      const fill = fills.has(column) ? fills.cell(row, column) : null;
      if (fill !== null) return { column, text: spell(column, fill), mark: 'filled', detail: detailOf(row, column) };
      const mark = isOdd && column === oddest ? 'odd' : undefined;
      return { column, text: textOf(source, positions[row], column), mark };
    });
    return { place: placeOf(source, positions[row]), cells, score, reason: isOdd ? reason : undefined };
  });
}
