import type { ColumnModel } from '../columns/column-model.js';
import { HAS } from '../features.js';
import type { Relations } from '../relations/relations.js';

/** What gives one loose column its values. */
export interface Step {
  readonly column: number;
  /** The columns that can be encoded once it has a value, from itself. */
  readonly resolved: readonly number[];
  readonly isRead: boolean;
  /** The steps right after it, as far as laws leave them no choice. */
  readonly following: readonly Step[];
}

/** The steps that give values to the parents of the `known` and `asked` columns, and to the `loose` columns. */
export function planSteps(
  relations: Relations,
  row: Float64Array,
  loose: Iterable<number>,
  asked: readonly number[],
): Step[] {
  const { links, children, linked } = relations;
  const isGap = (column: number): boolean => relations.isOpen(column, row[column]);
  const open = new Set(loose);
  const openParents = (column: number): void => {
    for (const parent of links[column].parents) if (isGap(parent)) open.add(parent);
  };
  for (const column of linked) if (!isGap(column)) openParents(column);
  for (const column of asked) {
    if (links[column].variables.length > 1) open.add(column);
    openParents(column);
  }
  // The walk over a set reaches what is added on the way.
  for (const column of open) openParents(column);
  if (open.size === 0) return [];
  const sorted = HAS.links ? inOrder(relations, open) : [...open].sort((a, b) => a - b);
  const steps = sorted.map((column) => {
    open.delete(column);
    const waits = (child: number): boolean => links[child].parents.some((parent) => open.has(parent));
    const resolved = children[column].filter((child) => !isGap(child) && !waits(child));
    const isRead = children[column].some((child) =>
      isGap(child) ? open.has(child) || asked.includes(child) : waits(child),
    );
    return { column, resolved: [column, ...resolved], isRead, following: [] as Step[] };
  });
  let free: (typeof steps)[number] | undefined;
  for (const step of steps) {
    if (links[step.column].isLaw) free?.following.push(step);
    else free = step;
  }
  return steps;
}

/** Parents first, and a law as soon as it can be worked out. The last free column is fitted to the known ones, so it is the least certain. */
function inOrder({ links, columns }: Relations, open: ReadonlySet<number>): number[] {
  const left = [...open].sort((a, b) => entropyOf(columns[a]) - entropyOf(columns[b]) || a - b);
  const isReady = (column: number): boolean => !links[column].parents.some((parent) => left.includes(parent));
  return Array.from(open, () => {
    const next = left.find((column) => links[column].isLaw && isReady(column)) ?? left.find(isReady)!;
    return left.splice(left.indexOf(next), 1)[0];
  });
}

/** Without a grid, values count as known to this width. */
const FINEST = 1e-9;
const entropies = /* @__PURE__ */ new WeakMap<ColumnModel, number>();

function entropyOf(model: ColumnModel): number {
  const { stretches, shares, step } = model;
  const termOf = ({ low, high, code, share }: (typeof stretches)[number]): number =>
    share * shares[code] * Math.log(Math.max((high - low) / (step || FINEST), 1) / (share * shares[code])) || 0;
  if (!entropies.has(model))
    entropies.set(
      model,
      stretches.reduce((sum, stretch) => sum + termOf(stretch), 0),
    );
  return entropies.get(model)!;
}
