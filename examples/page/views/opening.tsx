import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { Bar } from './controls.js';

export interface Stage {
  readonly name: string;
  /** When the file was chosen, by `performance.now()`. */
  readonly start: number;
  readonly label: string;
  readonly fraction?: number;
}

export function Opening({ stage, onCancel }: { stage: Stage; onCancel(): void }): JSX.Element {
  const [, setTime] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTime(performance.now()), 500);
    return () => clearInterval(timer);
  }, []);
  return (
    <section class="card opening" aria-label="Progress">
      <div class="waiting">
        <strong>{stage.name}</strong>
        <span>
          <span role="status">{stage.label}…</span>{' '}
          <span class="quiet">{Math.floor((performance.now() - stage.start) / 1000)} s so far</span>
        </span>
        <Bar {...stage} />
      </div>
      <button onClick={onCancel}>Cancel</button>
    </section>
  );
}
