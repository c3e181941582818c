// npm run api: rewrites the record of the public API, and prints what has changed.
import { rmSync, writeFileSync } from 'node:fs';
import { readParts } from './parts.js';

for (const { name, path, lines, changes } of await readParts()) {
  if (changes.length === 0) continue;
  console.log([`${name}:`, ...changes].join('\n  '));
  if (lines.size > 0) writeFileSync(path, `${[...lines].sort().join('\n')}\n`);
  else rmSync(path);
}
