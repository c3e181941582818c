// A compiled model of the penguins: its size, a cold start for each query, a handler's memory, and workerd's CPU time.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { readTable } from '@tensorweave/io/tables';
import { TableModel } from '@tensorweave/tables';
import { bundleHandlers } from '#examples/serverless/bundle.js';
import { runtime, startWorker } from '../packaging/hosts.js';
import { ROOT } from '../testing/root.js';
import { median, type Section } from './harness.js';
import { inScratch } from './scratch.js';

const STARTS = 15;
const [BATCHES, COPIES] = [20, 30];
const QUESTIONS = join(ROOT, 'tools/packaging/programs/penguin-questions.mjs');

// Extra certificates slow every start of Node, the empty one too, which flatters a ratio.
const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined, TENSORWEAVE_KERNELS: 'wasm' };

function runScript(folder: string, code: string): { printed: string; ms: number } {
  writeFileSync(join(folder, 'script.js'), code);
  const start = performance.now();
  const printed = execFileSync(process.execPath, ['script.js'], { cwd: folder, encoding: 'utf8', env });
  return { printed, ms: performance.now() - start };
}

async function coldStarts(folder: string): Promise<Section> {
  const rows = Object.entries((await import(pathToFileURL(QUESTIONS).href)).QUESTIONS).map(([query, ask]) => {
    const head = readFileSync(QUESTIONS, 'utf8').split('export const QUESTIONS')[0];
    const code = `import { load } from './model.js';\n${head}\nif (!(${ask})(await load())) process.exit(1);`;
    // The two take turns, so that a busy moment costs them alike.
    const rounds = Array.from({ length: STARTS }, () => [runScript(folder, '').ms, runScript(folder, code).ms]);
    const [empty, answering] = [0, 1].map((i) => median(rounds.map((round) => round[i])));
    return { query, 'empty Node, ms': empty, 'answering, ms': answering, ratio: answering / empty };
  });
  return { title: `From process start to one answer and exit, median of ${STARTS}`, rows };
}

function peakMemory(folder: string): Section {
  const { printed } = runScript(
    folder,
    `import { handler } from './lambda.mjs';
    async function post(path, fields) {
      const { statusCode, body } = await handler({ httpMethod: 'POST', path, body: JSON.stringify(fields) });
      if (statusCode !== 200) throw new Error(body);
      return JSON.parse(body).result;
    }
    for (let round = 0; round < 2; round++) {
      const rows = (await post('/sample', { count: 2858 })).map((row) => ({ ...row, Sex: null }));
      for (const path of ['/score', '/impute', '/anomaly']) await post(path, { rows });
    }
    console.log(process.resourceUsage().maxRSS);`,
  );
  return { title: 'The Lambda handler after the largest requests', rows: [{ 'peak MiB': Number(printed) / 1024 }] };
}

/** Of all the threads of a process, on Linux. */
const cpuMs = (pid: number): number =>
  readdirSync(`/proc/${pid}/task`).reduce(
    (sum, task) => sum + parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8')) / 1e6,
    0,
  );

async function inWorkerd(folder: string, records: object[]): Promise<Section> {
  const work = `const rows = Array(${COPIES}).fill(${JSON.stringify(records)}).flat();
    const batches = () => { let sum = 0; for (let i = 0; i < ${BATCHES}; i++) sum += model.score(rows)[0]; return sum; };`;
  writeFileSync(
    join(folder, 'timed.js'),
    `import { load } from './model.js';
    import module from './model.wasm';
    const model = await load({ module });
    ${work}
    const jobs = { nothing: () => 0, first: () => model.score(rows[0])[0], batches };
    export default { fetch: ({ url }) => Response.json(jobs[url.split('/').pop()]()) };`,
  );
  using worker = await startWorker(folder, 'timed.js', '2025-09-01');
  async function time(job: string): Promise<number> {
    const before = cpuMs(worker.pid);
    await (await fetch(`${worker.origin}/${job}`)).json();
    return cpuMs(worker.pid) - before;
  }
  const [, first, , batches] = [
    await time('nothing'),
    await time('first'),
    await time('batches'),
    await time('batches'),
  ];
  const { printed } = runScript(
    folder,
    `import { readFileSync } from 'node:fs';
    import { TableModel } from ${JSON.stringify(import.meta.resolve('@tensorweave/tables/inference'))};
    const model = await TableModel.fromBytes(readFileSync('penguins.model'), { threads: 1 });
    ${work}
    batches();
    const before = process.cpuUsage();
    batches();
    const { user, system } = process.cpuUsage(before);
    console.log((user + system) / 1000);`,
  );
  const [ours, inNode] = [batches / BATCHES, Number(printed) / BATCHES];
  return {
    title: `CPU time in workerd, and on Node's wasm target with one thread; a batch has ${COPIES * records.length} rows`,
    rows: [{ 'first score, ms': first, 'batch, ms': ours, 'Node, ms': inNode, ratio: ours / inNode }],
  };
}

export default function serverless(): Promise<Section[]> {
  return inScratch(async (inFolder) => {
    const folder = inFolder('');
    const table = await readTable(join(ROOT, 'examples/demo/data/penguins.csv'));
    writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
    writeFileSync(join(folder, 'penguins.model'), (await TableModel.fit(table)).toBytes());
    await bundleHandlers(join(folder, 'penguins.model'), folder);
    const sizes = ['model.js', 'model.wasm'].map((file) => ({ file, kB: statSync(join(folder, file)).size / 1000 }));
    const sections = [{ title: 'The compiled model', rows: sizes }, await coldStarts(folder), peakMemory(folder)];
    return existsSync(runtime('workerd')) ? [...sections, await inWorkerd(folder, table.toRecords())] : sections;
  });
}
