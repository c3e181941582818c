// Connects the page's controls to a worker, of which each file gets a new one.
import { ColumnCard } from './column-card.js';
import { byId, element } from './dom.js';
import { excerptView } from './excerpt-view.js';
import type { Fitted, FromWorker, ToWorker } from './messages.js';

const progress = byId<HTMLProgressElement>('progress');
const picker = byId<HTMLInputElement>('file');
let worker: Worker | undefined;
let cards: ColumnCard[] = [];

const send = (message: ToWorker): void => worker?.postMessage(message);

function setStatus(text: string, working: boolean): void {
  byId('state').hidden = text === '';
  byId('status').textContent = text;
  progress.hidden = byId('cancel').hidden = !working;
}

function reset(error = ''): void {
  if (worker) worker.onmessage = null;
  worker?.terminate();
  setStatus('', false);
  byId('error').textContent = error;
  byId('notices').replaceChildren();
  byId('results').hidden = true;
}

function showFitted({ summary, columns, filled, unusual }: Fitted): void {
  setStatus(summary, false);
  cards = columns.map((column) => new ColumnCard(column));
  byId('plots').replaceChildren(...cards.map(({ node }) => node));
  byId('filled').replaceChildren(...excerptView(filled));
  byId('unusual').replaceChildren(...excerptView(unusual));
  byId('results').hidden = false;
}

function receive({ data }: MessageEvent<FromWorker>): void {
  switch (data.type) {
    case 'progress': {
      const { fraction, tree, epoch, train, valid = train } = data.progress;
      progress.value = fraction;
      const fitting = `Fitting tree ${tree}, epoch ${epoch}: mean log-density ${valid.toFixed(3)}`;
      return setStatus(fraction < 1 ? fitting : 'Filling gaps and scoring rows…', true);
    }
    case 'notice':
      return byId('notices').append(element('li', '', data.message));
    case 'error':
      return reset(data.message);
    case 'fitted':
      return showFitted(data.fitted);
    case 'answers':
      return cards.forEach((card, i) => card.show(data.answers[i], data.problems.get(card.column.name)));
  }
}

function open(file: File | undefined): void {
  if (!file) return;
  reset();
  progress.removeAttribute('value');
  setStatus(`Reading ${file.name}…`, true);
  worker = new Worker(new URL('worker.js', import.meta.url), { type: 'module' });
  worker.onmessage = receive;
  worker.onerror = ({ message = 'its script did not load' }) =>
    reset(`The worker failed: ${message}. Reload the page.`);
  send({ type: 'fit', file });
}

function query(): void {
  const given = cards.filter(({ value }) => value !== null).map(({ column, value }) => [column.name, value]);
  send({ type: 'query', given: Object.fromEntries(given) });
}

picker.onchange = () => {
  open(picker.files?.[0]);
  picker.value = ''; // so that the same file can be chosen again
};
byId('example').onclick = () =>
  fetch('penguins.csv')
    .then(async (response) => open(new File([await response.blob()], 'penguins.csv')))
    .catch((error: Error) => reset(`The example did not load: ${error.message}`));
byId('cancel').onclick = () => reset();
byId('plots').oninput = query;
byId('clear').onclick = () => {
  for (const card of cards) card.clear();
  query();
};
for (const type of ['dragover', 'dragleave', 'drop'] as const) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle('dragging', type === 'dragover');
    if (type === 'drop') open(event.dataTransfer?.files[0]);
  });
}
