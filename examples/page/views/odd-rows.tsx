import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ShownRow } from '../job/rows.js';
import type { Api } from '../start-session.js';
import { counted } from '../wording.js';
import { Lead, Problem, SaveButton, Waiting } from './controls.js';
import { useAnswer } from './hooks.js';

const PAGE_ROWS = 20;
const SHOWN_CELLS = 12;
const VERY_ODD = 0.999;

function Card({ row, placeName }: { row: ShownRow; placeName: string }): JSX.Element {
  const { place, score = 0, reason, cells } = row;
  const marked = [...cells].sort((a, b) => Number(b.mark === 'odd') - Number(a.mark === 'odd'));
  return (
    <li class="card">
      <p>
        <span class={reason ? 'badge odd' : 'badge'}>
          {score > VERY_ODD ? 'Very odd' : reason ? 'Odd' : 'Ordinary'}
        </span>{' '}
        <strong>
          {placeName} {place}:
        </strong>{' '}
        {reason ?? 'Nothing stands out more than chance would make it.'}
      </p>
      <dl>
        {marked.slice(0, SHOWN_CELLS).map(({ column, text, mark }) => (
          <div class={mark === 'odd' ? mark : undefined}>
            <dt>{column}</dt>
            <dd>{(mark !== 'filled' && text) || '–'}</dd>
          </div>
        ))}
      </dl>
    </li>
  );
}

function List({ api, placeName, total }: { api: Api; placeName: string; total: number }): JSX.Element {
  const [count, setCount] = useState(PAGE_ROWS);
  const { value: rows = [], problem } = useAnswer(() => api.oddRows(count), [count]);
  return (
    <>
      <Lead text={`The ${counted(total, 'oddest row')}. Chance alone makes 1 or 2 rows in 100 look odd.`}>
        <SaveButton label="Save the odd rows" primary make={() => api.oddRowsFile()} />
      </Lead>
      <Problem text={problem} />
      <ol class="odd-rows">
        {rows.map((row) => (
          <Card row={row} placeName={placeName} />
        ))}
      </ol>
      {total > count && <button onClick={() => setCount(count + PAGE_ROWS)}>Show more rows</button>}
    </>
  );
}

export function OddRows(props: { api: Api; placeName: string }): JSX.Element {
  const work = useAnswer((onProgress) => props.api.findOddRows(onProgress), []);
  return work.value ? <List {...props} total={work.value} /> : <Waiting label="Checking each row" work={work} />;
}
