// A table that scrolls through any number of rows, and holds only those in view.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ShownRow } from '../job/rows.js';
import { Problem } from './controls.js';
import { useAnswer } from './hooks.js';

const VISIBLE_ROWS = 10;
/** As in the style sheet. */
const ROW_PIXELS = 52;
/** Browsers cap an element's height. Past this, a pixel scrolls further. */
const MOST_PIXELS = 8e6;

interface GridProps {
  label: string;
  names: readonly string[];
  placeName: string;
  total: number;
  /** Whether each row starts with its marked cells in words, which a wide table has off the screen. */
  hasFindings?: boolean;
  fetchRows(start: number, count: number): Promise<ShownRow[]>;
}

function Findings({ row: { cells, reason } }: { row: ShownRow }): JSX.Element {
  const fills = cells.filter(({ mark }) => mark === 'filled');
  const filled = fills.map(({ column, text, detail }) => `${column}: ${text} (${detail})`).join('; ');
  return (
    <td class="findings" title={[reason, filled].filter(Boolean).join('\n')}>
      <div>
        {reason && <mark class="odd">{reason}</mark>} {filled && <mark class="filled">{filled}</mark>}
      </div>
    </td>
  );
}

export function Grid({ label, names, placeName, total, hasFindings, fetchRows }: GridProps): JSX.Element {
  const [wanted, setWanted] = useState(0);
  const { value, problem } = useAnswer(
    async () => ({ start: wanted, rows: await fetchRows(wanted, VISIBLE_ROWS) }),
    [wanted],
  );
  const { start = 0, rows = [] } = value ?? {};
  const hidden = Math.max(0, total - VISIBLE_ROWS);
  const height = (Math.min(total, VISIBLE_ROWS) + 1) * ROW_PIXELS;
  const travel = Math.min(MOST_PIXELS, hidden * ROW_PIXELS);
  const scroll = ({ currentTarget }: { currentTarget: HTMLElement }): void =>
    setWanted(Math.max(0, Math.min(hidden, Math.round((hidden * currentTarget.scrollTop) / (travel || 1)))));
  return (
    <>
      <Problem text={problem} />
      <div
        class="grid"
        role="region"
        aria-label={label}
        tabIndex={0}
        style={{ height: `${height + 16}px` }}
        onScroll={scroll}
      >
        <div style={{ height: `calc(100% + ${travel}px)` }}>
          <table
            aria-rowcount={total + 1}
            style={{ minWidth: `${4.5 + (hasFindings ? 17 : 0) + 8.25 * names.length}rem` }}
          >
            <thead>
              <tr aria-rowindex={1}>
                <th class="place">{placeName}</th>
                {hasFindings && <th class="findings">What was found</th>}
                {names.map((name) => (
                  <th title={name}>
                    <div>{name}</div>
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.map((row, i) => (
                <tr aria-rowindex={start + i + 2}>
                  <th scope="row">{row.place}</th>
                  {hasFindings && <Findings row={row} />}
                  {row.cells.map(({ text, mark, detail }) => (
                    <td class={mark ?? ''} title={detail ? `${text} (${detail})` : text}>
                      <span>{text}</span>
                      {detail && <small>{detail}</small>}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      </div>
    </>
  );
}
