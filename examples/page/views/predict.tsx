import type { ColumnSummary } from '@tensorweave/tables';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Api } from '../start-session.js';
import { counted } from '../wording.js';
import { FileButton, Lead, Notices, SaveButton, Waiting } from './controls.js';
import { Grid } from './grid.js';
import { useAnswer } from './hooks.js';

export function Predict({ api, columns }: { api: Api; columns: readonly ColumnSummary[] }): JSX.Element {
  const [target, setTarget] = useState(columns[columns.length - 1].name);
  const [file, setFile] = useState<File>();
  const work = useAnswer(async (onProgress) => file && api.predict(file, target, onProgress), [file, target]);
  const result = !work.busy && !work.problem && work.value;
  return (
    <>
      <Lead text="Choose a column and a second file. Each of its rows gets a prediction from its other values.">
        <label class="inline">
          Column
          <select value={target} onChange={({ currentTarget }) => setTarget(currentTarget.value)}>
            {columns.map(({ name }) => (
              <option value={name}>{name}</option>
            ))}
          </select>
        </label>
        <FileButton label="Choose the second file" primary={!result} onFile={setFile} />
      </Lead>
      {file && <Waiting label="Predicting" work={work} />}
      {result && (
        <>
          <Lead text={`Predicted ${counted(result.rows, 'row')}. A range should hold the true value 9 times in 10.`}>
            <SaveButton label="Save the predictions" primary make={() => api.predictionsFile()} />
          </Lead>
          <Notices texts={result.notices} />
          <Grid
            label="Predictions"
            {...result}
            total={result.rows}
            fetchRows={(...range) => api.predictedRows(...range)}
          />
        </>
      )}
    </>
  );
}
