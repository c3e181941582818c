import type { FitGroup } from '../index.js';

/** The members of a shared fit, all in this process. */
export function groupOf(size: number): FitGroup[] {
  let waiting: [Float64Array, (total: Float64Array) => void][] = [];
  const sum: FitGroup['sum'] = (values) =>
    new Promise((resolve) => {
      if (waiting.push([values, resolve]) < size) return;
      const [all] = ([, waiting] = [waiting, []]);
      const total = values.map((_, i) => all.reduce((added, [own]) => added + own[i], 0));
      for (const [, done] of all) done(total.slice());
    });
  return Array.from({ length: size }, (_, rank) => ({ rank, size, sum }));
}
