// Readies the package in the current folder for `npm pack`: builds it, and gives it the licence.
import { execFileSync } from 'node:child_process';
import { copyFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const compiler = fileURLToPath(import.meta.resolve('typescript/bin/tsc'));
execFileSync(process.execPath, [compiler, '-b'], { stdio: ['ignore', 2, 2] });
copyFileSync(new URL('../../LICENSE', import.meta.url), 'LICENSE');
