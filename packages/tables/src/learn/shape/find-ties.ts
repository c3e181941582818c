import type { Rows } from '@tensorweave/circuit-core/internal';

/** Two variables that the hidden states between them should keep in touch, and how much that is worth. */
export interface Tie {
  readonly a: number;
  readonly b: number;
  readonly weight: number;
  /** Whether it is an edge of the Chow-Liu tree. No other tie makes up for the loss of such a one. */
  readonly isEdge?: boolean;
}

/** A variable is tried with so many of its closest others, given each of the very closest, and keeps its strongest ties. */
const CLOSEST = { tried: 12, given: 3, kept: 5 };
const LEAST_NATS = 0.005;
/** The last nats of a close tie are fine detail, which takes many states and matters least to an answer. */
const POWER = 0.7;
/** What a third variable explains is taken off in full, though the hidden states carry only part of it. */
const BEYOND_TREE = 1.5;

/**
 * The edges of a Chow-Liu tree, and the pairs that it misses: those that tell of each other what no third variable
 * tells. The rows of `sample` are in random order, and its cells below `levels`. `closeness` is mutual information.
 */
export function findTies(
  tree: readonly number[],
  sample: Rows,
  levels: number,
  closeness: (a: number, b: number) => number,
): Tie[] {
  const variables = [...tree.keys()];
  const closest = variables.map((a) =>
    variables
      .filter((b) => b !== a && closeness(a, b) > LEAST_NATS)
      .sort((b, c) => closeness(a, c) - closeness(a, b))
      .slice(0, CLOSEST.tried),
  );
  const information = conditionalInformation(sample, levels);
  const ties: Tie[] = [];
  for (const a of variables) {
    if (tree[a] >= 0) ties.push({ a, b: tree[a], isEdge: true, weight: Math.max(closeness(a, tree[a]), 0) ** POWER });
    for (const b of closest[a]) {
      if (tree[a] === b || tree[b] === a || (b < a && closest[b].includes(a))) continue;
      let nats = closeness(a, b);
      for (const given of new Set([a, b].flatMap((end) => closest[end].slice(0, CLOSEST.given)))) {
        if (given !== a && given !== b && nats > LEAST_NATS) nats = Math.min(nats, information(a, b, given));
      }
      if (nats > LEAST_NATS) ties.push({ a, b, weight: (BEYOND_TREE * nats) ** POWER });
    }
  }
  const counts = variables.map(() => 0);
  return ties
    .sort((first, second) => second.weight - first.weight)
    .filter(({ a, b }) => Math.min(++counts[a], ++counts[b]) <= CLOSEST.kept);
}

/** I(a; b | given), less what remains of it when each row takes its b from the last row with the same `given`. */
function conditionalInformation(
  { data, rows, columns }: Rows,
  levels: number,
): (a: number, b: number, given: number) => number {
  const size = levels + 1;
  const cells = Array.from({ length: columns }, (_, column) =>
    new Uint8Array(rows).map((_, row) => (data[row * columns + column] >= 0 ? data[row * columns + column] : levels)),
  );
  const nLogN = new Float64Array(rows + 1).map((_, n) => n && n * Math.log(n));
  const [paired, unpaired, last] = [size ** 3, size ** 3, size].map((length) => new Int32Array(length));
  return (a, b, given) => {
    const [first, second, third] = [cells[a], cells[b], cells[given]];
    paired.fill(0);
    unpaired.fill(0);
    for (let row = 0; row < rows; row++) last[third[row]] = second[row];
    for (let row = 0; row < rows; row++) {
      const at = (third[row] * size + first[row]) * size;
      paired[at + second[row]]++;
      unpaired[at + last[third[row]]]++;
      last[third[row]] = second[row];
    }
    let sum = 0;
    for (let cell = 0; cell < paired.length; cell++) sum += nLogN[paired[cell]] - nLogN[unpaired[cell]];
    return sum / rows;
  };
}
