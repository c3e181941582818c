import * as Plot from '@observablehq/plot';
import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Bars, Curves } from '../job/comparison.js';
import { percent } from '../wording.js';

/** Columns are plotted in pages, since each costs a question. */
export const PAGE_COLUMNS = 24;

export function CurvesPlot({ curves, label }: { curves: Curves; label: string }): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const { kind, points, marks } = curves;
    const [isDate, step] = [kind === 'date', { x: 'at', curve: 'step-after' } as const];
    const plot = Plot.plot({
      width: 300,
      height: 130,
      margin: 14,
      marginTop: 8,
      marginBottom: 32,
      style: { fontFamily: 'inherit', fontSize: '11px', width: '100%', maxWidth: 'none' },
      x: { type: isDate ? 'utc' : 'linear', label: null, ticks: 4 },
      y: { axis: null },
      marks: [
        Plot.areaY(points, { ...step, y: 'before', fill: 'var(--before)' }),
        Plot.areaY(points, { ...step, y: 'now', fill: 'var(--accent)', fillOpacity: 0.3 }),
        Plot.lineY(points, { ...step, y: 'now', stroke: 'var(--accent)' }),
        Plot.ruleX(marks, { stroke: 'var(--warn)', strokeWidth: 2.5, className: 'given' }),
      ],
    });
    plot.setAttribute('aria-hidden', 'true');
    frame.current!.replaceChildren(plot);
  }, [curves]);
  return <div class="plot" role="img" aria-label={label} ref={frame} />;
}

interface BarsProps {
  bars: Bars['bars'];
  label: string;
  /** With these, each bar can be ticked. */
  ticked?: readonly string[];
  onTick?(ticked: string[]): void;
}

export function BarsPlot({ bars, label: name, ticked = [], onTick }: BarsProps): JSX.Element {
  const toggled = (label: string): string[] =>
    ticked.includes(label) ? ticked.filter((other) => other !== label) : [...ticked, label];
  const Row = onTick ? 'label' : 'div';
  return (
    <div class="bars" role="group" aria-label={name} tabIndex={onTick ? undefined : 0}>
      {bars.map(({ label, before, now }) => (
        <Row class="bar">
          {onTick && <input type="checkbox" checked={ticked.includes(label)} onChange={() => onTick(toggled(label))} />}
          <span class="name" title={label}>
            {label}
          </span>
          <span class="track">
            <span class="now" style={{ width: `${100 * now}%` }} />
            <span class="before" style={{ width: `${100 * before}%` }} />
          </span>
          <span class="share">{percent(now)}</span>
        </Row>
      ))}
    </div>
  );
}
