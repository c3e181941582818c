import { readFileSync } from 'node:fs';

/** `flatten_keys` and `flattenKeys` come out alike. Underscores at the ends count. */
const stemOf = (name: string): string => name.toLowerCase().replace(/(?<=[a-z\d])_(?=[a-z\d])/g, '');

it("lists each of Python's names that is not ours in camelCase, on one line with ours", () => {
  const { cases, notApplicable } = JSON.parse(readFileSync('tools/conformance/surface/surface.json', 'utf8'));
  const lines = readFileSync('docs/reference/tensordict-from-python.md', 'utf8').split('\n');
  const isListed = ({ id, peer, name }: { id: string; peer: string | null; name?: string }): boolean =>
    !peer ||
    stemOf(peer) === stemOf(name ?? '') ||
    lines.some((line) => line.includes(`\`${name ? id.replace(/^\w+\//, '') : peer}\``) && line.includes(name ?? ''));
  expect([...cases, ...notApplicable].filter((entry) => !isListed(entry))).toEqual([]);
});
