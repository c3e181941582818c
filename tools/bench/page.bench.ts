// The page in a cross-origin isolated Chromium, beside the command on the same kernels.
import { readTable, writeTable } from '@tensorweave/io/tables';
import { launchChromium } from '../browser/checks/chromium.js';
import { startUi, Visitor } from '../browser/checks/visitor.js';
import type { Section } from './harness.js';
import { inScratch } from './scratch.js';
import { FLIGHTS, tensorweave } from './tables/commands.js';

const ROWS = 100_000;

export default function page(): Promise<Section[]> {
  return inScratch(async (path) => {
    await writeTable(await readTable(FLIGHTS, { rows: [0, ROWS] }), path('flights.csv'));
    process.env.TENSORWEAVE_KERNELS = 'wasm';
    const node = tensorweave('fit', path('flights.csv'), '--out', path('flights.model'));

    using ui = await startUi();
    await using browser = await launchChromium();
    const visitor = new Visitor(await browser.newPage());
    const { page } = visitor;
    page.setDefaultTimeout(900_000);
    await page.goto(ui.url);
    const pauses = await page.evaluateHandle(() => {
      const durations = [0];
      const observer = new PerformanceObserver((list) =>
        durations.push(...list.getEntries().map((task) => task.duration)),
      );
      observer.observe({ type: 'longtask' });
      return durations;
    });
    const bar = await page.evaluateHandle(() => {
      const seen: [time: number, share: number][] = [];
      setInterval(() => seen.push([performance.now(), document.querySelector('progress')?.position ?? NaN]), 200);
      return seen;
    });
    const session = await browser.newBrowserCDPSession();
    const cpuSeconds = async (): Promise<number> =>
      (await session.send('SystemInfo.getProcessInfo')).processInfo
        .filter(({ type }) => type === 'renderer')
        .reduce((sum, { cpuTime }) => sum + cpuTime, 0);
    const cpuBefore = await cpuSeconds();
    await page.getByLabel('Choose a file').setInputFiles(path('flights.csv'));
    await visitor.shown('flights.csv');
    const cpu = (await cpuSeconds()) - cpuBefore;
    const waiting = (await bar.jsonValue()).filter(([, share]) => !Number.isNaN(share));
    const [[first], [last]] = [waiting[0], waiting[waiting.length - 1]];
    const leads = waiting.map(([time, share]) => share - (time - first) / (last - first));
    const seconds = Number(/in ([\d.]+)\ss/.exec(await page.locator('.title').innerText())![1]);

    await visitor.panel.getByRole('rowheader').first().waitFor();
    const start = performance.now();
    await visitor.panel.locator('.grid').evaluate((grid) => grid.scrollTo(0, grid.scrollHeight));
    await visitor.panel.getByRole('rowheader', { name: String(ROWS + 1) }).waitFor();
    const row = {
      'Node, s': node.seconds,
      'page, s': seconds,
      ratio: seconds / node.seconds,
      'ratio of CPU time': cpu / node.cpuSeconds,
      "the bar's greatest lead over the clock": Math.max(0, ...leads),
      'scroll to the end, ms': performance.now() - start,
      // The browser reports those of 50 ms or more.
      'longest freeze, ms': await pauses.evaluate((durations) => Math.max(...durations)),
    };
    return [{ title: `Reading and fitting ${ROWS.toLocaleString('en')} flights`, rows: [row] }];
  });
}
