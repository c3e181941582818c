import { RandomStream } from '@tensorweave/host';
import fc from 'fast-check';
import { stagesOf } from '../plan.js';
import { congestion, easeTree } from './ease-tree.js';
import { findTies } from './find-ties.js';
import { rewire } from './rewire.js';

const RUNS = { seed: 1, numRuns: 50 };
const trees = fc.array(fc.nat(), { minLength: 2, maxLength: 9 }).map((all) => all.map((n, v) => (v ? n % v : -1)));

/** The variables from `v` up to the root. */
function ancestors(parents: ArrayLike<number>, v: number) {
  const way = [];
  for (; v >= 0 && way.length <= parents.length; v = parents[v]) way.push(v);
  return way;
}

function wayBetween(parents: ArrayLike<number>, a: number, b: number) {
  const [up, down] = [ancestors(parents, a), ancestors(parents, b)];
  const meeting = up.find((v) => down.includes(v))!;
  return [...up.slice(0, up.indexOf(meeting) + 1), ...down.slice(0, down.indexOf(meeting))];
}

test('a rewired tree is still a tree', () => {
  fc.assert(
    fc.property(trees, fc.nat(), (tree, seed) => {
      const [parents, stream] = [Int32Array.from(tree), new RandomStream(seed)];
      const pick = (length: number) => stream.bits() % length;
      for (let move = 0; move < 30; move++) {
        rewire(parents, pick(tree.length), pick(tree.length), pick);
        const roots = new Set(tree.map((_, v) => ancestors(parents, v).at(-1)!));
        expect([...roots].map((root) => parents[root])).toEqual([-1]);
      }
    }),
    RUNS,
  );
});

test('the cost of a tree is what following each tie gives', () => {
  fc.assert(
    fc.property(trees, fc.array(fc.tuple(fc.nat(), fc.nat(), fc.nat(9))), (tree, raw) => {
      const ties = raw.map(([a, b, weight]) => ({ a: a % tree.length, b: b % tree.length, weight }));
      const hasState = (v: number) => tree.filter((parent) => parent === v).length + +(tree[v] >= 0) > 1;
      const ways = ties.map(({ a, b }) => wayBetween(tree, a, b).filter(hasState));
      const load = (v: number) => ties.reduce((sum, { weight }, i) => sum + weight * +ways[i].includes(v), 0);
      const costs = ties.map(({ weight }, i) => weight * (Math.max(0, ...ways[i].map(load)) + ways[i].length / 4));
      expect(congestion(ties, tree.length)(Int32Array.from(tree))).toBeCloseTo(costs.reduce((a, b) => a + b, 0));
    }),
    RUNS,
  );
});

test('two chains that are tied at every step are laid side by side', () => {
  const steps = 8;
  const tree = Array.from({ length: 2 * steps }, (_, v) => (v === steps ? 0 : v - 1));
  const ties = [
    ...tree.flatMap((b, a) => (b < 0 ? [] : { a, b, weight: 1, isEdge: true })),
    ...Array.from({ length: steps - 1 }, (_, i) => ({ a: i + 1, b: steps + i + 1, weight: 0.6 })),
  ];
  const longest = (parents: number[]) => Math.max(...ties.map(({ a, b }) => wayBetween(parents, a, b).length));
  expect(longest(tree)).toBe(2 * steps);
  expect(longest(easeTree(tree, ties, 2e5, new RandomStream(0)))).toBeLessThanOrEqual(5);
});

test('a pair is a tie only if no third variable explains it', () => {
  // 0 - 1 - 2 is a chain. 3 has one bit from 1 and one from 2.
  const stream = new RandomStream(0);
  const noisy = (bit: number) => bit ^ +(stream.uniform() < 0.15);
  const rows = Array.from({ length: 4000 }, () => {
    const middle = stream.bits() & 1;
    const last = noisy(middle);
    return [noisy(middle), middle, last, 2 * noisy(middle) + noisy(last)];
  });
  const sample = { data: Float32Array.from(rows.flat()), rows: rows.length, columns: 4 };
  const missed = findTies([1, -1, 1, 1], sample, 4, () => 0.3).filter(({ isEdge }) => !isEdge);
  expect(missed.map(({ a, b }) => [a, b].sort())).toEqual([[2, 3]]);
});

test('the stages of a tree double up to its units within its epochs', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 256 }), fc.integer({ min: 1, max: 60 }), (units, epochs) => {
      const stages = stagesOf(units, epochs);
      expect(stages.map((stage, i) => stage.units * 2 ** (stages.length - 1 - i))).toEqual(stages.map(() => units));
      expect(Math.min(...stages.map((stage) => stage.epochs))).toBeGreaterThan(0);
      expect(stages.reduce((sum, stage) => sum + stage.epochs, 0)).toBeLessThanOrEqual(epochs);
    }),
    RUNS,
  );
});
