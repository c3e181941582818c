import { type Browser, firefox } from 'playwright-core';
import { executableOf } from './executable.js';

/**
 * Starts the browser that `FIREFOX` names, or else the one on the PATH. The channel drives a stock build, over BiDi.
 * playwright-core stays at 1.64, since 1.65 sends a command that Firefox 153 lacks.
 */
export function launchFirefox(downloadsPath: string): Promise<Browser> {
  const executablePath = executableOf('firefox');
  // The panel of downloads would take the keyboard from the page.
  const firefoxUserPrefs = { 'browser.download.alwaysOpenPanel': false, 'browser.download.panel.shown': true };
  return firefox.launch({ executablePath, downloadsPath, firefoxUserPrefs, channel: 'moz-firefox' });
}
