import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { ROOT } from '../../testing/root.js';
import { bundle, serve } from '../site.js';

const PACKAGES = ['backend', 'distributions', 'circuits', 'tensordict'];
const BUILT_INS = ['assert/strict', 'fs', 'module', 'path', 'url', 'util'];

export interface SuiteResult {
  passed: number;
  /** The message of each case that failed, by its id. */
  failures: Map<string, string>;
}

/** Runs a conformance suite's own runner in a page. `flags` are its command line, and `keep` picks the cases. */
export async function runSuite(
  browser: Browser,
  suite: string,
  flags: Record<string, string>,
  keep: (id: string, index: number) => boolean,
): Promise<SuiteResult> {
  const read = (path: string): string => readFileSync(join(ROOT, 'tools', path), 'utf8');
  const entryPoints = Object.fromEntries(PACKAGES.map((name) => [name, `@tensorweave/${name}`]));
  const imports = Object.fromEntries(BUILT_INS.map((name) => [`node:${name}`, '/node.mjs']));
  const { cases } = JSON.parse(read(`conformance/${suite}/cases.json`)) as { cases: { id: string }[] };
  const site = (await bundle({ entryPoints, splitting: true }))
    .set('/node.mjs', read('browser/checks/node-stand-ins.mjs'))
    .set('/lib.mjs', read('conformance/lib.mjs'))
    .set('/suite/run.mjs', read(`conformance/${suite}/run.mjs`))
    .set('/suite/cases.json', JSON.stringify({ cases: cases.filter(({ id }, index) => keep(id, index)) }))
    .set('/index.html', `<script type="importmap">${JSON.stringify({ imports })}</script>`);
  const { url, server } = await serve(site);
  const page = await browser.newPage();
  try {
    await page.goto(`${url}?${new URLSearchParams({ ...flags, verbose: 'true' })}`);
    const lines = await page.evaluate(async (runner) => {
      const printed: string[] = [];
      console.log = (line) => printed.push(String(line));
      Object.assign(globalThis, { process: { cwd: () => '' } });
      await import(runner);
      return printed;
    }, '/suite/run.mjs');
    const failures = lines.flatMap((line) => {
      const [, id, message] = /^FAIL (\S+): (.*)/s.exec(line) ?? [];
      return id ? [[id, message] as const] : [];
    });
    return { passed: parseInt(lines[lines.length - 1]), failures: new Map(failures) };
  } finally {
    await page.close();
    server.close();
  }
}
