// Follows the tutorials as a reader does. An `sh` block is run, a `js` block is saved under the name in its first line,
// and a `text` block has lines that the commands before it must have printed.
import assert from 'node:assert/strict';
import { exec } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { unmet } from './examples.js';
import { type Block, blocksOf, pages } from './pages.js';

async function follow(blocks: Block[], cwd: string): Promise<void> {
  const env = { ...process.env, npm_config_prefer_offline: 'true', npm_config_audit: 'false' };
  let printed = '';
  for (const { info, code } of blocks) {
    if (info === 'sh') {
      const script = `set -e\nexec 2>&1\n${code}`;
      const failed = (error: { stdout: string }): never => assert.fail(`${code}failed:\n${error.stdout}`);
      printed = (await promisify(exec)(script, { cwd, env }).catch(failed)).stdout;
    } else if (info === 'text') {
      const missing = unmet(code.trimEnd().split('\n'), printed.split('\n'));
      assert.deepEqual(missing, [], `Expected\n${code}but got\n${printed}`);
    } else {
      const [, name] = /^\/\/ (\S+)\n/.exec(code) ?? assert.fail(`This block names no file:\n${code}`);
      writeFileSync(join(cwd, name), code);
    }
  }
}

/** `folder` is new, and beside the root tarball. All tutorials start with one install, which is therefore done once. */
export async function followTutorials(folder: string): Promise<void> {
  const tutorials = pages()
    .filter((page) => page.startsWith('docs/tutorials/'))
    .map(blocksOf);
  const [[install]] = tutorials;
  mkdirSync(folder);
  await follow([install], folder);
  const installed = readdirSync(folder);
  for (const [first, ...steps] of tutorials) {
    assert.deepEqual(first, install);
    await follow(steps, folder);
    const made = readdirSync(folder).filter((name) => !installed.includes(name));
    for (const name of made) rmSync(join(folder, name), { recursive: true });
  }
}
