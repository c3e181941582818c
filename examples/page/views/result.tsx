import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Job, Overview } from '../job/session.js';
import type { Surveyed } from '../job/survey.js';
import type { Entries } from '../job/what-if.js';
import type { RunningSession } from '../start-session.js';
import { counted } from '../wording.js';
import { Columns } from './columns.js';
import { FileButton, Lead, SaveButton } from './controls.js';
import { NewRows } from './new-rows.js';
import { OddRows } from './odd-rows.js';
import { Predict } from './predict.js';
import { Report } from './report.js';
import { Rows } from './rows.js';
import { Tabs } from './tabs.js';
import { WhatIf } from './what-if.js';

export interface Fitted {
  readonly job: Job;
  readonly session: RunningSession;
  readonly overview: Overview;
  readonly survey: Surveyed;
  readonly start: number;
  /** From choosing the file to showing this. */
  readonly seconds: number;
}

export function Result({ fitted, onOpen }: { fitted: Fitted; onOpen(job: Job): void }): JSX.Element {
  const { job, session, overview, survey, seconds } = fitted;
  const [{ api }, { table, columns, trainingRows }] = [session, overview];
  const [entries, setEntries] = useState<Entries>(new Map());
  const title = useRef<HTMLHeadingElement>(null);
  // The control that had the focus is gone.
  useEffect(() => title.current!.focus(), []);
  const saved = table ? job.model : job.file;
  const size = `${counted(trainingRows, 'row')} and ${counted(columns.length, 'column')}`;
  const notices = survey.notices.length + survey.columns.filter(({ notices }) => notices.length > 0).length;
  const needsTable = (
    <Lead text="A saved model holds no rows. Choose a table with the same columns to fill and check it.">
      <FileButton label="Choose a table" primary onFile={(file) => onOpen({ file, model: saved, settings: {} })} />
    </Lead>
  );
  const refit = table && ((settings: Job['settings']) => onOpen({ ...job, settings }));
  return (
    <>
      <div class="lead title">
        <div>
          <h1 tabIndex={-1} ref={title}>
            {job.file.name}
          </h1>
          <p class="quiet" role="status">
            {saved
              ? `${table ? saved.name : 'This'} is a saved model of ${size}.`
              : `Learned from ${size} in ${seconds.toFixed(1)}\u00a0s.`}
          </p>
        </div>
        <div class="actions">
          <SaveButton label="Save the model" make={() => api.modelFile()} />
        </div>
      </div>
      <Tabs
        first={table ? 'Fill gaps' : 'What if'}
        badges={{ Columns: notices > 0 ? counted(notices, 'note') : undefined }}
        panels={{
          'Fill gaps': table ? <Rows api={api} table={table} /> : needsTable,
          'Odd rows': table ? <OddRows api={api} placeName={table.placeName} /> : needsTable,
          'What if': <WhatIf api={api} columns={columns} entries={entries} onEntries={setEntries} />,
          Predict: <Predict api={api} columns={columns} />,
          'New rows': <NewRows api={api} columns={columns} entries={entries} hasTable={!!table} />,
          'Report card': table ? <Report api={api} /> : needsTable,
          Columns: <Columns survey={survey} job={job} onFit={refit} />,
        }}
      />
    </>
  );
}
