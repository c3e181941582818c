import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pages, sources } from './pages.js';

const proseOf = (page: string): string => readFileSync(page, 'utf8').replace(/^```.*?^```$/gms, '');
const found = (text: string, pattern: RegExp): string[] => Array.from(text.matchAll(pattern), ([, part]) => part);

/** As GitHub names them. */
function anchorsOf(page: string): string[] {
  const headings = found(proseOf(page), /^#+ (.*)/gm);
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

function leadsNowhere(page: string, link: string): boolean {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(page), path) : page;
  return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
}

it.each(pages())('finds the files and headings that %s names', (page) => {
  const links = found(proseOf(page), /\]\((?!https?:)([^)\s]+)\)/g);
  expect(links.filter((link) => leadsNowhere(page, link))).toEqual([]);
  const paths = found(proseOf(page), /`((?:packages|tools|examples|docs|\.ci)\/[a-z\d./-]+)`/g);
  expect(paths.filter((path) => !existsSync(path))).toEqual([]);
});

it('finds the pages that comments and messages name', () => {
  const named = sources().flatMap((path) => found(readFileSync(path, 'utf8'), /\b(docs\/[\w/-]+\.md(?:#[\w-]+)?)/g));
  expect(named.length).toBeGreaterThan(0);
  expect(named.filter((link) => leadsNowhere('README.md', link))).toEqual([]);
});
