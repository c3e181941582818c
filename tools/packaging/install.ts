// npm run install-into -- PROJECT PACKAGE... [--light]: installs single packages, with those of ours that they need.
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ROOT } from '../testing/root.js';
import { workspaces } from './manifests.js';

const TARBALLS = 'tensorweave-packages';

function withDependencies(wanted: readonly string[]): string[] {
  const all = workspaces();
  const names = new Set(wanted.map((name) => (name.startsWith('@') ? name : `@tensorweave/${name}`)));
  for (const name of names) {
    const workspace = all.find((each) => each.name === name);
    if (!workspace)
      throw new Error(`There is no package ${name}. Choose from ${all.map(({ folder }) => folder).join(', ')}.`);
    for (const dependency of workspace.uses) names.add(dependency);
  }
  return [...names];
}

/** The npm that runs this script, since on Windows "npm" is no program. */
function npm(cwd: string, ...args: string[]): string {
  const [command, ...first] = process.env.npm_execpath ? [process.execPath, process.env.npm_execpath] : ['npm'];
  return execFileSync(command, [...first, ...args], { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
}

try {
  const args = process.argv.slice(2);
  const [given, ...wanted] = args.filter((word) => word !== '--light');
  if (wanted.length === 0) throw new Error('Usage: npm run install-into -- PROJECT PACKAGE... [--light]');
  const [project, names] = [resolve(process.env.INIT_CWD ?? '.', given), withDependencies(wanted)];
  mkdirSync(join(project, TARBALLS), { recursive: true });
  const choice = names.flatMap((name) => ['--workspace', name]);
  const listing = npm(ROOT, 'pack', '--json', '--pack-destination', join(project, TARBALLS), ...choice);
  const files = Object.values<{ filename: string }>(JSON.parse(listing)).map(
    ({ filename }) => `./${TARBALLS}/${filename}`,
  );
  const omitted = args.includes('--light') ? ['--omit=optional'] : [];
  console.log(npm(project, 'install', '--prefix', project, '--no-audit', '--no-fund', ...omitted, ...files).trim());
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
