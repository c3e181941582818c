import { readFileSync } from 'node:fs';
import { blocksOf, sources } from './pages.js';

const page = readFileSync('docs/troubleshooting.md', 'utf8');
const code = sources()
  .map((path) => readFileSync(path, 'utf8').replace(/^ *(\/\*|\*|\/\/).*/gm, ''))
  .join('\n');

it('quotes only messages that the code has', () => {
  const tfjs = readFileSync('node_modules/@tensorflow/tfjs-core/dist/engine.js', 'utf8');
  const quoted = [...page.matchAll(/^\| `(.*?)`( \(tfjs\))?/gm)];
  const isAbsent = ([, message, ofTfjs]) => message.split('…').some((part) => !(ofTfjs ? tfjs : code).includes(part));
  expect(quoted.length).toBeGreaterThan(10);
  expect(quoted.filter(isAbsent).map(([, message]) => message)).toEqual([]);
});

it('lists the codes of all errors, and no others', () => {
  const codesIn = (text: string) => [...new Set(text.match(/\bTW_[A-Z_]+/g))].sort();
  expect(codesIn(page)).toEqual(codesIn(code));
});

it("shows in the README only output that a tutorial's run checks", () => {
  const outputsOf = (path: string) => blocksOf(path).filter(({ info }) => info === 'text');
  expect(outputsOf('docs/tutorials/model-a-table.md')).toEqual(expect.arrayContaining(outputsOf('README.md')));
});
