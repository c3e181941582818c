// Special functions that need a loop or double precision. They run on the host, one number at a time.
const { abs, exp, floor, log, log1p, PI, sqrt } = Math;

const EPSILON = 1e-15;
const BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730];
const ASYMPTOTIC_FROM = 12;

/** log Γ(x), for x > 0. */
export function logGamma(x: number): number {
  let product = 1;
  for (; x < ASYMPTOTIC_FROM; x++) product *= x;
  let rest = 0;
  for (let k = BERNOULLI.length; k > 0; k--) rest = rest / (x * x) + BERNOULLI[k - 1] / (2 * k * (2 * k - 1));
  return (x - 0.5) * log(x) - x + 0.5 * log(2 * PI) + rest / x - log(product);
}

/** The `order`-th derivative of cot(πx), which is a polynomial in that cotangent. */
function cotangentDerivative(order: number, x: number): number {
  let coefficients = [0, 1];
  for (let n = 0; n < order; n++) {
    const slope = (i: number): number => i * (coefficients[i] ?? 0);
    coefficients = Array.from({ length: n + 3 }, (_, i) => -PI * (slope(i + 1) + slope(i - 1)));
  }
  const cotangent = 1 / Math.tan(PI * (x - floor(x)));
  return coefficients.reduceRight((sum, coefficient) => sum * cotangent + coefficient);
}

/** The `order`-th derivative of the digamma function. */
export function polygamma(order: number, x: number): number {
  const sign = order % 2 === 1 ? 1 : -1;
  if (x < 0) return -sign * polygamma(order, 1 - x) - PI * cotangentDerivative(order, x);
  let factorial = 1;
  for (let k = 2; k <= order; k++) factorial *= k;
  let sum = 0;
  for (; x < ASYMPTOTIC_FROM + order; x++) sum += order === 1 ? 1 / (x * x) : x ** -(order + 1);
  const power = x ** -order;
  sum += (order === 0 ? -log(x) : power / order) + power / (2 * x);
  let term = (power * (order + 1)) / (2 * x * x);
  for (let k = 1; k <= BERNOULLI.length; k++) {
    sum += BERNOULLI[k - 1] * term;
    term *= ((2 * k + order) * (2 * k + order + 1)) / ((2 * k + 1) * (2 * k + 2) * x * x);
  }
  return sign * factorial * sum;
}

/** exp(−|x|) · I(x) for the modified Bessel function of order 0 or 1. */
export function scaledBessel(order: 0 | 1, x: number): number {
  const size = abs(x);
  const near = size < 20;
  let [sum, term] = [1, 1];
  for (let k = 1; abs(term) > EPSILON * sum && k < 60; k++) {
    term *= near ? (size * size) / (4 * k * (k + order)) : ((2 * k - 1) ** 2 - 4 * order) / (8 * k * size);
    sum += term;
  }
  const value = near ? sum * exp(-size) * (size / 2) ** order : sum / sqrt(2 * PI * size);
  return order === 1 && x < 0 ? -value : value;
}

/** 1 / (b(0) + a(1) / (b(1) + a(2) / …)), by Lentz's method. */
function continuedFraction(a: (n: number) => number, b: (n: number) => number): number {
  const nonZero = (value: number): number => (abs(value) < 1e-300 ? 1e-300 : value);
  let value = nonZero(b(0));
  for (let n = 1, c = value, d = 0; n < 1e6; n++) {
    d = 1 / nonZero(b(n) + a(n) * d);
    c = nonZero(b(n) + a(n) / c);
    value *= c * d;
    if (!(abs(c * d - 1) > EPSILON)) break;
  }
  return 1 / value;
}

/** The lower tail P(a, x), or the upper one, divided by xᵃ · e⁻ˣ / Γ(a). */
function scaledGammaTail(a: number, x: number, lower: boolean): number {
  if (!lower)
    return continuedFraction(
      (n) => n * (a - n),
      (n) => x + 2 * n + 1 - a,
    );
  let sum = 1 / a;
  for (let n = 1, term = sum; term > EPSILON * sum; n++) sum += term *= x / (a + n);
  return sum;
}

/** From here on the series take too long, and the cube root of a gamma variable is normal to float32 accuracy. */
const HUGE_SHAPE = 1e7;

/** The regularised incomplete gamma function: P(a, x) if `lower`, and otherwise Q(a, x). */
export function incompleteGamma(a: number, x: number, lower: boolean): number {
  if (!(a >= 0 && x >= 0) || (a === x && (a === 0 || a === Infinity))) return NaN;
  if (x === 0 || a === Infinity) return lower ? 0 : 1;
  if (a === 0 || x === Infinity) return lower ? 1 : 0;
  if (a > HUGE_SHAPE) {
    const z = (Math.cbrt(x / a) - 1 + 1 / (9 * a)) * 3 * sqrt(a);
    const tail = incompleteGamma(0.5, (z * z) / 2, false) / 2;
    return z < 0 === lower ? tail : 1 - tail;
  }
  const direct = x < a + 1;
  const tail = exp(a * log(x) - x - logGamma(a)) * scaledGammaTail(a, x, direct);
  return direct === lower ? tail : 1 - tail;
}

/** x^(a − 1) · e⁻ˣ / Γ(a). */
export function gammaDensity(a: number, x: number): number {
  return x === Infinity ? 0 : exp((a === 1 ? 0 : (a - 1) * log(x)) - x - logGamma(a));
}

/** How fast the logarithm of a Gamma(a) draw grows with `a` while its quantile stays: −(∂P/∂a) / (x · ∂P/∂x). */
export function logDrawSlope(a: number, logX: number): number {
  const x = exp(logX);
  if (a > HUGE_SHAPE / 100) return (x + a) / (2 * a * x);
  const lower = x < a + 1;
  const step = 1e-5 * Math.min(a, sqrt(a));
  const [below, above] = [scaledGammaTail(a - step, x, lower), scaledGammaTail(a + step, x, lower)];
  const slope = ((above + below) / 2) * (logX - polygamma(0, a)) + (above - below) / (2 * step);
  return lower ? -slope : slope;
}

/** ∂P(a, x) / ∂a. */
export function incompleteGammaSlope(a: number, x: number): number {
  return x === 0 || x === Infinity ? 0 : -logDrawSlope(a, log(x)) * x * gammaDensity(a, x);
}

const logBeta = (a: number, b: number): number => logGamma(a) + logGamma(b) - logGamma(a + b);

/** The regularised incomplete beta function I(x; a, b). */
export function incompleteBeta(a: number, b: number, x: number): number {
  if (!(a > 0 && b > 0 && x >= 0 && x <= 1)) return NaN;
  if (x === 0 || x === 1) return x;
  const front = exp(a * log(x) + b * log1p(-x) - logBeta(a, b));
  const direct = x < (a + 1) / (a + b + 2);
  const [p, q, y] = direct ? [a, b, x] : [b, a, 1 - x];
  const numerator = (n: number): number => {
    const k = n >> 1;
    return (y * (n % 2 === 1 ? -(p + k) * (p + q + k) : k * (q - k))) / ((p + n - 1) * (p + n));
  };
  const tail = (front * continuedFraction(numerator, () => 1)) / p;
  return direct ? tail : 1 - tail;
}

/** x^(a − 1) · (1 − x)^(b − 1) / B(a, b). */
export function betaDensity(a: number, b: number, x: number): number {
  return exp((a === 1 ? 0 : (a - 1) * log(x)) + (b === 1 ? 0 : (b - 1) * log1p(-x)) - logBeta(a, b));
}
