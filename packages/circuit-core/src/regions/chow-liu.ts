import { CircuitError } from '../errors.js';
import type { DataMatrix } from '../matrix.js';
import { checkInteger, checkOptions } from '../symbolic/checks.js';
import { dependenceOf, type Dependence, type InformationOptions } from './mutual-information.js';

/** Each variable's parent in a tree, with −1 at the root. */
export type Parents = ArrayLike<number>;

export interface RootOption {
  /** By default the centre of the tree, which makes it as shallow as it can be. */
  root?: number;
}

/**
 * Each variable's parent (−1 at the root) in the spanning tree of greatest mutual information (Chow and Liu, 1968).
 * Takes time rows · variables², and memory rows · variables.
 *
 * @example
 * ```ts
 * import { chowLiuTree } from '@tensorweave/circuits';
 *
 * const rows = [[0, 0, 0], [0, 1, 1], [1, 2, 0], [1, 3, 1]]; // the middle variable tells both others
 * console.log(chowLiuTree(rows, { input: 'categorical' })); // => [1, -1, 1]
 * ```
 */
export function chowLiuTree(x: DataMatrix, options: InformationOptions & RootOption): number[] {
  checkOptions('chowLiuTree', options, ['input', 'categories', 'root']);
  return growTree(dependenceOf(x, options), options.root);
}

/** As `chowLiuTree`, from a symmetric row-major matrix of weights such as `mutualInformation` gives. */
export function maximumSpanningTree(weights: ArrayLike<number>, { root }: RootOption = {}): number[] {
  const count = Math.sqrt(weights.length);
  if (!Number.isInteger(count) || count === 0) {
    throw new CircuitError(`The weights must be a square matrix, but there are ${weights.length}.`);
  }
  return growTree({ count, between: (i, j) => weights[i * count + j] }, root);
}

/** Prim's algorithm, which asks for each pair once. Ties go to the lower variable. */
function growTree({ count, between }: Dependence, root: number | undefined): number[] {
  const parents = new Array<number>(count).fill(-1);
  const best = new Float64Array(count).fill(-Infinity);
  const joined = new Uint8Array(count);
  for (let newest = checkInteger('root', root ?? 0, 0, count - 1); newest >= 0;) {
    joined[newest] = 1;
    let next = -1;
    for (let variable = 0; variable < count; variable++) {
      if (joined[variable]) continue;
      const weight = between(newest, variable);
      if (Number.isNaN(weight)) throw new CircuitError(`The weight between ${newest} and ${variable} is NaN.`);
      if (weight > best[variable] || parents[variable] < 0) [best[variable], parents[variable]] = [weight, newest];
      if (next < 0 || best[variable] > best[next]) next = variable;
    }
    newest = next;
  }
  return root === undefined ? rootAtCentre(parents) : parents;
}

/** The centre lies halfway along a longest path, which starts at the variable farthest from any root. */
export function rootAtCentre(parents: number[]): number[] {
  const deepest = (): number => walkTree(parents).bottomUp[0];
  turnEdges(parents, deepest());
  const path: number[] = [];
  for (let variable = deepest(); variable >= 0; variable = parents[variable]) path.push(variable);
  turnEdges(parents, path[path.length >> 1]);
  return parents;
}

/** Turns round the edges from `start` up to `end`, and hangs `start` below `parent`. By default it becomes the root. */
export function turnEdges(parents: number[] | Int32Array, start: number, parent = -1, end = -1): void {
  for (let variable = start, below = parent; variable !== end;) {
    const above = parents[variable];
    parents[variable] = below;
    below = variable;
    variable = above;
  }
}

/** Checks a tree, and gives each variable's children and the variables from the deepest to the root. */
export function walkTree(parents: Parents): { children: number[][]; bottomUp: number[] } {
  const count = checkInteger('The number of variables in a tree', parents?.length, 1);
  const children = Array.from({ length: count }, (): number[] => []);
  const order: number[] = [];
  for (let variable = 0; variable < count; variable++) {
    const parent = checkInteger(`The parent of variable ${variable}`, parents[variable], -1, count - 1);
    (parent < 0 ? order : children[parent]).push(variable);
  }
  if (order.length !== 1) throw new CircuitError(`A tree needs one variable whose parent is -1, not ${order.length}.`);
  for (const variable of order) for (const child of children[variable]) order.push(child);
  if (order.length < count) {
    const reached = new Set(order);
    const lost = children.findIndex((_, variable) => !reached.has(variable));
    throw new CircuitError(`The parents of variable ${lost} lead into a cycle, not to the root.`);
  }
  return { children, bottomUp: order.reverse() };
}
