import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** Gives new paths in a folder that is removed after the test file. With content, the file is written. */
export function scratchPaths(): (name: string, content?: string | Uint8Array) => string {
  const folder = mkdtempSync(join(tmpdir(), 'tensorweave-io-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return (name, content) => {
    const path = join(mkdtempSync(join(folder, 'case-')), name);
    if (content !== undefined) writeFileSync(path, content);
    return path;
  };
}

/** A file that Python wrote for the files suite. */
export const pythonFile = (name: string): string =>
  fileURLToPath(new URL(`../../../../tools/conformance/files/data/${name}`, import.meta.url));
