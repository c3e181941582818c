import { checkInteger } from '@tensorweave/circuit-core/internal/inference';
import type { Cell } from '@tensorweave/host';
import { shorten } from '@tensorweave/host/internal';
import { checkOptions } from '../check-options.js';
import { toTable, type TableRows } from '../input.js';
import type { ReadingOptions } from '../notices.js';
import type { Anomaly } from '../queries/anomaly.js';
import type { Outlier } from '../queries/outliers.js';
import type { TableModel } from '../table-model.js';
import { listed } from './words.js';

export interface ScreenOptions extends ReadingOptions {
  /** How many rows to list. Default 20. */
  top?: number;
}

export interface OddRow {
  /** Its position in the table, from 0. */
  readonly row: number;
  /** The higher of the two scores, by which the rows are ranked. */
  readonly score: number;
  readonly anomaly: number;
  readonly outlier: number;
  /** One or two sentences. */
  readonly reason: string;
}

/** A score below this is that of an ordinary row. */
const ODD = 0.95;
/** After a row's oddest field, those are named whose chance is below this. */
const ALSO_SURPRISING = 0.01;

const quoted = (cell: Cell): string => (typeof cell === 'string' ? `"${cell}"` : String(cell));
const differs = (value: Cell, other: Cell): boolean => String(value) !== String(shorten(other));

function misfit({ fields }: Anomaly): string {
  const clauses = fields
    .filter(({ value, expected, probability }, i) => differs(value, expected) && (!i || probability < ALSO_SURPRISING))
    .map(({ column, value, expected }) => {
      const rather = `${typeof expected === 'number' ? 'about ' : ''}${quoted(shorten(expected))}`;
      const remark = expected === null ? 'which does not fit the row' : `where the rest of the row suggests ${rather}`;
      return `${column} is ${quoted(value)}, ${remark}`;
    });
  return clauses.length > 0 ? `${clauses.join('; ')}.` : 'Its values seldom occur together.';
}

function distance({ fields }: Outlier): string {
  const clauses = fields
    .filter(({ value, typical }) => differs(value, typical))
    .map(({ column, value, typical }) => `${column} is ${quoted(value)} (typically ${quoted(shorten(typical))})`);
  return `It lies far from the other rows${clauses.length > 0 ? `: ${listed(clauses)}` : ''}.`;
}

function reasonOf(anomaly: Anomaly, outlier: Outlier): string {
  const sentences = [
    { score: anomaly.score, text: misfit(anomaly) },
    { score: outlier.score, text: distance(outlier) },
  ];
  const odd = sentences.filter(({ score }) => score >= ODD).sort((a, b) => b.score - a.score);
  return odd.map(({ text }) => text).join(' ') || 'Nothing stands out.';
}

/**
 * The oddest rows, by cells that do not fit their row and by distance from the other rows, each with its reason.
 *
 * @example
 * ```ts
 * import { TableModel } from '@tensorweave/tables';
 * import { screen } from '@tensorweave/tables/report';
 *
 * const pets = Array.from({ length: 40 }, (_, i) => (i % 2 ? { pet: 'cat', legs: 4 } : { pet: 'hen', legs: 2 }));
 * const model = await TableModel.fit(pets, { units: 2 });
 * const [oddest] = screen(model, [...pets, { pet: 'hen', legs: 4 }], { top: 1 });
 * console.log(oddest.row); // => 40
 * ```
 */
export function screen(model: TableModel, rows: TableRows, options: ScreenOptions = {}): OddRow[] {
  checkOptions('screen', options, ['top']);
  const { top = 20, ...reading } = options;
  checkInteger('top', top, 0);
  const table = toTable(rows);
  const quiet = { ...reading, onNotice: () => {} };
  const anomalies = model.anomaly(table, { ...reading, fields: 0 });
  const oddest = model
    .outliers(table, { ...quiet, fields: 0 })
    .map(({ score: outlier }, row) => {
      const anomaly = anomalies[row].score;
      return { row, score: Math.max(anomaly, outlier), anomaly, outlier };
    })
    .sort((a, b) => b.score - a.score)
    .slice(0, top);
  const chosen = table.take(oddest.map(({ row }) => row));
  const [misfits, distances] = [model.anomaly(chosen, quiet), model.outliers(chosen, quiet)];
  return oddest.map((each, i) => ({ ...each, reason: reasonOf(misfits[i], distances[i]) }));
}
