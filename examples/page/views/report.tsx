import type { ColumnCard } from '@tensorweave/tables/report';
import type { JSX } from 'preact';
import type { Api } from '../start-session.js';
import { counted, percent, rounded } from '../wording.js';
import { Key, Lead, Notices, SaveButton, Waiting } from './controls.js';
import { useAnswer } from './hooks.js';

function Card({ column }: { column: ColumnCard }): JSX.Element {
  const { name, kind, cells, error, baseline, coverage } = column;
  const isNumeric = kind === 'number' || kind === 'date';
  const show = (value: number): string =>
    isNumeric ? rounded(value) + (kind === 'date' ? ' days' : '') : percent(value);
  const width = (value: number): { width: string } => ({
    width: `${(100 * value) / (Math.max(error, baseline) || 1)}%`,
  });
  return (
    <section class="card">
      <h2>{name}</h2>
      {cells === 0 ? (
        <p class="quiet">No hidden row had a value here.</p>
      ) : (
        <>
          <div class="bar">
            <span class="track">
              <span class="now" style={width(error)} />
              <span class="before" style={width(baseline)} />
            </span>
          </div>
          <p>
            {isNumeric ? 'Typically off by' : 'Wrong in'} <strong>{show(error)}</strong>, against {show(baseline)}.
          </p>
          {coverage !== undefined && <p class="quiet">Its ranges held {percent(coverage)} of the true values.</p>}
        </>
      )}
    </section>
  );
}

export function Report({ api }: { api: Api }): JSX.Element {
  const work = useAnswer((onProgress) => api.reportCard(onProgress), []);
  const card = work.value;
  if (!card) return <Waiting label="Testing the model on rows that it has not seen" work={work} />;
  const text = (
    <>
      Each cell of {counted(card.heldOutRows, 'row')} was hidden and guessed
      {card.refittedRows ? ' by a second model, which never saw them' : ''}. The bars compare{' '}
      <Key of="now">its error</Key> with that of always giving <Key of="before">the usual value</Key>.
    </>
  );
  return (
    <>
      <Lead text={text}>
        <SaveButton label="Save the report card" primary make={() => api.reportFile()} />
      </Lead>
      <Notices texts={card.weaknesses} />
      <div class="cards">
        {card.columns.map((column) => (
          <Card column={column} />
        ))}
      </div>
      {card.relations.map(({ description }) => (
        <p>
          <strong>Found:</strong> {description}
        </p>
      ))}
    </>
  );
}
