import { readFileSync } from 'node:fs';

const read = (path: string): string => readFileSync(new URL(path, import.meta.url), 'utf8');

it("lists each of Python's names in the docs, on one line with ours", () => {
  const { cases, notApplicable } = JSON.parse(read('../conformance/surface/surface.json'));
  const lines = read('../../docs/reference/tensordict-from-python.md').split('\n');
  const isListed = ({ id, peer, name }: { id: string; peer: string | null; name?: string }): boolean =>
    !peer ||
    lines.some((line) => line.includes(`\`${name ? id.replace(/^\w+\//, '') : peer}\``) && line.includes(name ?? ''));
  expect([...cases, ...notApplicable].filter((entry) => !isListed(entry))).toEqual([]);
});
