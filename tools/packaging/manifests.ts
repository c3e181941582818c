import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../testing/root.js';

export interface Workspace {
  /** Without the scope, such as `circuits`. */
  folder: string;
  name: string;
  /** Its public entry points without the scope, such as `circuits/inference`. */
  entries: string[];
  /** The names of the other packages that it depends on. */
  uses: string[];
}

export function workspaces(): Workspace[] {
  return readdirSync(join(ROOT, 'packages')).flatMap((folder) => {
    const path = join(ROOT, 'packages', folder, 'package.json');
    if (!existsSync(path)) return [];
    const { name, exports, dependencies = {} } = JSON.parse(readFileSync(path, 'utf8'));
    const uses = Object.keys(dependencies).filter((each) => each.startsWith('@tensorweave/'));
    const subpaths = Object.keys(exports).filter((subpath) => !subpath.startsWith('./internal'));
    return [{ folder, name, uses, entries: subpaths.map((subpath) => folder + subpath.slice(1)) }];
  });
}
