// Special functions in float32. The coefficients are minimax fits to SciPy's values, with relative errors under 6e-7.
import { expm1, log1p, withSignOf } from '../elementwise/formulas.js';
import { polynomial } from '../elementwise/lanes.js';
import type { Formula } from '../elementwise/lanes.js';

const HALF_LOG_TWO_PI = Math.log(2 * Math.PI) / 2;

/** sin(πx) / x in x², for |x| ≤ ½. */
const SIN_PI = [0.077560386, -0.598242126, 2.55006973, -5.16770968, 3.14159264];
const sinPi: Formula = (m, x) => m.mul(x, polynomial(m, m.mul(x, x), SIN_PI));

/** `x` less the nearest whole number. */
const fraction: Formula = (m, x) => m.sub(x, m.floor(m.add(x, m.select(m.lt(m.abs(x), 2 ** 23), 0.5, 0))));

/** lgamma(1 + t) / (t · (t − 1)) for t in [0, 7], which keeps the zeros at 1 and 2 exact. */
const LGAMMA_ABOVE = [0.00528243955, 0.135545208, 0.590982232, 0.577215547];
const LGAMMA_BELOW = [0.00122364661, 0.0650558731, 0.581196182, 1.44872505, 1];
const STIRLING_FROM = 8;

/** What Stirling's (x − ½) · log x − x + ½ · log 2π lacks of lgamma(x). */
const stirlingRest: Formula = (m, x) => {
  const inverse = m.div(1, x);
  return m.mul(inverse, polynomial(m, m.mul(inverse, inverse), [-1 / 360, 1 / 12]));
};

/** lgamma(x) from 1 up to 8, and lgamma(x + 1) below 1. */
const lgammaFromOne: Formula = (m, x) => {
  const t = m.sub(x, m.select(m.le(1, x), 1, 0));
  const ratio = m.div(polynomial(m, t, LGAMMA_ABOVE), polynomial(m, t, LGAMMA_BELOW));
  return m.mul(m.mul(t, m.sub(t, 1)), ratio);
};

const lgammaOfPositive: Formula = (m, x) => {
  const logX = m.log(x);
  const usual = m.sub(lgammaFromOne(m, x), m.select(m.lt(x, 1), logX, 0));
  return m.patch(usual, m.le(STIRLING_FROM, x), () =>
    m.add(m.mul(m.sub(x, 0.5), m.sub(logX, 1)), m.add(HALF_LOG_TWO_PI - 0.5, stirlingRest(m, x))),
  );
};

export const lgamma: Formula = (m, x) => {
  const size = m.abs(x);
  const ofSize = lgammaOfPositive(m, size);
  // Γ(x) · Γ(−x) = −π / (x · sin πx)
  return m.patch(ofSize, m.lt(x, 0), () => {
    const logSine = m.log(m.abs(sinPi(m, fraction(m, x))));
    const reflected = m.sub(m.sub(m.sub(Math.log(Math.PI), logSine), m.log(size)), ofSize);
    return m.select(m.eq(size, Infinity), Infinity, reflected);
  });
};

/** For a positive `small` and a `total` under 8. The three logarithms that lgamma takes below 1 become one. */
const lbetaOfModerate: Formula = (m, small, large, total) => {
  const factor = m.mul(m.div(m.min(small, 1), m.min(total, 1)), m.min(large, 1));
  return m.sub(m.add(lgammaFromOne(m, small), m.sub(lgammaFromOne(m, large), lgammaFromOne(m, total))), m.log(factor));
};

const lbetaOfAny: Formula = (m, small, large, total) => {
  const ofSmall = lgamma(m, small);
  const isLarge = m.and(m.le(STIRLING_FROM, large), m.lt(0, small));
  const usual = m.patch(ofSmall, m.not(isLarge), () => m.add(ofSmall, m.sub(lgamma(m, large), lgamma(m, total))));
  // lgamma(large) and lgamma(total) nearly cancel, so their difference is taken inside Stirling's series.
  return m.patch(usual, isLarge, () => {
    const growth = m.mul(m.sub(large, 0.5), log1p(m, m.div(small, large)));
    const rest = m.sub(stirlingRest(m, large), stirlingRest(m, total));
    const value = m.add(ofSmall, m.sub(m.add(m.sub(small, growth), rest), m.mul(small, m.log(total))));
    return m.select(m.eq(large, Infinity), -Infinity, value);
  });
};

export const lbeta: Formula = (m, a, b) => {
  const [small, large, total] = [m.min(a, b), m.max(b, a), m.add(a, b)];
  const isModerate = m.and(m.lt(0, small), m.lt(total, STIRLING_FROM));
  const moderate = m.patch(total, isModerate, () => lbetaOfModerate(m, small, large, total));
  return m.patch(moderate, m.not(isModerate), () => lbetaOfAny(m, small, large, total));
};

export const digamma: Formula = (m, x) => {
  const negative = m.lt(x, 0);
  const positive = m.select(negative, m.sub(1, x), m.abs(x));
  // ψ(x) = ψ(x + 4) − Σ 1 / (x + k)
  let steps = m.div(1, positive);
  for (let k = 1; k < 4; k++) steps = m.add(steps, m.div(1, m.add(positive, k)));
  const shifted = m.add(positive, 4);
  const inverse = m.div(1, shifted);
  const square = m.mul(inverse, inverse);
  const rest = m.add(m.mul(0.5, inverse), m.mul(square, polynomial(m, square, [-1 / 240, 1 / 252, -1 / 120, 1 / 12])));
  const usual = m.sub(m.sub(m.log(shifted), rest), steps);
  return m.patch(usual, negative, () => {
    const offset = fraction(m, x);
    const cotangent = m.div(sinPi(m, m.sub(0.5, m.abs(offset))), sinPi(m, offset));
    return m.select(m.eq(offset, 0), NaN, m.sub(usual, m.mul(Math.PI, cotangent)));
  });
};

