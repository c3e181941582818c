import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { selectBackend, tidy } from '@tensorweave/backend';
import * as api from './index.js';
import { BIJECTORS } from './testing/bijectors.js';
import { DISTRIBUTIONS, ifKnown, STATISTICS } from './testing/distributions.js';
import { fixedSource } from './testing/parameters.js';

const ABSTRACT = ['Choice', 'MultivariateNormal', 'Linear'];
const CLASSES = Object.entries(api)
  .filter(([, { prototype }]) => prototype instanceof api.Distribution || prototype instanceof api.Bijector)
  .map(([name]) => name)
  .filter((name) => !ABSTRACT.includes(name));

const page = readFileSync(join(__dirname, '../../../docs/reference/distribution-classes.md'), 'utf8');
const rowsOf = (text: string) =>
  new Map([...text.matchAll(/^\| `(\w+)` .*\| (.*?) *\|$/gm)].map(([, name, last]) => [name, last]));

function supported(distribution: api.Distribution): string {
  const calls = {
    gradient: () => distribution.isReparameterized,
    cdf: () => distribution.cdf(distribution.sample({ seed: 0 })),
    ...Object.fromEntries(
      STATISTICS.filter((name) => name !== 'stddev').map((name) => [name, () => distribution[name]()]),
    ),
    KL: () => distribution.klDivergence(distribution),
  };
  return Object.entries(calls)
    .flatMap(([name, call]) => (ifKnown<unknown>(call) ? name : []))
    .join(', ');
}

it('has an example and a row in the docs for every class', () => {
  expect(CLASSES.filter((name) => !(name in DISTRIBUTIONS || name in BIJECTORS))).toEqual([]);
  expect([...rowsOf(page).keys()].sort()).toEqual(CLASSES.sort());
});

it('supports what the docs say', async () => {
  await selectBackend('wasm');
  const stated = rowsOf(page.slice(0, page.indexOf('## Built from others')));
  const found = [...stated.keys()].map((name) => [
    name,
    tidy(() => supported(DISTRIBUTIONS[name].make(fixedSource()))),
  ]);
  expect(Object.fromEntries(found)).toEqual(Object.fromEntries(stated));
});
