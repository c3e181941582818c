// npm run browser [-- --port N] [--isolated] [--out FOLDER]: serves the page, or writes it as static files.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { buildPage, serve } from './site.js';

try {
  const { port, isolated, out } = parseArgs({
    options: { port: { type: 'string', default: '0' }, isolated: { type: 'boolean' }, out: { type: 'string' } },
  }).values;
  const site = await buildPage();
  if (out) {
    mkdirSync(out, { recursive: true });
    for (const [path, contents] of site) writeFileSync(join(out, path), contents);
    console.log(`Wrote the page to ${out}.`);
  } else console.log(`Open ${(await serve(site, { port: Number(port), isolated })).url} in a browser. Ctrl-C stops.`);
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