/** erfc(x) · exp(x²) / t in t − ½, where t = 2 / (2 + x). */
const ERFCX = [
  -0.025522865, -0.0503914626, 0.0588933771, 0.0923278583, -0.104484982, -0.171555507, 0.145820434, 0.558929258,
  0.687159787, 0.510791418,
];

/** erfc(x) · exp(x²), for x ≥ 0. */
const erfcx: Formula = (m, x) => {
  const t = m.div(2, m.add(2, x));
  return m.mul(t, polynomial(m, m.sub(t, 0.5), ERFCX));
};

const erfcOfSize: Formula = (m, x) => m.mul(erfcx(m, m.abs(x)), m.exp(m.neg(m.mul(x, x))));

/** erf(x) / x in x², for |x| ≤ 1. */
const ERF = [7.85385769e-5, -0.000801019251, 0.00518832756, -0.0268538119, 0.112835851, -0.376126258, 1.12837917];

export const erf: Formula = (m, x) =>
  m.patch(m.mul(x, polynomial(m, m.mul(x, x), ERF)), m.lt(1, m.abs(x)), () =>
    withSignOf(m, m.sub(1, erfcOfSize(m, x)), x),
  );

export const erfc: Formula = (m, x) => {
  const tail = m.select(m.eq(x, 0), 1, erfcOfSize(m, x));
  return m.select(m.lt(x, 0), m.sub(2, tail), tail);
};

/** Φ(−|x|) · exp(x² / 2). */
const scaledTail: Formula = (m, x) => m.select(m.eq(x, 0), 0.5, m.mul(0.5, erfcx(m, m.mul(m.abs(x), Math.SQRT1_2))));
const logBell: Formula = (m, x) => m.mul(m.mul(-0.5, x), x);

export const normalDensity: Formula = (m, x) => m.exp(m.sub(logBell(m, x), HALF_LOG_TWO_PI));

export const ndtr: Formula = (m, x) => {
  const tail = m.mul(scaledTail(m, x), m.exp(logBell(m, x)));
  return m.select(m.lt(x, 0), tail, m.sub(1, tail));
};

export const logNdtr: Formula = (m, x) => {
  const [scaled, exponent] = [scaledTail(m, x), logBell(m, x)];
  return m.select(m.lt(x, 0), m.add(m.log(scaled), exponent), log1p(m, m.neg(m.mul(scaled, m.exp(exponent)))));
};

/** φ(x) / Φ(x), the slope of `logNdtr`. */
export const logNdtrSlope: Formula = (m, x) =>
  m.select(m.lt(x, 0), m.div(Math.exp(-HALF_LOG_TWO_PI), scaledTail(m, x)), m.div(normalDensity(m, x), ndtr(m, x)));

/** erfinv(x) / x in w = −log(1 − x²) up to 5, and in √w − 2 beyond. */
const CENTRE_ABOVE = [0.00365215827, 0.0439034086, 0.279858768, 0.88622659];
const CENTRE_BELOW = [0.000126921845, 0.0224154205, 0.0539777019, 1];
const TAIL_ABOVE = [0.168854131, 1.33287117, 2.42158223, 1.98459808, 2.24535732, 1.85894572];
const TAIL_BELOW = [0.168772759, 1.00027584, 0.64731867, 0.717797797, 1];

/** erfinv(x) / x, from 1 − x², which a caller may know better than x. */
const erfinvRatio: Formula = (m, complement) => {
  const w = m.neg(m.log(complement));
  return m.patch(m.div(polynomial(m, w, CENTRE_ABOVE), polynomial(m, w, CENTRE_BELOW)), m.lt(5, w), () => {
    const root = m.sub(m.sqrt(w), 2);
    return m.select(
      m.eq(w, Infinity),
      Infinity,
      m.div(polynomial(m, root, TAIL_ABOVE), polynomial(m, root, TAIL_BELOW)),
    );
  });
};

export const erfinv: Formula = (m, x) => m.mul(x, erfinvRatio(m, m.mul(m.sub(1, x), m.add(1, x))));

export const ndtri: Formula = (m, p) =>
  m.mul(m.mul(2 * Math.SQRT2, m.sub(p, 0.5)), erfinvRatio(m, m.mul(m.mul(4, p), m.sub(1, p))));

export const log1mexp: Formula = (m, x) => {
  const exponent = m.neg(m.abs(x));
  return m.select(m.lt(-Math.LN2, exponent), m.log(m.abs(expm1(m, exponent))), log1p(m, m.neg(m.exp(exponent))));
};

export const xlogy: Formula = (m, x, y) => m.select(m.and(m.eq(x, 0), m.eq(y, y)), 0, m.mul(x, m.log(y)));

export const xlog1py: Formula = (m, x, y) => m.select(m.and(m.eq(x, 0), m.eq(y, y)), 0, m.mul(x, log1p(m, y)));
