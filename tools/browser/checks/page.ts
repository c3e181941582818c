// Uses the page in Chromium as a person would, and leaves screenshots in out/browser.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import type { Locator, Page } from 'playwright-core';
import { NamedChecks } from '../../testing/named-checks.js';
import { ROOT } from '../../testing/tally.js';
import { buildPage, serve } from '../site.js';
import { launchChromium } from './chromium.js';

const MARKUP = '<img src=x onerror=alert(1)>';

/** As a German spreadsheet saves it. The weight follows the kind, but for a gap on line 2 and a slip on line 3. */
function fruitTable(): string {
  const rows = Array.from({ length: 300 }, (_, i) => {
    const weight = ((i % 2 ? 10 : 90) + 3 * Math.sin(i)).toFixed(2).replace('.', ',');
    return `${i % 2 ? MARKUP : 'Melone'};${['', '90,50'][i] ?? weight};2024-0${1 + (i % 2) * 6}-${10 + (i % 17)}`;
  });
  return ['\uFEFF<b>Art</b>;Größe;Tag', ...rows].join('\r\n');
}

const drop = (page: Page, name: string, text: string): Promise<void> =>
  page.evaluate(
    ([name, text]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], name));
      document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }));
    },
    [name, text],
  );

const shoot = (page: Page, name: string): Promise<Buffer> =>
  page.screenshot({ path: join(ROOT, `out/browser/${name}.png`), fullPage: true });
const card = (page: Page, name: string): Locator =>
  page.locator('.card').filter({ has: page.locator('label > span', { hasText: name }) });
const meanOf = async (plot: Locator): Promise<number> =>
  Number(/Mean ([\d.]+)/.exec(await plot.locator('.summary').innerText())?.[1]);

function assertWithin(value: number, low: number, high: number): void {
  assert(value >= low && value <= high, `${value} is not from ${low} to ${high}`);
}

async function penguins(page: Page): Promise<void> {
  // Clicking Cancel as soon as an epoch is shown proves that the page answers during a fit.
  await page.evaluate(() => {
    const status = document.getElementById('status')!;
    const observer = new MutationObserver(() => {
      if (!status.textContent?.startsWith('Fitting tree')) return;
      observer.disconnect();
      document.getElementById('cancel')!.click();
      document.body.dataset.cancelled = '';
    });
    observer.observe(status, { childList: true });
  });
  await page.click('#example');
  await page.locator('[data-cancelled]').waitFor();
  assert(await page.locator('#state').isHidden());
  assert(await page.locator('#results').isHidden());

  await page.setInputFiles('#file', join(ROOT, 'tools/demo/data/penguins.csv'));
  await page.getByText('Fitted 344 rows and 7 columns').waitFor();
  assert.equal(page.workers().length, 1);
  // The table's own means are 4202 g over all birds and 5076 g over Gentoos.
  assertWithin(await meanOf(card(page, 'Body Mass')), 4100, 4300);
  await card(page, 'Species').locator('select').selectOption({ label: 'Gentoo' });
  await page.locator('.card.given').waitFor();
  assertWithin(await meanOf(card(page, 'Body Mass')), 4900, 5200);
  await shoot(page, 'penguins');
  await page.click('#clear');
  await page.locator('.card.given').waitFor({ state: 'detached' });
  assertWithin(await meanOf(card(page, 'Body Mass')), 4100, 4300);
}

async function fruit(page: Page): Promise<void> {
  await drop(page, `${MARKUP}.csv`, fruitTable());
  await page.getByText(`Fitted 300 rows and 3 columns of ${MARKUP}.csv`).waitFor();
  assertWithin(Number(await page.locator('#filled .marked').innerText()), 85, 95);
  const [line, , , kind] = await page.locator('#unusual tbody tr').first().locator('td').allInnerTexts();
  assert.deepEqual([line, kind], ['3', MARKUP]);
  await card(page, 'Größe').locator('input').fill('10');
  await page.locator('.card.given').waitFor();
  const share = await card(page, '<b>Art</b>').locator('.bar', { hasText: MARKUP }).locator('.share').innerText();
  assertWithin(parseFloat(share), 95, 100);
  await card(page, 'Tag').locator('input').fill('soon');
  assert.match(await card(page, 'Tag').locator('.problem').innerText(), /Tag/);
  assert.equal(await page.locator('img, b').count(), 0);
  await page.setViewportSize({ width: 390, height: 800 });
  await page.emulateMedia({ colorScheme: 'dark' });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  await shoot(page, 'phone');
}

async function badFiles(page: Page): Promise<void> {
  await drop(page, 'cut.csv', 'a,b\n1,2\n3,4\n5,6,7\n');
  await page.getByRole('alert').getByText('cut.csv, line 4').waitFor();
  await drop(page, 'empty.csv', '');
  await page.getByRole('alert').getByText('empty.csv').waitFor();
  assert(await page.locator('#state').isHidden());
}

const checks = new NamedChecks();
const [site, browser] = await Promise.all([buildPage(), launchChromium()]);
for (const isolated of [false, true]) {
  const { url, server } = await serve(site, { isolated });
  for (const scenario of isolated ? [fruit] : [penguins, fruit, badFiles]) {
    await checks.run(`page: ${scenario.name}${isolated ? ', cross-origin isolated' : ''}`, async () => {
      await using page = await browser.newPage();
      const faults: string[] = [];
      page.setDefaultTimeout(120_000);
      page.on('pageerror', ({ message }) => faults.push(message));
      page.on('request', (request) => request.url().startsWith(url) || faults.push(request.url()));
      await page.goto(url);
      assert.equal(await page.evaluate(() => crossOriginIsolated), isolated);
      await scenario(page);
      assert.deepEqual(faults, []);
    });
  }
  server.close();
}
await browser.close();
checks.finish();
