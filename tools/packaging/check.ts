// Packs everything, and installs and uses it as a new user would, in empty folders outside the checkout.
import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { examplesOf } from '../docs/examples.js';
import { followTutorials } from '../docs/tutorials.js';
import { ROOT } from '../testing/root.js';
import { type Workspace, workspaces } from './manifests.js';
import { Project, run } from './project.js';

const WITHOUT_TFJS = ['host', 'kernels', 'circuit-core', 'webgpu', 'tables'];
const scratch = mkdtempSync(join(tmpdir(), 'tensorweave-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

const read = (path: string): Buffer => readFileSync(join(ROOT, path));
const tool = (name: string): string => join(ROOT, 'node_modules/.bin', name);
const entries = workspaces().flatMap((workspace) => workspace.entries);

/** The path of each tarball by its package's name. */
async function pack(...flags: string[]): Promise<Record<string, string>> {
  const { stdout } = await run(ROOT, 'npm', 'pack', '--json', '--pack-destination', scratch, ...flags);
  const packed = Object.values(JSON.parse(stdout)) as { name: string; filename: string }[];
  return Object.fromEntries(packed.map(({ name, filename }) => [name, join(scratch, filename)]));
}

const tarballs = await pack('--workspaces');
let packingRoot: Promise<string> | undefined;
const rootTarballPath = (): Promise<string> => (packingRoot ??= pack().then(({ tensorweave }) => tensorweave));

async function lint(tarball: string, ...flags: string[]): Promise<void> {
  await run(scratch, tool('publint'), 'run', tarball, '--strict');
  await run(scratch, tool('attw'), tarball, '--profile', 'esm-only', '--no-definitely-typed', ...flags);
}

async function checkOneEngine(project: Project, prefix: string): Promise<void> {
  project.write('one-engine.mjs', read('tools/packaging/programs/one-engine.mjs'));
  const { stderr } = await run(project.folder, process.execPath, 'one-engine.mjs', prefix);
  assert.doesNotMatch(stderr, /already|overw?rit|overrid/i);
}

async function checkRoot(name: string, source: string, target: string, env = {}): Promise<Project> {
  const project = new Project(join(scratch, name));
  await project.install({ tensorweave: source }, {}, env);
  project.write('penguins.csv', read('examples/demo/data/penguins.csv'));
  project.write('main-job.mjs', read('tools/packaging/programs/main-job.mjs'));
  const command = join(project.folder, 'node_modules/.bin/tensorweave');
  await run(project.folder, command, 'fit', 'penguins.csv', '--out', 'penguins.model', '--units', '8');
  await run(project.folder, command, 'convert', 'penguins.csv', 'penguins.parquet');
  await run(project.folder, command, 'ui', '--out', 'site');
  assert.match(readFileSync(join(project.folder, 'site/index.html'), 'utf8'), /main\.js/);
  assert.match(
    (await run(project.folder, command, 'doctor')).stdout,
    new RegExp(`Kernels: ${target} .*picks wasm`, 's'),
  );
  await run(project.folder, process.execPath, 'main-job.mjs');
  await project.checkLoads(['tensorweave', ...entries.map((entry) => `tensorweave/${entry}`)]);
  await checkOneEngine(project, 'tensorweave');
  return project;
}

/** The working tree goes into a repository of its own, so that what is not yet committed is checked too. */
async function gitUrl(): Promise<void> {
  const repository = join(scratch, 'repository.git');
  await run(scratch, 'git', 'init', '--quiet', '--bare', repository);
  const settings = ['user.name=check', 'user.email=check@localhost', 'commit.gpgsign=false'].flatMap((s) => ['-c', s]);
  const git = [...settings, `--git-dir=${repository}`, `--work-tree=${ROOT}`];
  await run(ROOT, 'git', ...git, 'add', '--all');
  await run(ROOT, 'git', ...git, 'commit', '--quiet', '--message', 'Snapshot');
  await checkRoot('git', `git+${pathToFileURL(repository).href}`, 'wasm', { CC: 'no-such-compiler' });
}

async function rootTarball(): Promise<void> {
  const tensorweave = await rootTarballPath();
  const project = await checkRoot('root', `file:${tensorweave}`, 'native');
  await run(scratch, tool('publint'), 'run', tensorweave, '--strict');
  project.write('main-job.mts', read('tools/packaging/programs/main-job.mjs').toString().split('\nfor (')[0]);
  project.write('types.cts', entries.map((entry, i) => `export * as part${i} from 'tensorweave/${entry}';`).join('\n'));
  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
  await run(
    project.folder,
    tool('tsc'),
    ...flags,
    '--typeRoots',
    join(ROOT, 'node_modules/@types'),
    'main-job.mts',
    'types.cts',
  );
}

async function installAlone(folder: string, name: string, others = {}): Promise<Project> {
  const project = new Project(join(scratch, folder));
  const sources = Object.fromEntries(Object.entries(tarballs).map(([each, path]) => [each, `file:${path}`]));
  await project.install({ [name]: sources[name], ...others }, sources);
  return project;
}

async function singlePackage({ folder, name, entries }: Workspace): Promise<void> {
  await lint(tarballs[name]);
  const project = await installAlone(folder, name);
  if (WITHOUT_TFJS.includes(folder)) {
    assert.doesNotMatch(readFileSync(join(project.folder, 'package-lock.json'), 'utf8'), /@tensorflow\//);
  }
  await project.checkLoads(entries.map((entry) => `@tensorweave/${entry}`));
  const examples = examplesOf(`packages/${folder}/README.md`).filter(({ runs }) => runs);
  assert(examples.length > 0, 'Its README has no example that runs.');
  for (const example of examples) await project.runProgram(example.name, example.code);
  rmSync(project.folder, { recursive: true });
}

async function besideTfjs(): Promise<void> {
  const project = await installAlone('tfjs', '@tensorweave/tensordict', { '@tensorflow/tfjs': '~4.22.0' });
  await checkOneEngine(project, '@tensorweave');
}

async function installCommand(): Promise<void> {
  const project = new Project(join(scratch, 'light'));
  project.write('package.json', '{ "private": true, "type": "module" }');
  await run(ROOT, process.execPath, 'tools/dist/packaging/install.js', project.folder, 'io', '--light');
  const { stdout } = await project.runProgram(
    'formats',
    `import { convert, readTable } from '@tensorweave/io/tables';
    await convert(${JSON.stringify(join(ROOT, 'examples/demo/data/penguins.csv'))}, 'penguins.parquet');
    console.log((await readTable('penguins.parquet')).numRows);
    await convert('penguins.parquet', 'penguins.h5').catch((error) => console.log(error.message));`,
  );
  assert.match(stdout, /^344\n.*npm install h5wasm/);
}

describe('a new user', { concurrency: 2 }, () => {
  test('the git URL, without a C compiler', gitUrl);
  test('the root tarball', rootTarball);
  test('the tutorials', () => rootTarballPath().then(() => followTutorials(join(scratch, 'tutorials'))));
  test('the install command, without the heavy formats', installCommand);
  test('one engine with @tensorflow/tfjs', besideTfjs);
  for (const each of workspaces()) test(`${each.name} alone`, () => singlePackage(each));
});
