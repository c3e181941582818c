import { element } from './dom.js';
import type { Excerpt } from './messages.js';

export function excerptView({ caption, names, rows }: Excerpt): HTMLElement[] {
  const head = element('tr', '', ...names.map((name) => element('th', '', name)));
  const body = rows.map((cells) =>
    element('tr', '', ...cells.map(({ text, marked }) => element('td', marked ? 'marked' : '', text))),
  );
  const table = element('table', '', element('thead', '', head), element('tbody', '', ...body));
  return [element('p', '', caption), ...(rows.length ? [element('div', 'scroll', table)] : [])];
}
