import { realpathSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** Runs `main` if the module at `url` is the program that Node was given, and not when a test imports it. */
export function runAsScript(url: string, main: () => Promise<unknown>): void {
  if (process.argv[1] && realpathSync(process.argv[1]) === fileURLToPath(url)) void main();
}
