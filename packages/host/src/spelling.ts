/** A name without its case and separators. */
export const bareName = (name: string): string => name.toLowerCase().replace(/[\s_.-]/g, '');

/** Edits that turn one text into the other, a swap of neighbours counting as one. */
export function editDistance(a: string, b: string): number {
  const table = Array.from({ length: a.length + 1 }, (_, i) => [i]);
  for (let j = 1; j <= b.length; j++) {
    table[0][j] = j;
    for (let i = 1; i <= a.length; i++) {
      const swap =
        i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? table[i - 2][j - 2] + 1 : Infinity;
      const replace = table[i - 1][j - 1] + Number(a[i - 1] !== b[j - 1]);
      table[i][j] = Math.min(table[i - 1][j] + 1, table[i][j - 1] + 1, replace, swap);
    }
  }
  return table[a.length][b.length];
}

/** The name among `names` that `name` is probably a misspelling of. */
export function closestName(name: string, names: readonly string[]): string | undefined {
  const wanted = bareName(name);
  let best: string | undefined;
  let allowed = Math.min(Math.floor(wanted.length / 4), 2);
  for (const candidate of names) {
    const other = bareName(candidate);
    if (Math.abs(other.length - wanted.length) > allowed) continue;
    const distance = editDistance(wanted, other);
    if (distance <= allowed) [best, allowed] = [candidate, distance - 1];
  }
  return best;
}
