import type { JSX } from 'preact';
import { FileButton } from './controls.js';

const USES = [
  ['Fill the gaps', 'Each empty cell gets its likeliest value and a range. You get your own file back.'],
  ['Find the odd rows', 'Slips and surprises come first, each with its reason in a sentence.'],
  ['Ask what if', 'Set some columns and watch the others move, predict a column, or make new rows.'],
];

async function penguins(): Promise<File> {
  const { default: text } = await import('../../demo/data/penguins.csv');
  return new File([text], 'penguins.csv');
}

export function Welcome(props: { onFile(file: File): void; onExample(file: Promise<File>): void }): JSX.Element {
  return (
    <div class="welcome">
      <h1>Get more out of a table</h1>
      <p>Open a spreadsheet, and this page learns how its columns go together. Nothing is uploaded.</p>
      <div class="drop">
        <p>Drop a CSV, Excel, JSON or Parquet file here, or a saved model</p>
        <div class="actions">
          <FileButton label="Choose a file" primary onFile={props.onFile} />
          <button onClick={() => props.onExample(penguins())}>Try the Palmer penguins</button>
        </div>
      </div>
      <div class="cards">
        {USES.map(([title, text]) => (
          <section class="card">
            <h2>{title}</h2>
            <p class="quiet">{text}</p>
          </section>
        ))}
      </div>
    </div>
  );
}
