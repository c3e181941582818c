import { Table, type TableModel } from '@tensorweave/tables';
import { screen } from '@tensorweave/tables/report';
import { csvFile, freeName, stemOf, textColumn } from './downloads.js';
import { slices, type OnProgress } from './slices.js';
import { placeName, placeOf, type Source } from './source.js';

/** One or two ordinary rows in a hundred score higher. */
export const ODD_SCORE = 0.99;
/** So many rows are listed even if they score less. */
const LEAST_ROWS = 5;
/** Reasons cost more than scores, so at first only this share of the rows gets one. */
const LIKELY_SHARE = 0.05;

export interface OddRow {
  readonly row: number;
  readonly score: number;
  readonly reason: string;
}

/** The oddest first. */
export async function findOddRows(model: TableModel, { table }: Source, onProgress: OnProgress): Promise<OddRow[]> {
  const found: OddRow[] = [];
  let start = 0;
  for await (const rows of slices(table, onProgress)) {
    const likely = screen(model, rows, { top: LEAST_ROWS + Math.ceil(LIKELY_SHARE * rows.numRows) });
    const all = likely[likely.length - 1].score > ODD_SCORE ? screen(model, rows, { top: rows.numRows }) : likely;
    found.push(...all.map(({ row, score, reason }) => ({ row: start + row, score, reason })));
    start += rows.numRows;
  }
  return found.sort((a, b) => b.score - a.score).filter(({ score }, rank) => score > ODD_SCORE || rank < LEAST_ROWS);
}

/** For each row its score, its reason, and the column that the reason names first. */
export function judge(model: TableModel, rows: Table): (OddRow & { column?: string })[] {
  return screen(model, rows, { top: rows.numRows })
    .sort((a, b) => a.row - b.row)
    .map(({ row, score, reason, anomaly, outlier }) => {
      const [{ fields }] = model[anomaly >= outlier ? 'anomaly' : 'outliers'](rows.take([row]), { fields: 1 });
      return { row, score, reason, column: fields[0]?.column };
    });
}

export function oddRowsFile(odd: readonly OddRow[], source: Source): File {
  const mark = source.table.origin?.decimal ?? '.';
  const findings = new Table([
    [freeName(placeName(source), source), odd.map(({ row }) => placeOf(source, row))],
    [freeName('Oddness', source), textColumn(odd.map(({ score }) => score.toFixed(6).replace('.', mark)))],
    [freeName('Reason', source), textColumn(odd.map(({ reason }) => reason))],
  ]);
  const rows = source.spelled.take(odd.map(({ row }) => row));
  return csvFile(findings.withColumns(rows.entries()), `${stemOf(source.name)}-odd-rows`, source);
}
