// Runs the tensordict suite with every input tensordict saved and opened again by `loadMemmap`. It takes the suite's
// arguments. The runner has no hook for that and must stay as it is, so a copy of it gets one.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const original = new URL('../conformance/tensordict/run.mjs', import.meta.url);
const folder = mkdtempSync(join(tmpdir(), 'tensorweave-indexing-'));

const OPEN_INPUTS = `
const io = await load('@tensorweave/io');
const mapped = new Map();
for (const spec of cases.flatMap(({ inputs }) => Object.values(inputs))) {
  if (!isObject(spec) || !isTensorDictSpec(spec) || JSON.stringify(spec).includes('"$ref"')) continue;
  const inMemory = tf.tidy(() => build(spec, {}));
  const td = (await io.saveMemmap(inMemory, ${JSON.stringify(folder)} + '/' + mapped.size)).unlock_();
  assert(io.isMemmap(td));
  td.names = inMemory.names; // a memmap folder stores none
  mapped.set(spec, spec.locked ? td.lock_() : td);
  inMemory.dispose();
}
console.log(mapped.size + ' inputs are memory-mapped');
assert(mapped.size > 0);
`;

const CHANGES = [
  ["'../lib.mjs'", JSON.stringify(new URL('../lib.mjs', original))],
  ['import.meta.url', JSON.stringify(original)],
  ['scope[name] = build(spec, scope)', 'scope[name] = mapped.get(spec) ?? build(spec, scope)'],
  ['await report(', `${OPEN_INPUTS}await report(`],
];

try {
  let source = readFileSync(original, 'utf8');
  for (const [old, changed] of CHANGES) {
    if (!source.includes(old)) throw new Error(`The runner no longer has: ${old}`);
    source = source.replace(old, () => changed);
  }
  writeFileSync(join(folder, 'run.mjs'), source);
  await import(pathToFileURL(join(folder, 'run.mjs')));
} finally {
  rmSync(folder, { recursive: true });
}
