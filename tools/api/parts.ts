import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ROOT } from '../testing/root.js';
import { readCommandLine } from './command-line.js';
import { readDeclarations } from './declarations.js';

const FOLDER = join(ROOT, 'tools/api/record');

/** The public API of a package or of the command, beside its record. */
export interface Part {
  readonly name: string;
  readonly path: string;
  readonly lines: ReadonlySet<string>;
  /** The lines that are gone or changed, after a `-`, and the new ones, after a `+`. */
  readonly changes: readonly string[];
}

export async function readParts(): Promise<Part[]> {
  const present = readDeclarations().set('command', await readCommandLine());
  const names = new Set([...present.keys(), ...readdirSync(FOLDER).map((file) => basename(file, '.txt'))]);
  return [...names].map((name) => {
    const path = join(FOLDER, `${name}.txt`);
    const before = new Set(existsSync(path) ? readFileSync(path, 'utf8').split('\n').filter(Boolean) : []);
    const lines = present.get(name) ?? new Set();
    const gone = [...before].filter((line) => !lines.has(line)).map((line) => `- ${line}`);
    const added = [...lines].filter((line) => !before.has(line)).map((line) => `+ ${line}`);
    return { name, path, lines, changes: [...gone, ...added] };
  });
}
