// The elementary functions, each with float32's relative accuracy near 0 and right at the infinities.
import { polynomial } from './lanes.js';
import type { Formula } from './lanes.js';

export const log1p: Formula = (m, x) => {
  // The second term puts back what rounding 1 + x lost.
  const sum = m.add(1, x);
  const lost = m.div(m.sub(x, m.sub(sum, 1)), sum);
  return m.add(m.log(sum), m.select(m.eq(lost, lost), lost, 0));
};

const EXPM1_SERIES = [1 / 5040, 1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1];

export const expm1: Formula = (m, x) =>
  m.select(m.lt(m.abs(x), 0.35), m.mul(x, polynomial(m, x, EXPM1_SERIES)), m.sub(m.exp(x), 1));

/** `magnitude`, negated where `x` is negative. */
export const withSignOf: Formula = (m, magnitude, x) => m.select(m.lt(x, 0), m.neg(magnitude), magnitude);

export const tanh: Formula = (m, x) => {
  const grown = expm1(m, m.mul(2, m.min(m.abs(x), 20)));
  return withSignOf(m, m.div(grown, m.add(grown, 2)), x);
};

export const sigmoid: Formula = (m, x) => {
  const small = m.exp(m.neg(m.abs(x)));
  return m.div(m.select(m.lt(x, 0), small, 1), m.add(1, small));
};

export const softplus: Formula = (m, x) => m.add(m.max(x, 0), log1p(m, m.exp(m.neg(m.abs(x)))));

export const logSigmoid: Formula = (m, x) => m.neg(softplus(m, m.neg(x)));

export const elu: Formula = (m, x) => m.select(m.lt(0, x), x, expm1(m, x));

export const atanh: Formula = (m, x) => {
  const size = m.abs(x);
  return withSignOf(m, m.mul(0.5, log1p(m, m.div(m.add(size, size), m.sub(1, size)))), x);
};

export const asinh: Formula = (m, x) => {
  const size = m.abs(x);
  const square = m.mul(x, x);
  const usual = log1p(m, m.add(size, m.div(square, m.add(1, m.sqrt(m.add(1, square))))));
  const magnitude = m.patch(usual, m.lt(1e9, size), () => m.add(m.log(size), Math.LN2));
  return withSignOf(m, magnitude, x);
};

export const maximum: Formula = (m, a, b) => m.select(m.eq(b, b), m.max(a, b), b);

export const minimum: Formula = (m, a, b) => m.select(m.eq(b, b), m.min(a, b), b);

export const sign: Formula = (m, x) => m.select(m.lt(0, x), 1, m.select(m.lt(x, 0), -1, x));

export const logAddExp: Formula = (m, a, b) => {
  const gap = m.select(m.eq(a, b), 0, m.abs(m.sub(a, b)));
  return m.add(m.max(a, b), log1p(m, m.exp(m.neg(gap))));
};

/** Ties go to the even neighbour. */
export const round: Formula = (m, x) => {
  const below = m.floor(x);
  const rest = m.sub(x, below);
  const odd = m.lt(m.mul(2, m.floor(m.mul(0.5, below))), below);
  return m.select(m.or(m.lt(0.5, rest), m.and(m.eq(rest, 0.5), odd)), m.add(below, 1), below);
};
