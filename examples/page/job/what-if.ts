import type { Answer, Cell, ColumnSummary, Conditions, TableModel } from '@tensorweave/tables';
import { percent, problemOf } from '../wording.js';
import { compare, distributionOfAnswer, positionOf, type Comparison } from './comparison.js';
import type { Spell } from './spelling.js';

/** What a person typed or ticked for one column. */
export interface Entry {
  readonly value?: string;
  readonly atLeast?: string;
  readonly atMost?: string;
  readonly oneOf?: readonly string[];
}

export type Entries = ReadonlyMap<string, Entry>;

export interface Outlook {
  readonly comparison: Comparison;
  readonly summary: string;
  /** Why the entry is passed over, or what is doubtful about it. */
  readonly problem?: string;
}

type Evidence = { given: object; where: Conditions; onNotice(): void };

interface Understood {
  readonly evidence: Evidence;
  readonly problems: Map<string, string>;
  /** By column, the values that were typed, as the model reads them. */
  readonly typed: Map<string, { value?: string; marks: number[] }>;
}

/** The message stands under the entry, so it need not repeat it. */
const briefly = (message: string): string =>
  message.replace(/^The given values, column ".*?": /, '').replace(/meets \{.*\}/, 'is in that range');

/** An entry that cannot be used is left out with its problem, so that the others still count. */
export function understand(model: TableModel, entries: Entries): Understood {
  const [given, where] = [new Map<string, unknown>(), new Map<string, Conditions[string]>()];
  const [problems, typed]: [Understood['problems'], Understood['typed']] = [new Map(), new Map()];
  for (const [name, { value, oneOf, ...ends }] of entries) {
    const read = (text: string): Cell => model.values({ [name]: text }, { onNotice() {} }).cell(0, name);
    const bounds = Object.entries(ends).filter(([, text]) => text?.trim());
    try {
      if (value?.trim()) {
        const onNotice = ({ message }: { message: string }): unknown => problems.set(name, briefly(message));
        model.probability({}, { given: { [name]: value }, onNotice });
        if (read(value) === null) continue;
        given.set(name, value);
        typed.set(name, { value: String(read(value)), marks: [positionOf(read(value))] });
      } else if (oneOf?.length || bounds.length > 0) {
        const condition = oneOf?.length ? oneOf : Object.fromEntries(bounds);
        model.query(name, { where: { [name]: condition } });
        where.set(name, condition);
        typed.set(name, { marks: bounds.map(([, text]) => positionOf(read(text))) });
      }
    } catch (error) {
      problems.set(name, briefly(problemOf(error)));
    }
  }
  const evidence = { given: Object.fromEntries(given), where: Object.fromEntries(where), onNotice() {} };
  return { evidence, problems, typed };
}

function summaryOf({ name }: ColumnSummary, answer: Answer, spell: Spell): string {
  if (answer.probabilities) {
    return `Most likely ${answer.mostProbable} (${percent(answer.probabilities[String(answer.mostProbable)])})`;
  }
  const [mean, low, high] = [answer.mean, answer.quantiles[0.05], answer.quantiles[0.95]].map((at) => spell(name, at));
  return `Average ${mean}, mostly ${low} to ${high}`;
}

/** The first `count` columns, each given the entries and given nothing. */
export function outlooks(model: TableModel, spell: Spell, entries: Entries, count: number): Outlook[] {
  const { evidence, problems, typed } = understand(model, entries);
  return model.columns.slice(0, count).map((column) => {
    const { name } = column;
    const before = model.query(name);
    const now = typed.size > 0 ? model.query(name, evidence) : before;
    const { value, marks } = typed.get(name) ?? {};
    return {
      comparison: compare(column, distributionOfAnswer(before), distributionOfAnswer(now), marks),
      summary: value === undefined ? summaryOf(column, now, spell) : `Set to ${value}`,
      problem: problems.get(name),
    };
  });
}
