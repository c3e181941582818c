// Small changes to a tree, in place. Each variable has its parent in `parents`, and the root has −1.
import { turnEdges } from '@tensorweave/circuit-core/internal';

/** A whole number below `length`, at random. */
export type RandomBelow = (length: number) => number;

/** Changes the tree at random, so that `a` and `b` come closer or trade places. */
export function rewire(parents: Int32Array, a: number, b: number, pick: RandomBelow): void {
  const kind = pick(5);
  if (kind === 0) swap(parents, a, parents[a] >= 0 && pick(2) ? parents[a] : b);
  else if (kind === 1) link(parents, a, b, pick);
  else if (kind === 2) link(parents, a, around(parents, b, pick), pick);
  else insert(parents, a, b, around(parents, b, pick), pick);
}

/** One of the variable's neighbours, or itself. */
function around(parents: Int32Array, variable: number, pick: RandomBelow): number {
  let chosen = variable;
  for (let other = 0, seen = 1; other < parents.length; other++) {
    if ((parents[other] === variable || parents[variable] === other) && pick(++seen) === 0) chosen = other;
  }
  return chosen;
}

function swap(parents: Int32Array, a: number, b: number): void {
  [parents[a], parents[b]] = [parents[b], parents[a]];
  for (let v = 0; v < parents.length; v++) parents[v] = parents[v] === a ? b : parents[v] === b ? a : parents[v];
}

/** Adds an edge, and cuts the circle that this makes. */
function link(parents: Int32Array, a: number, b: number, pick: RandomBelow): void {
  if (a === b) return;
  turnEdges(parents, a);
  let end = a;
  for (let v = b, seen = 0; v !== a; v = parents[v]) if (pick(++seen) === 0) end = parents[v];
  turnEdges(parents, b, a, end);
}

/** Takes a variable out, and puts it between the neighbours `a` and `b`, or below `a` if they are the same. */
function insert(parents: Int32Array, variable: number, a: number, b: number, pick: RandomBelow): void {
  if (variable === a || variable === b) return;
  turnEdges(parents, a);
  const above = parents[variable];
  const chosen = around(parents, variable, pick);
  const heir = chosen === variable ? above : chosen;
  for (let v = 0; v < parents.length; v++) if (parents[v] === variable) parents[v] = v === heir ? above : heir;
  parents[variable] = a;
  if (b !== a) parents[b] = variable;
}
