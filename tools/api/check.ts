import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../testing/root.js';
import { readParts } from './parts.js';

const REMEDY =
  'A line with "-" may break programs: restore it, unless its "+" accepts all that it did. Then run: npm run api';

const parts = await readParts();
for (const { name, changes } of parts) {
  test(`${name} is as recorded`, () => assert(changes.length === 0, [...changes, REMEDY].join('\n')));
}

test('nothing that was released is gone', () => {
  const exported = new Set(parts.flatMap(({ lines }) => [...lines]));
  const released = readFileSync(join(ROOT, 'tools/api/released.txt'), 'utf8').trim().split('\n');
  const lost = released.filter((line) => !exported.has(line) && !exported.has(line.replace(' (type)', '')));
  assert.deepEqual(lost, []);
});
