// One file and its model, and all that the page asks of them.
import { sheetNames } from '@tensorweave/io/text';
import {
  describeColumns,
  Table,
  TableModel,
  type ColumnSummary,
  type Notice,
  type TableFitOptions,
  type TableFitProgress,
} from '@tensorweave/tables';
import { reportCard, reportHtml, type ReportCard } from '@tensorweave/tables/report';
import { problemOf } from '../wording.js';
import { compare, distributionOfAnswer, distributionOfCells, type Comparison } from './comparison.js';
import { cellsOf, csvFile, fileOf, filledFile, stemOf, textColumn } from './downloads.js';
import { findOddRows, oddRowsFile, type OddRow } from './odd-rows.js';
import { Predictions } from './predictions.js';
import { showRows, type ShownRow } from './rows.js';
import { fitOptions, parseOptions, type Settings } from './settings.js';
import type { OnProgress } from './slices.js';
import { bytesOf, checkSize, isModel, placeName, readSource, type Source } from './source.js';
import { spellerFor, type Spell } from './spelling.js';
import { Survey, type Surveyed } from './survey.js';
import { outlooks, understand, type Entries, type Outlook } from './what-if.js';

/** A table to fit, a saved model, or a table for the saved `model`. */
export interface Job {
  readonly file: File;
  readonly model?: File;
  readonly settings: Settings;
}

export interface Overview {
  readonly columns: readonly ColumnSummary[];
  readonly trainingRows: number;
  readonly table?: {
    readonly names: readonly string[];
    readonly placeName: string;
    readonly rows: number;
    readonly rowsWithGaps: number;
    readonly gaps: number;
    /** The columns that have gaps, but are left out of the model. */
    readonly unfilled: readonly string[];
  };
}

/** A table that could not be fitted still has a survey, with which to put that right. */
export type Opened = { survey: Surveyed } & ({ overview: Overview } | { problem: string });

export type OnStage = (label: string, fraction?: number) => void;

/** A fit ends with work of which it gives no count, and during which a bar must not stand full. */
const countedShare = (fraction: number): number | undefined => (fraction < 0.95 ? fraction : undefined);

export class Session {
  private model!: TableModel;
  private spell!: Spell;
  private stem = '';
  private source?: Source;
  private values?: Table;
  private withGaps: number[] = [];
  private odd: OddRow[] = [];
  private predictions?: Predictions;
  private card?: ReportCard;
  private drawn?: Table;

  async open({ file, model: saved, settings }: Job, onStage: OnStage): Promise<Opened> {
    const survey = new Survey();
    const onNotice = ({ column, message }: Notice): void => survey.note(message, column);
    const options = { ...fitOptions(settings), onNotice };
    try {
      const bytes = await bytesOf(file);
      this.stem = stemOf(file.name);
      const hasTable = saved || !isModel(bytes);
      if (saved || !hasTable) {
        const { name } = saved ?? file;
        this.model = await TableModel.fromBytes(saved ? await bytesOf(saved) : bytes, {
          source: name,
          missing: options.missing,
          onNotice,
        });
      }
      if (hasTable) {
        survey.sheets = await sheetNames(bytes, { source: file.name });
        const reading = { ...parseOptions(settings), onNotice: (message: string) => survey.note(message) };
        const source = await readSource(file.name, bytes, reading, this.model);
        if (!saved) checkSize(source);
        this.source = source;
      }
      this.model ??= await this.fit(this.source!, options, survey, onStage);
      survey.columns = [...this.model.columns, ...this.model.ignored];
      this.spell = spellerFor(this.model, this.source);
      const { columns, training } = this.model;
      const overview = { columns, trainingRows: training.rows, table: this.source && this.countGaps(this.source) };
      return { overview, survey: survey.result(this.source, training.columns) };
    } catch (error) {
      return { problem: problemOf(error), survey: survey.result(this.source) };
    }
  }

  rows(start: number, count: number, onlyGaps: boolean): ShownRow[] {
    const source = this.source!;
    const length = Math.min(count, source.table.numRows - start);
    const positions = onlyGaps
      ? this.withGaps.slice(start, start + count)
      : Array.from({ length }, (_, i) => start + i);
    return showRows(this.model, source, this.spell, positions);
  }

  /** Gives their number. */
  async findOddRows(onProgress: OnProgress): Promise<number> {
    return (this.odd = await findOddRows(this.model, this.source!, onProgress)).length;
  }

