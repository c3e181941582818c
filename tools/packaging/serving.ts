// Serves models from workerd, Deno and Bun and from three bundlers' output, and compares the answers with Node's.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { random, selectBackend, tf } from '@tensorweave/backend';
import { TableModel } from '@tensorweave/tables/inference';
import { fromModule } from '@tensorweave/nn';
import { build, type BuildOptions } from 'esbuild';
import { launchChromium } from '../browser/checks/chromium.js';
import { serve } from '../browser/site.js';
import { actionsOf, exportPolicy, makeAgent } from '#examples/ppo.js';
import { bundleHandlers } from '#examples/serverless/bundle.js';
import { ROOT } from '../testing/root.js';
import { runtime, RUNTIMES, startWorker } from './hosts.js';
import { run } from './project.js';

const [givenModel] = process.argv.slice(2);
const folder = join(RUNTIMES, 'project');
const at = (path: string): string => join(folder, path);
const printed = async (command: string, ...args: string[]) => JSON.parse((await run(folder, command, ...args)).stdout);

function write(path: string, contents: string | Uint8Array): void {
  mkdirSync(dirname(at(path)), { recursive: true });
  writeFileSync(at(path), contents);
}

const bundle = (contents: string, outfile: string, options: BuildOptions = {}) =>
  build({ stdin: { contents, resolveDir: folder }, outfile: at(outfile), bundle: true, format: 'esm', ...options });

/** Equal but for rounding, which relaxed SIMD and each engine's own `Math.log` change. */
function assertNear(actual: unknown, expected: unknown, path = 'answers'): void {
  if (typeof expected === 'number')
    assert(
      Math.abs((actual as number) - expected) <= 1e-4 * Math.max(1, Math.abs(expected)),
      `${path}: ${actual}, not ${expected}`,
    );
  else if (typeof expected !== 'object' || expected === null) assert.equal(actual, expected, path);
  else {
    assert.deepEqual(Object.keys(actual ?? {}), Object.keys(expected), path);
    for (const [key, value] of Object.entries(expected)) assertNear((actual as never)[key], value, `${path}.${key}`);
  }
}

rmSync(folder, { recursive: true, force: true });
write('package.json', '{ "private": true, "type": "module" }');
for (const name of ['penguin-questions.mjs', 'served.mjs', 'bundled.mjs'])
  cpSync(join(ROOT, 'tools/packaging/programs', name), at(name));
if (givenModel) cpSync(givenModel, at('penguins.model'));
else {
  const [command, data] = ['packages/cli/bin/tensorweave.js', 'examples/demo/data/penguins.csv'];
  await run(ROOT, process.execPath, command, 'fit', data, '--out', at('penguins.model'));
}
await bundleHandlers(at('penguins.model'), at('table'));

await selectBackend('wasm');
const { policy } = makeAgent(0);
// A new policy is all but indifferent, and its actions would be the seed's alone.
for (const weight of fromModule(policy).values({ includeNested: true, leavesOnly: true }))
  (weight as tf.Variable).assign(tf.mul(weight as tf.Tensor, (weight as tf.Tensor).shape[1] === 2 ? 200 : 1));
await exportPolicy(policy, at('policy'));

const { askAll, ROWS } = await import(pathToFileURL(at('penguin-questions.mjs')).href);
const inNode = askAll(await TableModel.fromBytes(readFileSync(at('penguins.model'))));
const observations = Float32Array.from({ length: 140 }, (_, i) => ((i * 37) % 101) / 50 - 1);
const [cart, pole] = [observations, observations.toReversed()].map((values) => tf.tensor(values, [70, 2]));
const actions = actionsOf(policy, { cart, pole }, random.key(7)).action.arraySync();
const served = { compiled: inNode, opened: inNode, actions };
const bundled = {
  backend: 'wasm',
  logProb: [0, 1].map((x) => -(x * x) / 8 - Math.log(8 * Math.PI) / 2),
  compiled: inNode,
};

async function inWorkerd(date: string, flags: string[], opensAtStart: boolean): Promise<void> {
  write(
    'worker.js',
    `import { answers, open } from './served.mjs';
    import policy from './policy/model.wasm';
    import table from './table/model.wasm';
    const early = ${opensAtStart} && await open();
    export default { fetch: async () => Response.json(await answers({ policy, table }, early || await open())) };`,
  );
  using worker = await startWorker(folder, 'worker.js', date, flags);
  const response = await fetch(worker.origin);
  assert(response.ok, worker.output());
  assertNear(await response.json(), served);
  const warnings = worker.output().split('plain JavaScript').length - 1;
  assert.equal(warnings, opensAtStart && date >= '2025-06-01' ? 0 : 1, worker.output());
}

async function wranglerExample(): Promise<void> {
  const [date] = /\d{4}-\d\d-\d\d/.exec(readFileSync(at('table/wrangler.jsonc'), 'utf8'))!;
  using worker = await startWorker(at('table'), 'worker.js', date);
  const post = (body: string) => fetch(`${worker.origin}/score`, { method: 'POST', body });
  assertNear(await (await post(JSON.stringify({ rows: ROWS }))).json(), { result: inNode.score, notices: [] });
  assert.equal((await post('{"rows":[{"Specie":"Adelie"}]}')).status, 400);
}

