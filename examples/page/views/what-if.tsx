import type { ColumnSummary } from '@tensorweave/tables';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Entries, Entry, Outlook } from '../job/what-if.js';
import type { Api } from '../start-session.js';
import { Key, Lead, Problem } from './controls.js';
import { useAnswer } from './hooks.js';
import { BarsPlot, CurvesPlot, PAGE_COLUMNS } from './plots.js';

const FIELDS = [
  ['value', 'is'],
  ['atLeast', 'or from'],
  ['atMost', 'to'],
] as const;

function Card(props: { name: string; outlook: Outlook; entry?: Entry; onEntry(entry: Entry): void }): JSX.Element {
  const { name, outlook, entry = {}, onEntry } = props;
  const { comparison, summary, problem } = outlook;
  // A value and a range exclude each other.
  const type = (field: string, text: string): void =>
    onEntry(field === 'value' ? { value: text } : { ...entry, value: '', [field]: text });
  return (
    <section class={props.entry ? 'card set' : 'card'} aria-label={name}>
      <h2>{name}</h2>
      <p class="quiet summary">{summary}</p>
      {comparison.kind === 'bars' ? (
        <BarsPlot {...comparison} label={name} ticked={entry.oneOf} onTick={(oneOf) => onEntry({ oneOf })} />
      ) : (
        <>
          <CurvesPlot curves={comparison} label={`${name}: ${summary}`} />
          <div class="fields">
            {FIELDS.map(([field, label]) => (
              <label>
                {label}
                <input
                  aria-label={`${name} ${label}`}
                  value={entry[field] ?? ''}
                  onInput={({ currentTarget }) => type(field, currentTarget.value)}
                />
              </label>
            ))}
          </div>
        </>
      )}
      <Problem text={problem} />
    </section>
  );
}

interface WhatIfProps {
  api: Api;
  columns: readonly ColumnSummary[];
  entries: Entries;
  onEntries(entries: Entries): void;
}

export function WhatIf({ api, columns, entries, onEntries }: WhatIfProps): JSX.Element {
  const [count, setCount] = useState(PAGE_COLUMNS);
  const { value: outlooks = [], problem, busy } = useAnswer(() => api.outlooks(entries, count), [entries, count]);
  function enter(name: string, entry: Entry): void {
    const next = new Map(entries).set(name, entry);
    if (Object.values(entry).every((field) => field.length === 0)) next.delete(name);
    onEntries(next);
  }
  const text = (
    <>
      Tick or type what you know. Each plot compares <Key of="now">rows like that</Key> with{' '}
      <Key of="before">all rows</Key>.
    </>
  );
  return (
    <>
      <Lead text={text}>
        <button onClick={() => onEntries(new Map())}>Clear all</button>
      </Lead>
      <Problem text={problem} />
      <div class={problem ? 'cards stale' : 'cards'} aria-busy={busy}>
        {outlooks.map((outlook, i) => {
          const { name } = columns[i];
          return <Card {...{ name, outlook }} entry={entries.get(name)} onEntry={(entry) => enter(name, entry)} />;
        })}
      </div>
      {columns.length > count && <button onClick={() => setCount(count + PAGE_COLUMNS)}>Show more columns</button>}
    </>
  );
}
