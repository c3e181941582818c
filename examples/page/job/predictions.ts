import type { Prediction, TableModel } from '@tensorweave/tables';
import { likely } from '../wording.js';
import { csvFile, freeName, stemOf, textColumn } from './downloads.js';
import type { ShownCell, ShownRow } from './rows.js';
import { slices, type OnProgress } from './slices.js';
import { placeOf, textOf, type Source } from './source.js';
import { spellerFor, type Spell } from './spelling.js';

/** One column, predicted for each row of a second file. */
export class Predictions {
  private readonly spell: Spell;
  private readonly name: string;

  private constructor(
    model: TableModel,
    private readonly source: Source,
    private readonly target: string,
    private readonly answers: readonly Prediction[],
  ) {
    this.spell = spellerFor(model, source);
    this.name = freeName(`Predicted ${target}`, source);
  }

  static async of(
    model: TableModel,
    source: Source,
    target: string,
    notify: (message: string) => void,
    onProgress: OnProgress,
  ): Promise<Predictions> {
    const others = model.columns.map(({ name }) => name).filter((name) => name !== target);
    const absent = others.filter((name) => !source.table.has(name));
    if (absent.length === others.length)
      throw new Error(`${source.name} has none of the columns to predict from, such as "${others[0]}".`);
    if (absent.length > 0) notify(`${source.name} lacks ${absent.join(', ')}, so the predictions do without.`);
    const answers: Prediction[] = [];
    for await (const rows of slices(source.table, onProgress))
      answers.push(...model.predict(rows, { target, onNotice: ({ message }) => notify(message) }));
    return new Predictions(model, source, target, answers);
  }

  get names(): string[] {
    return [this.name, ...this.source.table.names];
  }

  show(start: number, count: number): ShownRow[] {
    const { source, target, spell } = this;
    return this.answers.slice(start, start + count).map(({ prediction, probability, low = null, high = null }, i) => {
      const detail = probability ? likely(probability) : `${spell(target, low)} to ${spell(target, high)}`;
      const answer: ShownCell = { column: this.name, text: spell(target, prediction), mark: 'filled', detail };
      const own = source.table.names.map((column) => ({ column, text: textOf(source, start + i, column) }));
      return { place: placeOf(source, start + i), cells: [answer, ...own] };
    });
  }

  file(): File {
    const { source, target, spell, answers, name } = this;
    const mark = source.table.origin?.decimal ?? '.';
    const added: [string, (answer: Prediction) => string][] = [[name, ({ prediction }) => spell(target, prediction)]];
    if (answers[0].probabilities)
      added.push(['Chance', ({ probability }) => probability!.toFixed(4).replace('.', mark)]);
    else added.push(['Low', ({ low }) => spell(target, low!)], ['High', ({ high }) => spell(target, high!)]);
    const columns = added.map(([label, text]) => [freeName(label, source), textColumn(answers.map(text))] as const);
    return csvFile(source.spelled.withColumns(columns), `${stemOf(source.name)}-predicted`, source);
  }
}
