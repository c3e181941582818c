import type { ColumnKind, ColumnSummary, IgnoredColumn } from '@tensorweave/tables';
import { counted, inPageWords } from '../wording.js';
import { textOf, type Source } from './source.js';

/** Of one column, or of the file: a long table may have a notice for each row. */
const MOST_NOTICES = 5;
const EXAMPLES = 3;
const SEARCHED_ROWS = 200;

export interface SurveyedColumn {
  readonly name: string;
  /** Absent if it is left out. */
  readonly kind?: ColumnKind;
  readonly spelling?: string;
  readonly gaps?: number;
  readonly examples: readonly string[];
  readonly notices: readonly string[];
}

export interface Surveyed {
  readonly sheets: readonly string[];
  readonly columns: readonly SurveyedColumn[];
  readonly notices: readonly string[];
}

function examplesOf(source: Source, name: string): string[] {
  const length = Math.min(SEARCHED_ROWS, source.table.numRows);
  const texts = Array.from({ length }, (_, row) => textOf(source, row, name));
  return [...new Set(texts.filter(Boolean))].slice(0, EXAMPLES);
}

/** Gathers how a file was read. */
export class Survey {
  sheets: string[] = [];
  columns: (ColumnSummary | IgnoredColumn)[] = [];
  private readonly notices = new Map<string | undefined, Set<string>>();

  note(message: string, column?: string): void {
    const own = this.notices.get(column) ?? new Set();
    if (own.size < MOST_NOTICES) this.notices.set(column, own.add(inPageWords(message)));
  }

  result(source?: Source, order = source?.table.names ?? []): Surveyed {
    const columns = order.flatMap((name): SurveyedColumn[] => {
      const column = this.columns.find((other) => other.name === name) ?? { name, reason: '' };
      const notices = [...(this.notices.get(name) ?? [])];
      const examples = source?.table.has(name) ? examplesOf(source, name) : [];
      if ('reason' in column)
        return [
          { name, examples, notices: notices.length > 0 ? notices : [inPageWords(column.reason)].filter(Boolean) },
        ];
      const { kind, gaps, categories, spelling = counted(categories?.length ?? 0, 'value') } = column;
      return [{ name, kind, spelling, gaps, examples, notices }];
    });
    const others = [...this.notices].filter(([name]) => name === undefined || !order.includes(name));
    return { sheets: this.sheets, columns, notices: others.flatMap(([, messages]) => [...messages]) };
  }
}
