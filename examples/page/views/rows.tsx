import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Overview } from '../job/session.js';
import type { Api } from '../start-session.js';
import { counted } from '../wording.js';
import { Lead, SaveButton } from './controls.js';
import { Grid } from './grid.js';

type Shape = NonNullable<Overview['table']>;

function describeGaps({ gaps, rowsWithGaps, unfilled }: Shape): string {
  const left = unfilled.length > 0 ? ` Gaps stay in what the model leaves out: ${unfilled.join(', ')}.` : '';
  if (gaps === 0) return left ? `Nothing was filled.${left}` : 'The table has no gaps.';
  const filled = `Filled ${counted(gaps, 'gap')} in ${counted(rowsWithGaps, 'row')}.`;
  return `${filled} A range should hold the true value 9 times in 10.${left}`;
}

export function Rows({ api, table }: { api: Api; table: Shape }): JSX.Element {
  const [onlyGaps, setOnlyGaps] = useState(table.gaps > 0);
  return (
    <>
      <Lead text={describeGaps(table)}>
        {table.gaps > 0 && (
          <>
            <label class="check">
              <input type="checkbox" checked={onlyGaps} onChange={() => setOnlyGaps(!onlyGaps)} /> Only rows with gaps
            </label>
            <SaveButton label="Save the filled file" primary make={(onProgress) => api.filledFile(onProgress)} />
          </>
        )}
      </Lead>
      <Grid
        key={String(onlyGaps)}
        label="Rows"
        {...table}
        total={onlyGaps ? table.rowsWithGaps : table.rows}
        hasFindings
        fetchRows={(start, count) => api.rows(start, count, onlyGaps)}
      />
    </>
  );
}
