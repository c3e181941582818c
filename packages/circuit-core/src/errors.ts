/** A circuit, a parameter graph or a query was refused. The message names the part at fault. */
export class CircuitError extends Error {
  override name = 'CircuitError';
  readonly code = 'TW_CIRCUIT';
}

/** Gives a `CircuitError` the place where it arose, for rethrowing. Other errors pass unchanged. */
export function locate(error: unknown, place: string): unknown {
  return error instanceof CircuitError ? new CircuitError(`${place}: ${error.message}`) : error;
}

const SHOWN_ITEMS = 8;
const SHOWN_CHARACTERS = 80;

/** A value as it appears in a message, cut short if it is long. */
export function show(value: unknown): string {
  if (!Array.isArray(value)) return showItem(value);
  const more = value.length > SHOWN_ITEMS ? `, … ${value.length - SHOWN_ITEMS} more` : '';
  return `[${value.slice(0, SHOWN_ITEMS).map(showItem).join(', ')}${more}]`;
}

function showItem(value: unknown): string {
  if (typeof value === 'string') {
    return JSON.stringify(value.length > SHOWN_CHARACTERS ? `${value.slice(0, SHOWN_CHARACTERS)}…` : value);
  }
  if (Array.isArray(value)) return 'a list';
  if (typeof value === 'function') return 'a function';
  return typeof value === 'object' && value !== null ? 'an object' : String(value);
}
