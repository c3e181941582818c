import type { ByteSource } from '../core/bytes.js';
import { FileError, quote } from '../core/errors.js';
import { isTextColumn } from '../core/options.js';
import { detectEncoding, utf8Chunks, type TextChunk, type TextEncoding } from '../core/text-encoding.js';
import type { Batch, ScanOptions, TableScanner } from '../stored/batches.js';
import { neededColumns } from '../stored/select.js';
import { group } from '../stored/tree.js';
import { CsvColumn } from './column.js';
import { detectLayout, type Layout } from './layout.js';
import { CsvRows } from './rows.js';

export class CsvScanner implements TableScanner {
  private encoding: TextEncoding | undefined;
  private layout: Layout | undefined;
  /** The columns that are read, each with its place in a row. */
  private columns: [CsvColumn, number][] = [];
  private name = '';
  private lastRow: { cells: string[]; line: number } | undefined;

  constructor(private readonly options: ScanOptions) {}

  *read(source: ByteSource): Generator<Batch> {
    const encoding = (this.encoding ??= detectEncoding(source));
    const chunks = (): Iterable<TextChunk> => utf8Chunks(source, encoding);
    this.name = source.name;
    const layout = (this.layout ??= this.plan(detectLayout(chunks, source.name, this.options)));
    const rows = new CsvRows(layout);
    for (const progress of rows.splitAll(chunks(), source.name)) {
      const { firstCells, lines } = this.dataRows(rows, layout);
      const root = group(
        this.columns.map(([column, place]) => [
          column.name,
          { kind: 'column', column: column.read(rows, firstCells, place) },
        ]),
      );
      yield {
        root,
        numRows: lines.length,
        lines,
        progress,
        types: this.columns.map(([column]) => column.signature).join('/'),
      };
    }
  }

  get isUnambiguous(): boolean {
    return this.columns.every(([column]) => column.isUnambiguous);
  }

  notices(): string[] {
    const notices = [...(this.layout?.notices ?? [])];
    const label = this.lastRow?.cells.find((cell) => cell.trim() !== '') ?? '';
    if (this.lastRow && /^\s*((grand |sub)?totals?|sum)\s*:?\s*$/i.test(label)) {
      notices.push([
        this.lastRow.line,
        `the last row, ${quote(label)}, is read as data. Delete it if it sums the others.`,
      ]);
    }
    const commas = this.columns.some(([column]) => column.hasDecimalCommas);
    return [
      ...notices.map(([line, text]) => `${this.name}, line ${line}: ${text}`),
      ...this.columns.flatMap(([column]) => column.notice(commas) ?? []).map((text) => `${this.name}: ${text}`),
    ];
  }

  private plan(layout: Layout): Layout {
    const { options } = this;
    const rules = {
      decimal: options.decimal,
      commaDelimited: layout.delimiter === ',',
      missing: new Set(options.missing),
    };
    const needed = neededColumns(
      layout.names.map((name, place) => [name, place]),
      options,
    );
    this.columns = needed.map(([name, place]) => [
      new CsvColumn(name, { ...rules, asText: isTextColumn(options, name) }),
      place,
    ]);
    return layout;
  }

  /** The rows of a piece that are data, each checked for its width. */
  private dataRows(
    rows: CsvRows,
    { names, dataLine, delimiter }: Layout,
  ): { firstCells: Int32Array; lines: Float64Array } {
    const firstCells = new Int32Array(rows.count);
    const lines = new Float64Array(rows.count);
    let [count, last] = [0, -1];
    for (let row = 0; row < rows.count; row++) {
      const line = rows.lines[row];
      const width = rows.width(row);
      if (line < dataLine) continue;
      if (!rows.isEmpty(row)) last = row;
      else if (!this.options.keepEmptyRows || width !== names.length) continue;
      if (width !== names.length) {
        const remedy =
          width > names.length
            ? `Put quotes around a cell that holds ${quote(delimiter)}.`
            : 'Is the file cut off, or is this line not a part of the table?';
        throw new FileError(
          this.name,
          `this row has ${width} cell${width === 1 ? '' : 's'}, but the table has ${names.length} column${names.length === 1 ? '' : 's'}. ${remedy}`,
          { line },
        );
      }
      firstCells[count] = rows.firstCells[row];
      lines[count++] = line;
    }
    if (last >= 0) this.lastRow = { cells: rows.cells(last), line: rows.lines[last] };
    return { firstCells: firstCells.subarray(0, count), lines: lines.subarray(0, count) };
  }
}
