import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { TableModel } from '@tensorweave/tables';
import { bundleHandlers } from './bundle.js';

const folder = mkdtempSync(join(tmpdir(), 'tensorweave-'));
const rows = Array.from({ length: 200 }, (_, i) => ({
  kind: i % 2 ? 'pea' : 'melón',
  note: '"'.repeat(400) + (i % 2),
  grams: (i % 2 ? 1 : 900) + Math.sin(i) ** 2,
  ripe: i % 3 === 0,
}));
let model: TableModel;
let bundles: { lambda: string; fetch: string };

beforeAll(async () => {
  model = await TableModel.fit(rows, { units: 4, epochs: 10 });
  writeFileSync(join(folder, 'fruit.model'), model.toBytes());
  bundles = await bundleHandlers(join(folder, 'fruit.model'), folder);
});
afterAll(() => rmSync(folder, { recursive: true }));

/** The same JSON, with room for float32 rounding in its numbers. */
const nearly = (value: unknown) =>
  JSON.parse(JSON.stringify(value), (_, item) => (typeof item === 'number' ? expect.closeTo(item, 2) : item));

it('bundles the Lambda handler into at most 150 kB', () => {
  expect(statSync(bundles.lambda).size).toBeLessThanOrEqual(150_000);
});

describe.each(['lambda', 'fetch'])('the bundled handler on a %s host', (kind) => {
  let host: ChildProcess;
  let origin: string;
  beforeAll(async () => {
    const script = join(__dirname, 'testing/host.mjs');
    const args = [script, kind, bundles[kind]];
    host = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
    origin = `http://127.0.0.1:${Number(await once(host.stdout!, 'data'))}`;
  });
  afterAll(() => void host.kill());

  async function post(path: string, fields: unknown) {
    const body = typeof fields === 'string' ? fields : JSON.stringify(fields);
    const response = await fetch(origin + path, { method: 'POST', body });
    expect(response.headers.get('content-type')).toBe('application/json');
    return { status: response.status, ...(await response.json()) };
  }

  it('answers as the model does in this process, and starts no thread', async () => {
    const some = [rows[0], { kind: 'melón', grams: null }, { kind: 'pea', grams: 900.5 }];
    const given = { kind: 'pea' };
    const cases = [
      ['/score', { rows: some }, Array.from(model.score(some))],
      ['/stage/impute/', { rows: some }, model.impute(some)],
      ['/anomaly', { rows: some, fields: 1 }, model.anomaly(some, { fields: 1 })],
      ['/query', { column: 'grams', given }, model.query('grams', { given })],
      ['/sample', { count: 5, seed: 3, given }, model.sample({ count: 5, seed: 3, given })],
    ] as const;
    for (const [path, fields, expected] of cases) {
      expect(await post(path, fields)).toEqual({ status: 200, result: nearly(expected), notices: [] });
    }
    expect((await post('/impute', { rows: [{ grams: 900.5 }] })).result[0].kind).toBe('melón');
    expect(await (await fetch(`${origin}/threads`)).text()).toBe('0');
  });

  it('reports an unseen category on every request', async () => {
    for (let i = 0; i < 2; i++) {
      expect((await post('/score', { rows: [{ kind: 'fig' }] })).notices).toEqual([expect.stringContaining('fig')]);
    }
  });

  it.each([
    ['/score', '{"rows": [', /not JSON/],
    ['/score', [], /rows/],
    ['/score', {}, /rows/],
    ['/score', { row: [] }, /"row"/],
    ['/score', { rows: [{}, 7] }, /rows\[1\]/],
    ['/score', { rows: [{ grams: 'heavy' }] }, /grams.*heavy|heavy.*grams/],
    ['/score', { rows: [{ gram: 3 }] }, /"gram"/],
    ['/impute', { rows: [{ grams: [1] }] }, /"grams"/],
    ['/anomaly', { rows: [], fields: -1 }, /fields/],
    ['/query', {}, /column/],
    ['/query', { column: 'colour' }, /"colour"/],
    ['/query', { column: 'grams', quantiles: [2] }, /quantiles/],
    ['/query', { column: 'grams', given: null }, /given/],
    ['/sample', { count: '3' }, /count/],
    ['/sample', { seed: 0.5 }, /seed/],
  ])('answers %s %j with a 400 that names the field', async (path, fields, message) => {
    expect(await post(path, fields)).toEqual({ status: 400, error: expect.stringMatching(message) });
  });

  it('refuses other paths, other methods and oversized bodies', async () => {
    expect((await post('/constructor', {})).status).toBe(404);
    expect((await fetch(`${origin}/score`)).status).toBe(405);
    expect((await post('/score', ' '.repeat(1_000_001))).status).toBe(413);
  });

  it('refuses what would exceed the memory or the reply size of its host', async () => {
    const tooLarge = (message: RegExp) => ({ status: 413, error: expect.stringMatching(message) });
    expect(await post('/sample', { count: 1e9 })).toEqual(tooLarge(/count must be at most 5000/));
    expect(await post('/score', { rows: Array(5001).fill({}) })).toEqual(tooLarge(/at most 5000 rows/));
    expect(await post('/sample', { count: 4000 })).toEqual(tooLarge(/reply would exceed/));
    expect((await post('/sample', { count: 3400 })).status).toBe(200);
  });
});