async function inRuntime(command: string, ...args: string[]): Promise<void> {
  const program =
    "import { answers, open } from './served.mjs'; console.log(JSON.stringify(await answers({}, await open())));";
  await bundle(program, 'main.js', { target: 'es2022', loader: { '.model': 'binary' }, external: ['*/model.js'] });
  assertNear(await printed(command, ...args, 'main.js'), served);
}

async function byEsbuild(): Promise<void> {
  const program = "import { report } from './bundled.mjs'; console.log(JSON.stringify(await report()));";
  await bundle(program, 'esbuild/main.mjs', { platform: 'node' });
  cpSync(at('table/model.wasm'), at('esbuild/model.wasm')); // esbuild copies no file that a URL names
  assertNear(await printed(process.execPath, 'esbuild/main.mjs'), bundled);
}

async function byVite(): Promise<void> {
  write('index.html', '<script type="module">import { report } from "./bundled.mjs"; window.report = report;</script>');
  await run(folder, runtime('vite'), 'build');
  const files = (readdirSync(at('dist'), { recursive: true }) as string[]).filter((name) => name.includes('.'));
  const { url, server } = await serve(new Map(files.map((name) => [`/${name}`, readFileSync(at(`dist/${name}`))])));
  const browser = await launchChromium();
  try {
    const page = await browser.newPage();
    await page.goto(url);
    assertNear(await page.evaluate('report()'), bundled);
  } finally {
    await browser.close();
    server.close();
  }
}

async function byNext(): Promise<void> {
  write(
    'app/route.js',
    `import { report } from '../bundled.mjs';
    export const dynamic = 'force-dynamic';
    export const GET = async () => Response.json(await report());`,
  );
  await run(folder, runtime('next'), 'build');
  const child = spawn(runtime('next'), ['start', '--hostname', '127.0.0.1', '--port', '0'], { cwd: folder });
  try {
    let output = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
    while (!output.includes('Ready') && child.exitCode === null)
      await Promise.race([once(child.stdout, 'data'), once(child, 'exit')]);
    const response = await fetch(/http:\/\/127\.0\.0\.1:\d+/.exec(output)?.[0] ?? assert.fail(output));
    assert(response.ok, output);
    assertNear(await response.json(), bundled);
  } finally {
    child.kill();
  }
}

async function shakesOut(): Promise<void> {
  const options = { minify: true, metafile: true } as const;
  const { metafile } = await bundle("export { Normal } from '@tensorweave/distributions';", 'normal.js', options);
  const [{ inputs }] = Object.values(metafile!.outputs);
  const kept = Object.keys(inputs).filter((path) => path.includes('/distributions/') && inputs[path].bytesInOutput > 0);
  assert(kept.some((path) => basename(path) === 'normal.js'));
  assert.deepEqual(
    kept.filter((path) => /gamma|beta|categorical|mixture|dirichlet|bernoulli/.test(basename(path))),
    [],
  );
}

function tableIsSmall(): void {
  const { size } = statSync(at('table/model.js'));
  assert(size <= 80_000, `model.js has ${size} bytes. Put what the penguins do not need under a name in HAS.`);
}

function policyIsSmall(): void {
  const bytes = statSync(at('policy/model.js')).size + statSync(at('policy/model.wasm')).size;
  const weights = 4 * (5 * 64 + 65 * 64 + 65 * 2);
  console.log(`The exported policy has ${bytes - weights} bytes beside its weights.`);
  assert(bytes - weights < 60_000);
}

async function typesRows(): Promise<void> {
  write(
    'typed.ts',
    `import { load } from './table/model.js';
    import * as policy from './policy/model.js';
    const model = await load();
    const share: number = model.query('Species', { where: { 'Body Mass (g)': { above: 4 } } }).probabilities.Gentoo;
    const mass: number = model.impute({ Island: 'Dream' })['Body Mass (g)'];
    const written: string = model.speller('Sex')(model.imputations({}).toRecords()[0].Sex ?? null);
    const action: Int32Array = (await policy.load())({ cart: [0, 0], pole: [0, 0] }, { seed: 1 }).action;
    // @ts-expect-error
    model.score({ Island: 'Atlantis' });
    // @ts-expect-error
    model.query('Colour');`,
  );
  const flags = ['--ignoreConfig', '--noEmit', '--strict', '--module', 'nodenext', '--lib', 'es2022'];
  await run(folder, join(ROOT, 'node_modules/.bin/tsc'), ...flags, 'typed.ts');
}

test('workerd, opening at the start', () => inWorkerd('2025-06-01', ['nodejs_compat'], true));
test('workerd of an old date, opening at the start', () => inWorkerd('2023-01-01', [], true));
test('workerd, opening in the handler', () => inWorkerd('2025-09-01', [], false));
test('the wrangler example in workerd', wranglerExample);
test('Node', () => inRuntime(process.execPath));
test('Deno', () => inRuntime(runtime('deno'), 'run', '--allow-read', '--allow-env', '--allow-sys'));
test('Bun', () => inRuntime(runtime('bun'), '--no-install'));
test('esbuild', byEsbuild);
test('Vite', byVite);
test('Next.js', byNext);
test('unused distributions shake out', shakesOut);
test('the size of the compiled table model', tableIsSmall);
test('the size of the exported policy', policyIsSmall);
test('the types of rows', typesRows);
