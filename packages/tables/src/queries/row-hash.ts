import type { Rows } from '@tensorweave/circuit-core/internal/inference';
import type { Relations } from '../relations/relations.js';

/** A number that depends on a row's codes, but not on the order of the variables. */
export function rowHasher(relations: Relations): (codes: Rows, row: number) => number {
  const own = relations.variablesOf.flat();
  const salts = relations.variables.map(({ name }) =>
    [...name].reduce((hash, letter) => (31 * hash + letter.codePointAt(0)!) | 0, 7),
  );
  return ({ data, columns }, row) => {
    let hash = 0;
    for (const variable of own) {
      const code = data[row * columns + variable];
      if (code !== code) continue;
      const mixed = Math.imul(salts[variable] + Math.imul(code + 1, 0x9e3779b1), 0x85ebca6b);
      hash = (hash + Math.imul(mixed ^ (mixed >>> 15), 0xc2b2ae35)) | 0;
    }
    return Math.imul(hash ^ (hash >>> 16), 0x27d4eb2f) >>> 8;
  };
}
