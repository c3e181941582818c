// What both handlers share: from a request's method, path and body to a status and JSON.
import type { Notice, ReadingOptions, TableModel } from '@tensorweave/tables/inference';

/** What `load` of a compiled model gives, or `TableModel.fromBytes`. */
export type Model = Pick<TableModel, 'columns' | 'score' | 'impute' | 'anomaly' | 'query' | 'sample'>;

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string;
}

/** A body that was too long to read is undefined. */
export type Service = (method: string, path: string, body: string | undefined) => Reply;

export const MOST_REQUEST_BYTES = 1_000_000;
/** Lambda allows 6 MiB, of which the headers and the notices take a little. */
const MOST_REPLY_BYTES = 6_000_000;
/** Rows times the model's columns. It keeps a request within the 128 MB of a Worker, and of a default Lambda. */
const MOST_CELLS = 20_000;
const MOST_NOTICES = 20;

/** The fields of a request. Only `rows` is checked here: the model checks the others, and names the one at fault. */
interface Fields {
  rows: object[];
  column: string;
  count?: number;
}

interface Route {
  fields: string[];
  run(model: Model, fields: Fields & ReadingOptions): unknown;
}

const ROUTES: Record<string, Route> = {
  score: { fields: ['rows'], run: (model, { rows, ...options }) => Array.from(model.score(rows, options)) },
  impute: { fields: ['rows'], run: (model, { rows, ...options }) => model.impute(rows, options) },
  anomaly: { fields: ['rows', 'fields'], run: (model, { rows, ...options }) => model.anomaly(rows, options) },
  query: {
    fields: ['column', 'given', 'quantiles'],
    run: (model, { column, ...options }) => model.query(column, options),
  },
  sample: { fields: ['count', 'seed', 'given'], run: (model, options) => model.sample(options) },
};

const isObject = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

function refuse(message: string, status = 400): never {
  throw new Refusal(message, status);
}

function checkRecord(name: string, record: unknown): void {
  if (!isObject(record)) refuse(`${name} must be an object of values by column.`);
  for (const [column, cell] of Object.entries(record)) {
    if (typeof cell === 'object' && cell) refuse(`${name}: "${column}" must be a number, text, a boolean or null.`);
  }
}

function parse(body: string, known: string[], mostRows: number): Fields {
  let fields: Record<string, unknown>;
  try {
    fields = JSON.parse(body || '{}');
  } catch (error) {
    refuse(`The body is not JSON: ${(error as Error).message}`);
  }
  if (!isObject(fields)) refuse(`The body must be an object. Its fields are ${known.join(', ')}.`);
  for (const name in fields)
    if (!known.includes(name)) refuse(`"${name}" is not one of the fields ${known.join(', ')}.`);
  const { rows, column, given = {}, count, seed = 0 } = fields;
  if (known.includes('rows')) {
    if (!Array.isArray(rows)) refuse('rows must be a list of objects.');
    if (rows.length > mostRows) refuse(`Send at most ${mostRows} rows at a time.`, 413);
    rows.forEach((row, index) => checkRecord(`rows[${index}]`, row));
  }
  if (known.includes('column') && typeof column !== 'string') refuse("column must be a column's name.");
  if (Number(count) > mostRows) refuse(`count must be at most ${mostRows}.`, 413);
  if (!Number.isSafeInteger(seed)) refuse('seed must be a whole number.');
  checkRecord('given', given);
  return fields as unknown as Fields;
}

/** The result as JSON. It is measured item by item, as Lambda will carry it: inside another JSON text. */
function jsonOf(result: unknown): string {
  const encoder = new TextEncoder();
  let bytes = 0;
  const texts = (Array.isArray(result) ? result : [result]).map((item) => {
    const text = JSON.stringify(item);
    bytes += encoder.encode(JSON.stringify(text)).length;
    if (bytes > MOST_REPLY_BYTES) refuse(`The reply would exceed ${MOST_REPLY_BYTES} bytes. Ask for fewer rows.`, 413);
    return text;
  });
  return Array.isArray(result) ? `[${texts}]` : texts[0];
}

const reply = (status: number, body: string, headers = {}): Reply => ({
  status,
  headers: { 'content-type': 'application/json', ...headers },
  body,
});

const failure = (status: number, error: string, headers = {}): Reply =>
  reply(status, JSON.stringify({ error }), headers);

/** Answers `POST …/score`, `/impute`, `/anomaly`, `/query` and `/sample`. */
export function createService(model: Model): Service {
  const mostRows = Math.ceil(MOST_CELLS / model.columns.length);
  return (method, path, body) => {
    const name = path.split('/').findLast(Boolean) ?? '';
    if (!Object.hasOwn(ROUTES, name)) return failure(404, `Use /${Object.keys(ROUTES).join(', /')}.`);
    if (method !== 'POST') return failure(405, 'Use POST.', { allow: 'POST' });
    if (body === undefined) return failure(413, `The body exceeds ${MOST_REQUEST_BYTES} bytes.`);
    const notices: string[] = [];
    const onNotice = ({ message }: Notice): unknown =>
      notices.length < MOST_NOTICES && notices.push(message.slice(0, 1000));
    try {
      const { fields, run } = ROUTES[name];
      const result = jsonOf(run(model, { ...parse(body, fields, mostRows), onNotice }));
      return reply(200, `{"result":${result},"notices":${JSON.stringify(notices)}}`);
    } catch (error) {
      if (error instanceof Refusal) return failure(error.status, error.message);
      // By code, since a compiled model has its own copy of the class.
      if ((error as { code?: string }).code === 'TW_CIRCUIT') return failure(400, (error as Error).message);
      throw error;
    }
  };
}
