// What a person does on the page.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import axe from 'axe-core';
import type { Locator, Page } from 'playwright-core';
import { ROOT } from '../../testing/root.js';

export const COMMAND = join(ROOT, 'packages/cli/bin/tensorweave.js');

/** Runs `tensorweave ui`, and gives the address that it prints. */
export async function startUi(...args: string[]): Promise<{ url: string } & Disposable> {
  const child = spawn(process.execPath, [COMMAND, 'ui', ...args], { stdio: ['ignore', 'pipe', 'inherit'] });
  const [line] = await Promise.race([once(child.stdout, 'data'), once(child, 'exit')]);
  const [url] = /http:\/\/127\.0\.0\.1:\S+/.exec(String(line)) ?? assert.fail('tensorweave ui printed no address.');
  return { url, [Symbol.dispose]: () => void child.kill() };
}

export function assertWithin(value: number, low: number, high: number): void {
  assert(value >= low && value <= high, `${value} is not from ${low} to ${high}`);
}

async function nextDownload(folder: string, start: () => Promise<void>): Promise<{ name: string; bytes: Buffer }> {
  const earlier = readdirSync(folder);
  await start();
  for (let tries = 0; tries < 600; tries++) {
    await sleep(100);
    const [name, ...others] = readdirSync(folder).filter((name) => !earlier.includes(name));
    if (!name || others.length > 0 || name.endsWith('.part')) continue;
    const bytes = readFileSync(join(folder, name));
    if (bytes.length > 0) return { name, bytes };
  }
  assert.fail('Nothing was downloaded.');
}

export class Visitor {
  /** Firefox tells the driver nothing of a download from a blob, so there the folder of `downloads` is watched. */
  constructor(
    readonly page: Page,
    private readonly downloads?: string,
  ) {}

  get panel(): Locator {
    return this.page.locator('[role=tabpanel]:not([hidden])');
  }

  async drop(name: string, content: string | Uint8Array, type = ''): Promise<void> {
    await this.page.locator('header').waitFor();
    await this.page.evaluate(
      ([name, encoded, type]) => {
        const dataTransfer = new DataTransfer();
        const bytes = Uint8Array.from(atob(encoded), (byte) => byte.charCodeAt(0));
        dataTransfer.items.add(new File([bytes], name, { type }));
        document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }));
      },
      [name, Buffer.from(content).toString('base64'), type],
    );
  }

  /** Waits for the result of a file, and fails at once if it is refused. */
  async shown(name: string): Promise<void> {
    const refusal = this.page.locator('.refusal [role=alert]');
    await this.page.getByRole('heading', { name, exact: true }).or(refusal).first().waitFor();
    assert.deepEqual(await refusal.allInnerTexts(), []);
  }

  async open(name: string, content: string | Uint8Array): Promise<void> {
    await this.drop(name, content);
    await this.shown(name);
  }

  async tab(name: string): Promise<Locator> {
    await this.page.getByRole('tab', { name }).click();
    return this.panel;
  }

  card(name: string): Locator {
    return this.panel.getByRole('region', { name, exact: true });
  }

  /** Presses a button, and reads what it downloads. */
  async save(label: string): Promise<{ name: string; bytes: Buffer }> {
    const button = this.page.getByRole('button', { name: label });
    if (this.downloads) return nextDownload(this.downloads, () => button.click());
    const [download] = await Promise.all([this.page.waitForEvent('download'), button.press('Enter')]);
    return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
  }

  async shoot(name: string): Promise<void> {
    await this.page.screenshot({ path: join(ROOT, `out/browser/${name}.png`), animations: 'disabled' });
  }

  /** Fails on what axe finds serious, on sideways scrolling, and on a control under 44 pixels. */
  async audit(): Promise<void> {
    if (await this.page.evaluate(() => !('axe' in globalThis))) await this.page.evaluate(axe.source);
    const faults = await this.page.evaluate(async () => {
      const { violations } = await (globalThis as unknown as { axe: typeof axe }).axe.run();
      const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
      const small = Array.from(document.querySelectorAll('button, input, select, summary'), (control) =>
        control.matches('[type=checkbox]') ? control.closest('label')! : control,
      ).filter((control) => {
        const { width, height } = control.getBoundingClientRect();
        return control.checkVisibility() && Math.min(width, height) < 43.5;
      });
      return [
        ...serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
        ...small.map(({ outerHTML }) => `too small: ${outerHTML}`),
        ...(document.documentElement.scrollWidth > innerWidth ? ['it scrolls sideways'] : []),
      ];
    });
    assert.deepEqual(faults, []);
  }
}
