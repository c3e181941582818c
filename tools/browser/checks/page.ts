// Uses the page in Chromium and Firefox as a person would, and leaves screenshots in out/browser.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import type { Browser } from 'playwright-core';
import { serve } from '../site.js';
import { launchChromium } from './chromium.js';
import { launchFirefox } from './firefox.js';
import * as scenarios from './scenarios.js';
import { checkThreads } from './threads.js';
import { COMMAND, startUi, Visitor } from './visitor.js';

/** A path that the policy must refuse, with a complaint on the console. */
const PROBE = 'index.html?probe';

const scratch = mkdtempSync(join(tmpdir(), 'tensorweave-'));
const downloads = mkdtempSync(join(scratch, 'downloads-'));

async function visit(browser: Browser, url: string, scenario: (visitor: Visitor) => Promise<void>): Promise<void> {
  await using page = await browser.newPage();
  const faults: string[] = [];
  page.setDefaultTimeout(Number(process.env.PATIENCE_MS ?? 120_000));
  page.on('pageerror', ({ message }) => faults.push(message));
  page.on(
    'console',
    (message) => message.type() === 'error' && !message.text().includes(PROBE) && faults.push(message.text()),
  );
  page.on('request', (request) => request.url().includes(new URL(url).origin) || faults.push(request.url()));
  await page.goto(url);
  const visitor = new Visitor(page, browser.browserType().name() === 'chromium' ? undefined : downloads);
  await scenario(visitor).catch(async (error) => {
    await visitor.shoot(`failed-${scenario.name}`);
    throw new Error([error.message, ...faults].join('\n'));
  });
  assert.deepEqual(faults, []);
}

/** On a host that sends no headers, neither the page nor its worker can reach even that host. */
async function staticBuild(browser: Browser): Promise<void> {
  const folder = join(scratch, 'site');
  execFileSync(process.execPath, [COMMAND, 'ui', '--out', folder], { stdio: 'ignore' });
  const { url, server } = await serve(
    new Map(readdirSync(folder).map((name) => [`/${name}`, readFileSync(join(folder, name))])),
  );
  await visit(browser, url, async (visitor) => {
    await visitor.open('a.json', JSON.stringify(scenarios.PEOPLE));
    assert.equal(await visitor.page.evaluate(() => crossOriginIsolated), false);
    const reach = (url: string): Promise<boolean> =>
      fetch(url).then(
        () => true,
        () => false,
      );
    assert.equal(await visitor.page.evaluate(reach, url + PROBE), false);
    assert.equal(await visitor.page.workers()[0].evaluate(reach, url + PROBE), false);
  }).finally(() => server.close());
}

async function servedFile(browser: Browser): Promise<void> {
  const path = join(scratch, "Zoë's #1.json");
  writeFileSync(path, JSON.stringify(scenarios.PEOPLE));
  using ui = await startUi(path);
  await visit(browser, ui.url, async (visitor) => {
    await visitor.shown("Zoë's #1.json");
    assert(await visitor.page.evaluate(() => crossOriginIsolated));
  });
}

{
  using ui = await startUi();
  await using browser = await launchChromium();
  for (const scenario of Object.values(scenarios)) {
    if (typeof scenario === 'function')
      await test(`Chromium: ${scenario.name}`, () => visit(browser, ui.url, scenario));
  }
  await test('Chromium: the static build', () => staticBuild(browser));
  await test('Chromium: tensorweave ui FILE', () => servedFile(browser));
  await test('Chromium: threads', () => checkThreads(browser));
  await test('Firefox: threads and mainPath', async () => {
    await using firefox = await launchFirefox(downloads);
    await checkThreads(firefox);
    await visit(firefox, ui.url, scenarios.mainPath);
  });
}
rmSync(scratch, { recursive: true });
