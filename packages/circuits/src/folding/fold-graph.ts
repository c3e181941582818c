import type { FoldAddress } from './fold-reads.js';

/** A node before folding. Nodes with one `kind` are computed alike, and have as many inputs, of the same shapes. */
export interface Foldable {
  readonly kind: string;
  readonly inputs: readonly number[];
}

export interface Folding {
  /** The nodes that make each folded node, in the order of its folds. A group reads only groups before it. */
  readonly groups: readonly (readonly number[])[];
  /** The length of the longest path from each group down to a node without inputs. */
  readonly depths: readonly number[];
  /** Where each node went. Nodes that the results do not need go nowhere. */
  readonly addresses: readonly FoldAddress[];
}

/**
 * Groups the nodes of one kind at one depth. Folds are numbered in the order in which the groups above read them, so
 * that in a tree every read is one unbroken range and needs no gather.
 */
export function foldGraph(nodes: readonly Foldable[], results: readonly number[]): Folding {
  const depths = new Int32Array(nodes.length);
  nodes.forEach(({ inputs }, node) => {
    for (const input of inputs) depths[node] = Math.max(depths[node], depths[input] + 1);
  });

  const levels: Map<string, number[]>[] = [];
  const placed = new Uint8Array(nodes.length);
  const place = (node: number): void => {
    if (placed[node]) return;
    placed[node] = 1;
    const level = (levels[depths[node]] ??= new Map());
    const group = level.get(nodes[node].kind);
    if (group) group.push(node);
    else level.set(nodes[node].kind, [node]);
  };
  results.forEach(place);
  for (let depth = levels.length - 1; depth > 0; depth--) {
    for (const group of levels[depth].values()) {
      nodes[group[0]].inputs.forEach((_, slot) => group.forEach((node) => place(nodes[node].inputs[slot])));
    }
  }

  const groups = levels.flatMap((level) => [...level.values()]);
  const addresses = new Array<FoldAddress>(nodes.length);
  groups.forEach((group, index) => group.forEach((node, fold) => (addresses[node] = [index, fold])));
  return { groups, depths: groups.map(([node]) => depths[node]), addresses };
}

/** For each group and each of its inputs, the address that each fold reads. */
export function inputAddresses(nodes: readonly Foldable[], { groups, addresses }: Folding): FoldAddress[][][] {
  return groups.map((group) =>
    nodes[group[0]].inputs.map((_, slot) => group.map((node) => addresses[nodes[node].inputs[slot]])),
  );
}
