import { defineElementwise } from '../elementwise/define.js';
import type { Unary } from '../ops/functions.js';
import { scaledBessel } from './scalars.js';
import { defineSmooth } from './smooth.js';

function define(name: string, order: 0 | 1, slope: (x: number) => number): Unary {
  // The slope is a difference of near-equal terms, so it too is computed in double precision.
  const derivative = defineSmooth(`${name}Slope`, slope, 1);
  const run = defineElementwise(name, { scalar: (x) => scaledBessel(order, x), derivatives: [(x) => derivative(x)] });
  return (x) => run(x);
}

/** exp(−|x|) · I₀(x). */
export const i0e = define('I0e', 0, (x) => scaledBessel(1, x) - Math.sign(x) * scaledBessel(0, x));

/** exp(−|x|) · I₁(x). */
export const i1e = define('I1e', 1, (x) =>
  x === 0 ? 0.5 : scaledBessel(0, x) - scaledBessel(1, x) * (Math.sign(x) + 1 / x),
);
