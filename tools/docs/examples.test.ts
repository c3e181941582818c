// The examples run on the built packages. They share a process, since importing tfjs takes longer than most of them.
// With TENSORWEAVE_EXAMPLES=apart each has its own, which shows one that leans on an earlier one.
import { type ChildProcess, fork } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { transformSync } from 'esbuild';
import { allExamples, unmet } from './examples.js';

let runner: ChildProcess | undefined;

function run(path: string): Promise<{ printed: string[]; error?: string }> {
  const child = (runner ??= fork('tools/docs/run-programs.mjs', {
    execArgv: [],
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  }));
  let stderr = '';
  child.stderr!.removeAllListeners('data').on('data', (chunk) => (stderr += chunk));
  return new Promise((answer) => {
    child
      .removeAllListeners('close')
      .once('close', () => answer({ printed: [], error: `The process ended.\n${stderr}` }));
    child.once('message', answer).send(path);
  });
}

function stop(): void {
  runner?.kill();
  runner = undefined;
}

let failed = false;
afterEach(() => (failed || process.env.TENSORWEAVE_EXAMPLES === 'apart' ? stop() : undefined));
afterAll(stop);

const examples = allExamples().filter(({ runs }) => runs);

it.each(examples.map(({ name, code }) => [name, code]))('runs %s', async (name, code) => {
  const folder = resolve('out/doc-examples', name);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'main.js'), transformSync(code, { loader: 'ts', target: 'es2022' }).code);
  failed = true;
  const { printed, error } = await run(join(folder, 'main.js'));
  if (error) throw new Error(error);
  failed = false;
  const promised = Array.from(code.matchAll(/\/\/ => (.*)/g), ([, text]) => text);
  if (unmet(promised, printed).length > 0) expect(printed).toEqual(promised);
});

it('tells when a promised line is wrong, cut short or out of order', () => {
  expect(unmet(['[1, 2]', '0.5…'], ['[ 1, 2 ]', 'other', '0.53'])).toEqual([]);
  expect(unmet(['1', '0.5', '3', '2'], ['10', '0x5', '2', '3'])).toEqual(['1', '0.5', '2']);
});
