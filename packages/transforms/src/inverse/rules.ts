import { ops, special, tf } from '@tensorweave/backend';
import type { Numeric } from '@tensorweave/backend';

/** One operation of a chain, as a rule sees it. */
export interface InverseStep {
  /** Its inputs, with nothing at the position `argument`. */
  inputs: readonly tf.Tensor[];
  /** Which input is being solved for. */
  argument: number;
  /** The kernel's attributes. */
  attrs: Record<string, unknown>;
}

/** Gives the input of an operation from its output `y`. */
export type InverseRule = (y: tf.Tensor, step: InverseStep) => tf.Tensor;

export interface StepRules {
  inverse: InverseRule;
  /** log |dy/dx| from the input `x`, in a form that stays finite where the slope underflows. */
  logSlope?: (x: tf.Tensor, step: InverseStep) => Numeric;
}

const { abs, add, div, exp, expm1, less, log, log1p, logAddExp, logSigmoid, mul, neg, square, sub, where } = ops;

const other = ({ inputs, argument }: InverseStep): tf.Tensor => inputs[1 - argument];
const logAbs = (x: Numeric): tf.Tensor => log(abs(x));
const logOneMinusSquare = (x: tf.Tensor): tf.Tensor => add(log1p(neg(x)), log1p(x));
const inverseSoftplus = (y: tf.Tensor): tf.Tensor => within(y, 0, Infinity, add(y, special.log1mexp(y)));
const LOG_ERF_SLOPE = Math.log(2 / Math.sqrt(Math.PI));
const logNormalDensity = (x: tf.Tensor): tf.Tensor => sub(mul(-0.5, square(x)), Math.log(2 * Math.PI) / 2);

/** `x` where `y` is a value that the operation can give, and NaN elsewhere. */
function within(y: tf.Tensor, low: number, high: number, x: tf.Tensor): tf.Tensor {
  return where(ops.logicalOr(less(y, low), less(high, y)), NaN, x);
}

function root(y: tf.Tensor, power: tf.Tensor): tf.Tensor {
  const size = ops.pow(abs(y), div(1, power));
  return where(less(y, 0), where(ops.equal(ops.mod(power, 2), 1), neg(size), NaN), size);
}

/** By kernel name. An operation that is not one to one is inverted on its principal branch. */
export const RULES = new Map<string, StepRules>(
  Object.entries({
    Add: { inverse: (y, step) => sub(y, other(step)), logSlope: () => 0 },
    Sub: { inverse: (y, step) => (step.argument === 0 ? add(y, other(step)) : sub(other(step), y)), logSlope: () => 0 },
    Neg: { inverse: neg, logSlope: () => 0 },
    Multiply: { inverse: (y, step) => div(y, other(step)), logSlope: (_x, step) => logAbs(other(step)) },
    RealDiv: {
      inverse: (y, step) => (step.argument === 0 ? mul(y, other(step)) : div(other(step), y)),
      logSlope: (x, step) =>
        step.argument === 0 ? neg(logAbs(other(step))) : sub(logAbs(other(step)), mul(2, logAbs(x))),
    },
    Reciprocal: { inverse: ops.reciprocal, logSlope: (x) => mul(-2, logAbs(x)) },
    Square: { inverse: ops.sqrt, logSlope: (x) => logAbs(mul(2, x)) },
    Sqrt: { inverse: (y) => within(y, 0, Infinity, square(y)), logSlope: (x) => sub(mul(-0.5, log(x)), Math.LN2) },
    Rsqrt: {
      inverse: (y) => within(y, 0, Infinity, div(1, square(y))),
      logSlope: (x) => sub(mul(-1.5, log(x)), Math.LN2),
    },
    Pow: {
      inverse: (y, step) => (step.argument === 0 ? root(y, other(step)) : div(log(y), log(other(step)))),
      logSlope: (x, step) =>
        step.argument === 0
          ? add(logAbs(other(step)), special.xlogy(sub(other(step), 1), abs(x)))
          : add(mul(x, log(other(step))), logAbs(log(other(step)))),
    },
    Exp: { inverse: log, logSlope: (x) => x },
    Expm1: { inverse: log1p, logSlope: (x) => x },
    Log: { inverse: exp, logSlope: (x) => neg(log(x)) },
    Log1p: { inverse: expm1, logSlope: (x) => neg(log1p(x)) },
    Sigmoid: { inverse: (y) => sub(log(y), log1p(neg(y))), logSlope: (x) => add(logSigmoid(x), logSigmoid(neg(x))) },
    Softplus: { inverse: inverseSoftplus, logSlope: logSigmoid },
    LogSigmoid: { inverse: (y) => neg(inverseSoftplus(neg(y))), logSlope: (x) => logSigmoid(neg(x)) },
    Tanh: { inverse: ops.atanh, logSlope: (x) => mul(2, sub(Math.LN2, logAddExp(x, neg(x)))) },
    Atanh: { inverse: ops.tanh, logSlope: (x) => neg(logOneMinusSquare(x)) },
    Sinh: { inverse: ops.asinh, logSlope: (x) => sub(logAddExp(x, neg(x)), Math.LN2) },
    Asinh: { inverse: (y) => tf.sinh(y), logSlope: (x) => mul(-0.5, log1p(square(x))) },
    Acosh: { inverse: (y) => within(y, 0, Infinity, tf.cosh(y)) },
    Tan: { inverse: (y) => tf.atan(y) },
    Atan: { inverse: (y) => within(y, -Math.PI / 2, Math.PI / 2, tf.tan(y)) },
    Asin: { inverse: (y) => within(y, -Math.PI / 2, Math.PI / 2, tf.sin(y)) },
    Acos: { inverse: (y) => within(y, 0, Math.PI, tf.cos(y)) },
    Erf: { inverse: special.erfinv, logSlope: (x) => sub(LOG_ERF_SLOPE, square(x)) },
    Erfinv: { inverse: special.erf, logSlope: (x) => sub(square(special.erfinv(x)), LOG_ERF_SLOPE) },
    Ndtr: { inverse: special.ndtri, logSlope: logNormalDensity },
    Ndtri: { inverse: special.ndtr, logSlope: (x) => neg(logNormalDensity(special.ndtri(x))) },
    Elu: { inverse: (y) => where(less(y, 0), log1p(y), y), logSlope: (x) => ops.minimum(x, 0) },
    LeakyRelu: { inverse: (y, { attrs }) => where(less(y, 0), div(y, attrs.alpha as number), y) },
  } satisfies Record<string, StepRules>),
);
