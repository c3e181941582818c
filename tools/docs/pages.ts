// Where the docs are. Paths start at the repository's root, which is the working directory.
import { existsSync, readdirSync, readFileSync } from 'node:fs';

export interface Block {
  /** What follows the opening fence, such as `ts no-run`. */
  info: string;
  code: string;
}

const PACKAGES = readdirSync('packages').map((name) => `packages/${name}`);

function filesUnder(folder: string, pattern: RegExp): string[] {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  return names.filter((name) => pattern.test(name)).map((name) => `${folder}/${name.replaceAll('\\', '/')}`);
}

export function pages(): string[] {
  const readmes = ['README.md', ...PACKAGES.map((folder) => `${folder}/README.md`)].filter((path) => existsSync(path));
  return [...readmes, ...filesUnder('docs', /\.md$/)];
}

export function sources(): string[] {
  return PACKAGES.flatMap((folder) => filesUnder(`${folder}/src`, /(?<!\.test|\.test-d)\.ts$/));
}

/** The fenced blocks of a page, or of the doc comments in a source file. */
export function blocksOf(path: string): Block[] {
  const text = readFileSync(path, 'utf8');
  const markdown = path.endsWith('.md') ? text : text.replace(/^ +\* ?/gm, '');
  return Array.from(markdown.matchAll(/^```([^\n]*)\n(.*?)^```$/gms), ([, info, code]) => ({ info, code }));
}
