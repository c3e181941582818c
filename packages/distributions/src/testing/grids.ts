// Points with weights that cover a support, so that a sum over them is an integral.

export interface Grid {
  /** One row of coordinates for each point. */
  points: number[][];
  weights: number[];
}

/** The midpoint rule in t, for x = place(t). */
function cells(count: number, from: number, to: number, place = (t: number): number => t): Grid {
  const edge = (i: number): number => place(from + ((to - from) * i) / count);
  const index = [...Array(count).keys()];
  return { points: index.map((i) => [edge(i + 0.5)]), weights: index.map((i) => edge(i + 1) - edge(i)) };
}

export const listed = (points: number[][]): Grid => ({ points, weights: points.map(() => 1) });

export const wholeNumbers = (from: number, to: number): Grid =>
  listed(Array.from({ length: to - from + 1 }, (_, i) => [from + i]));

export const interval = (from: number, to: number, count = 3000): Grid => cells(count, from, to);

/** Fine near 0, and reaching to ±11,000. */
export const line = (): Grid => cells(3000, -10, 10, Math.sinh);

/** An interval with mass on its two ends. */
export function withAtoms(from: number, to: number): Grid {
  const { points, weights } = interval(from, to);
  return { points: [[from], ...points, [to]], weights: [1, ...weights, 1] };
}

export function product(a: Grid, b: Grid): Grid {
  return {
    points: a.points.flatMap((first) => b.points.map((second) => [...first, ...second])),
    weights: a.weights.flatMap((first) => b.weights.map((second) => first * second)),
  };
}

export function plane(): Grid {
  const axis = cells(70, -2.2, 2.2, (t) => 3 * Math.sinh(t));
  return product(axis, axis);
}

/** Three shares that sum to 1, by breaking a stick twice. */
export function triangle(): Grid {
  const { points, weights } = product(interval(0, 1, 70), interval(0, 1, 70));
  return {
    points: points.map(([u, v]) => [u, (1 - u) * v, (1 - u) * (1 - v)]),
    weights: weights.map((weight, i) => weight * (1 - points[i][0])),
  };
}
