import { blocksOf, pages, sources } from './pages.js';

export interface Example {
  /** The file's path and the example's number in it, as a file name. */
  name: string;
  code: string;
  runs: boolean;
}

/** A `ts` block with an import starts a program, and one without continues the last. `ts no-run` is only compiled. */
export function examplesOf(path: string): Example[] {
  const examples: Example[] = [];
  for (const { info, code } of blocksOf(path).filter(({ info }) => /^ts\b/.test(info))) {
    if (/^import /m.test(code) || examples.length === 0) {
      examples.push({ name: `${path.replace(/\W/g, '-')}-${examples.length + 1}`, code: '', runs: info === 'ts' });
    }
    examples[examples.length - 1].code += code;
  }
  return examples;
}

export function allExamples(): Example[] {
  return [...pages(), ...sources()].flatMap(examplesOf);
}

/** The promised lines that were not printed, in that order. White space does not count, and `…` stands for any text. */
export function unmet(promised: readonly string[], printed: readonly string[]): string[] {
  const squeeze = (text: string): string => text.replace(/\s/g, '');
  let next = 0;
  return promised.filter((line) => {
    const literal = squeeze(line).replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
    const pattern = new RegExp(`^${literal.replaceAll('…', '.*')}$`);
    const found = printed.findIndex((text, i) => i >= next && pattern.test(squeeze(text)));
    next = Math.max(next, found + 1);
    return found < 0;
  });
}
