// node webgpu.js: a circuit fits and scores on the webgpu engine in Chromium, under either backend.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ROOT } from '../../testing/root.js';
import { assertClose } from '../../webgpu/agreement.js';
import { bundle, serve } from '../site.js';
import { launchChromium } from './chromium.js';

const PROGRAM = `
import { ops, selectBackend } from '@tensorweave/backend';
import { compile, hiddenTreeCircuit } from '@tensorweave/circuits';
export async function run(backend, engine) {
  await selectBackend(backend);
  const circuit = hiddenTreeCircuit({ parents: [-1, 0, 0], input: { type: 'categorical', categories: 3 }, units: 5 });
  const rows = Array.from({ length: 30 }, (_, i) => [i % 3, i % 4 ? i % 2 : NaN, i % 3]);
  const model = await compile(circuit, { engine });
  await model.fit(rows, { epochs: 2, batchSize: 16 });
  return { engine: model.engine, scores: [...(await ops.exp(await model.logProbAsync(rows)).data())] };
}`;

const site = await bundle({ stdin: { contents: PROGRAM, resolveDir: ROOT }, splitting: true });
const { url, server } = await serve(site.set('/index.html', ''));
await using browser = await launchChromium();
const page = await browser.newPage();
await page.goto(url);
const run = (backend: string, engine: string): Promise<{ engine: string; scores: number[] }> =>
  page.evaluate(async ([path, ...args]) => (await import(path)).run(...args), ['/stdin.js', backend, engine]);

for (const backend of ['cpu', 'webgpu']) {
  await test(`the webgpu engine on the ${backend} backend`, async () => {
    const [expected, actual] = [await run('cpu', 'fused'), await run(backend, 'webgpu')];
    assert.equal(actual.engine, 'webgpu');
    assertClose('probabilities', actual.scores, expected.scores, 1e-5);
  });
}
server.close();