  oddRows(count: number): ShownRow[] {
    return showRows(
      this.model,
      this.source!,
      this.spell,
      this.odd.slice(0, count).map(({ row }) => row),
    );
  }

  async reportCard(report: OnProgress): Promise<ReportCard> {
    const onProgress = ({ fraction }: TableFitProgress): void => report(countedShare(fraction));
    return (this.card = await reportCard(this.model, this.source!.table, { onProgress }));
  }

  outlooks(entries: Entries, count: number): Outlook[] {
    return outlooks(this.model, this.spell, entries, count);
  }

  async predict(
    file: File,
    target: string,
    onProgress: OnProgress,
  ): Promise<{ names: string[]; placeName: string; rows: number; notices: readonly string[] }> {
    const survey = new Survey();
    const onNotice = (message: string): void => survey.note(message);
    const source = await readSource(file.name, await bytesOf(file), { onNotice }, this.model);
    const { names } = (this.predictions = await Predictions.of(this.model, source, target, onNotice, onProgress));
    return { names, placeName: placeName(source), rows: source.table.numRows, notices: survey.result().notices };
  }

  predictedRows(start: number, count: number): ShownRow[] {
    return this.predictions!.show(start, count);
  }

  /** Draws new rows, and compares each column with the real rows or, without them, with the model. */
  draw(count: number, seed: number, entries: Entries, onProgress: OnProgress): Comparison[] {
    const { model, values } = this;
    const parts: Table[] = [];
    let done = 0;
    for (const part of model.sampleBatches({ count, seed, ...understand(model, entries).evidence })) {
      parts.push(part);
      onProgress((done += part.numRows) / count);
    }
    const drawn = (this.drawn = model.values(Table.concat(parts)));
    return model.columns.map((column) => {
      const { name } = column;
      const real = values
        ? distributionOfCells(column, cellsOf(values, name))
        : distributionOfAnswer(model.query(name));
      return compare(column, real, distributionOfCells(column, cellsOf(drawn, name)));
    });
  }

  filledFile(onProgress: OnProgress): Promise<File> {
    return filledFile(this.model, this.source!, onProgress);
  }

  oddRowsFile(): File {
    return oddRowsFile(this.odd, this.source!);
  }

  predictionsFile(): File {
    return this.predictions!.file();
  }

  drawnFile(): File {
    const drawn = this.drawn!;
    const spelled = (name: string): string[] => cellsOf(drawn, name).map((cell) => this.spell(name, cell));
    const table = new Table(drawn.names.map((name) => [name, textColumn(spelled(name))] as const));
    return csvFile(table, `${this.stem}-new-rows`, this.source);
  }

  reportFile(): File {
    return fileOf(reportHtml(this.card!, { title: `Report card of ${this.stem}` }), `${this.stem}-report.html`);
  }

  modelFile(): File {
    return fileOf(this.model.toBytes(), `${this.stem}.model`);
  }

  private async fit(
    { table }: Source,
    options: TableFitOptions,
    survey: Survey,
    onStage: OnStage,
  ): Promise<TableModel> {
    onStage('Looking at the columns');
    const onProgress = ({ fraction }: TableFitProgress): void => {
      const share = countedShare(fraction);
      onStage(share === undefined ? 'Checking the model' : 'Learning how the columns go together', share);
    };
    try {
      return await TableModel.fit(table, { ...options, onProgress });
    } catch (error) {
      // The fit's own error says what is wrong, should the same cause stop this too.
      survey.columns = await describeColumns(table, options).catch(() => []);
      throw error;
    }
  }

  private countGaps(source: Source): Overview['table'] {
    const { table } = source;
    const values = (this.values = this.model.values(table));
    const modelled = table.names.filter((name) => values.has(name));
    let gaps = 0;
    for (let row = 0; row < table.numRows; row++) {
      const own = modelled.filter((name) => values.cell(row, name) === null).length;
      if (own > 0) this.withGaps.push(row);
      gaps += own;
    }
    const isGap = (cell: unknown): boolean => cell === null || this.model.missing.includes(String(cell));
    const unfilled = table.names.filter((name) => !values.has(name) && cellsOf(table, name).some(isGap));
    const { names, numRows: rows } = table;
    return { names, placeName: placeName(source), rows, rowsWithGaps: this.withGaps.length, gaps, unfilled };
  }
}
