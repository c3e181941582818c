import type { Cell } from '@tensorweave/host';
import { shorten } from '@tensorweave/host/internal';
import type { ColumnCard, ReportCard } from './card.js';
import { isTooSure, isUseless } from './weaknesses.js';
import { percent, whole } from './words.js';

export interface ReportHtmlOptions {
  /** Default "Report card". */
  title?: string;
}

/** Markup, as opposed to text that is yet to be escaped. */
class Markup {
  constructor(readonly text: string) {}
}

type Content = Markup | Cell | undefined | readonly Content[];

function markupOf(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (Array.isArray(content)) return content.map(markupOf).join('');
  return String(content ?? '').replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

const markup = (parts: TemplateStringsArray, ...contents: Content[]): Markup =>
  new Markup(parts.map((part, i) => part + markupOf(contents[i])).join(''));

const STYLE = `
:root { color-scheme: light dark; --real: #8a94a3; --model: #2f74d0; --weak: #d2561b; --line: #8884; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.2rem; }
.wide { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.3rem 0.7rem; border-bottom: 1px solid var(--line); text-align: left; white-space: nowrap; }
.weak { color: var(--weak); font-weight: 600; }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(15rem, 1fr)); gap: 1.2rem; }
figure { margin: 0; overflow-wrap: anywhere; }
svg text { font-size: 10px; fill: currentColor; }
.real { fill: var(--real); color: var(--real); }
.model { fill: var(--model); color: var(--model); }
.weak .model { fill: var(--weak); }
`;

const PLOT = { width: 240, height: 90 };
const BAR_WIDTH = 120;

const tableOf = (head: readonly string[], rows: readonly Content[]): Markup =>
  markup`<div class="wide"><table><thead><tr>${head.map((name) => markup`<th>${name}</th>`)}</tr></thead>
<tbody>${rows.map((cells) => markup`<tr>${cells}</tr>\n`)}</tbody></table></div>`;

const cell = (content: Content, isWeak = false): Markup =>
  isWeak ? markup`<td class="weak">${content}</td>` : markup`<td>${content}</td>`;

const bullets = (items: readonly string[]): Markup => markup`<ul>${items.map((item) => markup`<li>${item}</li>`)}</ul>`;

function errorCells(column: ColumnCard, level: number): Content {
  const { name, kind, cells, error, baseline, coverage } = column;
  const figure = (value: number): Content => {
    if (cells === 0) return '';
    if (kind === 'category' || kind === 'boolean') return `${percent(value)} wrong`;
    return `${shorten(value)}${kind === 'date' ? ' days' : ''}`;
  };
  const ratio = error / baseline;
  const bar = markup`<svg width="${BAR_WIDTH}" height="10" aria-hidden="true"><rect class="real" opacity="0.3" width="${BAR_WIDTH}" height="10"/><rect class="model" width="${(BAR_WIDTH * Math.min(ratio, 1)).toFixed(1)}" height="10"/></svg>`;
  return [
    ...[name, kind, whole(cells), figure(error), figure(baseline)].map((content) => cell(content)),
    cell(Number.isFinite(ratio) ? [bar, ` ${ratio.toFixed(2)}`] : '', isUseless(column)),
    cell(cells > 0 && coverage !== undefined ? percent(coverage) : '', isTooSure(column, level)),
  ];
}

function figureOf({ name, plot: { labels, real, sampled } }: ColumnCard): Markup {
  const { width, height } = PLOT;
  const [top, room] = [Math.max(...real, ...sampled) || 1, width / labels.length];
  const rect = (kind: string, x: number, share: number): Markup => {
    const [tall, wide, left] = [(height * share) / top, 0.42 * room, x * room].map((size) => Number(size.toFixed(1)));
    return markup`<rect class="${kind}" x="${left}" y="${(height - tall).toFixed(1)}" width="${wide}" height="${tall}"/>`;
  };
  const bars = labels.map(
    (label, i) =>
      markup`<g><title>${label}: ${percent(real[i])} real, ${percent(sampled[i])} sampled</title>${rect('real', i + 0.08, real[i])}${rect('model', i + 0.5, sampled[i])}</g>`,
  );
  const text = (label: string, x: number, anchor: string, most: number): Markup =>
    markup`<text x="${x}" y="${height + 12}" text-anchor="${anchor}">${label.length > most ? `${label.slice(0, most - 1)}…` : label}</text>`;
  const axis =
    labels.length <= 4
      ? labels.map((label, i) => text(label, (i + 0.5) * room, 'middle', room / 6))
      : [text(labels[0], 0, 'start', 20), text(labels.at(-1)!, width, 'end', 20)];
  return markup`<figure><figcaption>${name}</figcaption><svg viewBox="0 0 ${width} ${height + 16}" role="img" aria-label="Real and sampled values of ${name}">${bars}${axis}</svg></figure>\n`;
}

function describeRows({ trainingRows, heldOutRows, refittedRows }: ReportCard): string {
  const fitted = `The model was fitted to ${whole(trainingRows)} rows.`;
  if (refittedRows === undefined)
    return `${fitted} It is judged by ${whole(heldOutRows)} rows that are taken to be new to it.`;
  return `${fitted} The table given is that same one, so ${whole(heldOutRows)} of its rows were held out. The errors and intervals are those of a second model, fitted with the default effort to ${whole(refittedRows)} of the others.`;
}

function describeCopies({ copies, sampleCount }: ReportCard): string {
  if (!copies) return 'Copies of training rows were not counted, since the training table was not given.';
  return `Of ${whole(sampleCount)} samples, ${whole(copies.samples)} copy a training row in every cell. Of the real rows, ${percent(copies.realShare)} equal another row of the training table.`;
}

/** The card as one page, with no script and no link to another file. */
export function reportHtml(card: ReportCard, { title = 'Report card' }: ReportHtmlOptions = {}): string {
  const { columns, level, weaknesses, relations, examples } = card;
  const names = columns.map(({ name }) => name);
  const records = (rows: readonly Record<string, Cell>[]): Markup =>
    tableOf(
      names,
      rows.map((row) => names.map((name) => cell(row[name]))),
    );
  const head = ['Column', 'Type', 'Cells', 'Error', "The mean's", 'Ratio', `In ${percent(level)} intervals`];
  return markup`<!doctype html>
<html lang="en">
<head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title><style>${new Markup(STYLE)}</style></head>
<body>
<h1>${title}</h1>
<p>${describeRows(card)}</p>
<h2>Where the model is weak</h2>
${weaknesses.length > 0 ? bullets(weaknesses) : markup`<p>These checks found no weakness.</p>`}
<h2>Errors and coverage</h2>
<p>Each column was hidden, and told from the rest of its row. The error of a number is the root of the mean square. Beside it
stands that of always giving the mean, or the commonest category. A ratio of 0 is perfect, and one of 1 is no gain.</p>
${tableOf(
  head,
  columns.map((column) => errorCells(column, level)),
)}
${relations.length > 0 ? markup`<h2>Relations</h2>${bullets(relations.map(({ description }) => description))}` : ''}
<h2>Samples beside real rows</h2>
<p>The share of <b class="real">real</b> values, on the left of each pair, and of <b class="model">sampled</b> ones.</p>
<div class="plots">${columns.map(figureOf)}</div>
<h3>Real rows</h3>
${records(examples.real)}
<h3>Samples</h3>
${records(examples.sampled)}
<h2>Copies and privacy</h2>
<p>${describeCopies(card)}</p>
<p><b>Samples are no guarantee of privacy.</b> One can lie close to a real row without copying it, and rare values come back
as they were. The model file and this page, which shows real rows, need the same care as the table.</p>
</body>
</html>
`.text;
}
