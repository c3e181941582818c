import type { ColumnSummary } from '@tensorweave/tables';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Entries } from '../job/what-if.js';
import type { Api } from '../start-session.js';
import { counted } from '../wording.js';
import { Key, Lead, SaveButton, Waiting } from './controls.js';
import { useAnswer } from './hooks.js';
import { BarsPlot, CurvesPlot, PAGE_COLUMNS } from './plots.js';

const MOST_ROWS = 1_000_000;

interface NewRowsProps {
  api: Api;
  columns: readonly ColumnSummary[];
  entries: Entries;
  hasTable: boolean;
}

export function NewRows({ api, columns, entries, hasTable }: NewRowsProps): JSX.Element {
  const [order, setOrder] = useState({ count: 1000, seed: 0, entries: new Map() as Entries });
  const [shown, setShown] = useState(PAGE_COLUMNS);
  const work = useAnswer((onProgress) => api.draw(order.count, order.seed, order.entries, onProgress), [order]);
  function draw(event: Event): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    setOrder({
      count: Number(form.get('count')),
      seed: order.seed + 1,
      entries: form.has('given') ? entries : new Map(),
    });
  }
  const text = (
    <>
      The plots compare <Key of="now">{counted(order.count, 'new row')}</Key> with{' '}
      <Key of="before">{hasTable ? 'the real ones' : 'the model'}</Key>. New rows may come close to real ones, so they
      are not anonymous.
    </>
  );
  const comparisons = !work.busy && !work.problem && work.value;
  return (
    <>
      <Lead text={text}>
        <form class="actions" onSubmit={draw}>
          <label class="inline">
            How many
            <input name="count" type="number" required min={1} max={MOST_ROWS} defaultValue="1000" />
          </label>
          {entries.size > 0 && (
            <label class="check">
              <input name="given" type="checkbox" /> As set in What if
            </label>
          )}
          <button>Draw again</button>
        </form>
        {comparisons && <SaveButton label="Save the new rows" primary make={() => api.drawnFile()} />}
      </Lead>
      <Waiting label="Drawing rows" work={work} />
      <div class="cards">
        {(comparisons || []).slice(0, shown).map((comparison, i) => {
          const label = `${columns[i].name} in the new rows`;
          return (
            <section class="card">
              <h2>{columns[i].name}</h2>
              {comparison.kind === 'bars' ? (
                <BarsPlot {...comparison} label={label} />
              ) : (
                <CurvesPlot curves={comparison} label={label} />
              )}
            </section>
          );
        })}
      </div>
      {columns.length > shown && <button onClick={() => setShown(shown + PAGE_COLUMNS)}>Show more columns</button>}
    </>
  );
}
