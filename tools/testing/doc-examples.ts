import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Check, ROOT, runNode, type Tally } from './tally.js';

const FOLDER = join(ROOT, 'out/doc-examples');

export interface Example {
  name: string;
  code: string;
  runs: boolean;
}

function pages(): string[] {
  const readmes = readdirSync(join(ROOT, 'packages')).map((name) => `packages/${name}/README.md`);
  const manual = readdirSync(join(ROOT, 'docs'), { recursive: true }).map((name) => `docs/${name}`);
  return ['README.md', ...readmes, ...manual].filter((page) => page.endsWith('.md') && existsSync(join(ROOT, page)));
}

/** A `ts` block with an import starts a program, and one without continues the last. `ts no-run` is only compiled. */
export function examplesOf(page: string): Example[] {
  const examples: Example[] = [];
  const text = readFileSync(join(ROOT, page), 'utf8');
  for (const [, flag, code] of text.matchAll(/^```ts( no-run)?\n(.*?)^```$/gms)) {
    if (/^import /m.test(code) || examples.length === 0) {
      examples.push({ name: `${page.replace(/\W/g, '-')}-${examples.length + 1}`, code: '', runs: !flag });
    }
    examples[examples.length - 1].code += code;
  }
  return examples;
}

/** Type tests and the docs' examples are compiled as a user's code is: against the built declarations. */
async function compile(examples: Example[]): Promise<Tally> {
  rmSync(FOLDER, { recursive: true, force: true });
  mkdirSync(FOLDER, { recursive: true });
  for (const { name, code } of examples) writeFileSync(join(FOLDER, `${name}.ts`), code);
  const compilerOptions = { composite: false, tsBuildInfoFile: null, verbatimModuleSyntax: false, rootDir: ROOT };
  const include = ['*.ts', '../../packages/*/src/**/*.test-d.ts'];
  const config = { extends: '../../tsconfig.base.json', compilerOptions, include, exclude: [] };
  writeFileSync(join(FOLDER, 'tsconfig.json'), JSON.stringify(config));
  const { ok, output } = await runNode(['node_modules/typescript/bin/tsc', '-p', FOLDER]);
  return { name: 'types of examples and type tests', passed: Number(ok), failed: Number(!ok), report: output };
}

async function run({ name }: Example): Promise<Tally> {
  const scratch = join(FOLDER, name);
  mkdirSync(scratch);
  const { ok, output } = await runNode([join(FOLDER, 'dist/out/doc-examples', `${name}.js`)], scratch);
  return { name: `example ${name}`, passed: Number(ok), failed: Number(!ok), report: output };
}

/** Compiles the examples of the pages whose path contains `only`, and gives the checks that run them. */
export async function docChecks(only = ''): Promise<Check[]> {
  const examples = pages()
    .filter((page) => page.includes(only))
    .flatMap(examplesOf);
  const compiled = await compile(examples);
  return [async () => compiled, ...examples.filter(({ runs }) => runs).map((example) => () => run(example))];
}
