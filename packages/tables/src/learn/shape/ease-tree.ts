import { rootAtCentre } from '@tensorweave/circuit-core/internal';
import type { RandomStream } from '@tensorweave/host';
import type { Tie } from './find-ties.js';
import { rewire } from './rewire.js';

/** A tie loses as much at each hidden state on its way as it would to this load. */
const LOSS_PER_STATE = 0.25;
/** An edge of the Chow-Liu tree loses this much more with each further state, so that none is pulled far apart. */
const STRAIN = 0.15;
/** A full search makes so many moves for each variable, and starts at this share of a variable's mean cost. */
const FULL = { moves: 1500, heat: 0.2 };

/**
 * Rearranges a tree by simulated annealing, so that no hidden state has to carry too many ties. A Chow-Liu tree lays
 * monthly bills, payments and arrears in three chains that meet once. This one lays them out month by month.
 * `budget` is the most ties to follow, over all the moves.
 */
export function easeTree(
  tree: readonly number[],
  ties: readonly Tie[],
  budget: number,
  stream: RandomStream,
): number[] {
  const count = tree.length;
  const [parents, before, best] = [Int32Array.from(tree), Int32Array.from(tree), Int32Array.from(tree)];
  const costOf = congestion(ties, count);
  const pick = (length: number): number => stream.integer(length);
  const moves = Math.min(FULL.moves * count, budget / ties.length, count ** 4);
  // A short search would not have the time to undo what heat does.
  const heat = (FULL.heat * Math.sqrt(moves / (FULL.moves * count))) / count;
  let cost = costOf(parents);
  for (let move = 0, least = cost; move < moves && ties.length > 0; move++) {
    const { a, b } = ties[pick(ties.length)];
    if (pick(2)) rewire(parents, a, b, pick);
    else rewire(parents, b, a, pick);
    const tried = costOf(parents);
    if (tried - cost > -heat * cost * (1 - move / moves) ** 2 * Math.log(stream.uniform())) {
      parents.set(before);
      continue;
    }
    before.set(parents);
    cost = tried;
    if (cost >= least) continue;
    best.set(parents);
    least = cost;
  }
  return rootAtCentre([...best]);
}

/** Gives a tree's cost. A hidden state's load is the weight of the ties through it, and a tie pays the greatest on its way. */
export function congestion(ties: readonly Tie[], count: number): (parents: Int32Array) => number {
  const ends = Int32Array.from(ties.flatMap(({ a, b }) => [a, b]));
  const weights = Float64Array.from(ties, ({ weight }) => weight);
  const strains = Float64Array.from(ties, ({ isEdge }) => (isEdge ? STRAIN : 0));
  const [depths, degrees, loads] = [new Int32Array(count), new Int32Array(count), new Float64Array(count)];
  const [ways, wayEnds] = [new Uint16Array(ties.length * count), new Int32Array(ties.length)];
  return (parents) => {
    depths.fill(0);
    degrees.fill(0);
    loads.fill(0);
    for (let v = 0; v < count; v++) {
      let depth = 0;
      let known = v;
      for (; known >= 0 && depths[known] === 0; known = parents[known]) depth++;
      if (known >= 0) depth += depths[known];
      for (let u = v; u !== known; u = parents[u]) depths[u] = depth--;
      if (parents[v] < 0) continue;
      degrees[v]++;
      degrees[parents[v]]++;
    }
    for (let tie = 0, at = 0; tie < weights.length; tie++) {
      let a = ends[2 * tie];
      let b = ends[2 * tie + 1];
      const weight = weights[tie];
      // Masks stand in for branches, which would go either way at random and take most of the time.
      for (let apart = 1; apart !== 0;) {
        apart = a ^ b;
        const deeper = b ^ (apart & ((depths[b] - depths[a]) >> 31));
        a = deeper ^ apart;
        b = parents[deeper];
        loads[(ways[at] = deeper)] += weight;
        // A leaf has no state of its own.
        at += (1 - degrees[deeper]) >>> 31;
      }
      wayEnds[tie] = at;
    }
    let cost = 0;
    for (let tie = 0, at = 0; tie < weights.length; tie++) {
      const states = wayEnds[tie] - at;
      const loss = states * (LOSS_PER_STATE + strains[tie] * states);
      let greatest = 0;
      for (const end = wayEnds[tie]; at < end; at++) greatest = Math.max(greatest, loads[ways[at]]);
      cost += weights[tie] * (greatest + loss);
    }
    return cost;
  };
}
