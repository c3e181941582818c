// The pointwise functions, each once. The methods and their in-place forms are made from these tables.
import { ops, special, tf } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import { isTensor } from '../core/ownership.js';
import { tensorOver } from '../leaves/memory.js';
import { asDType } from '../leaves/numeric.js';
import type { Formula } from './pointwise.js';
import { promote, resultDType } from './promotion.js';
import type { Input } from './zip.js';

type OnTensors = (...inputs: tf.Tensor[]) => tf.Tensor;

const isFloat = (input: Input): input is tf.Tensor => typeof input === 'object' && input.dtype === 'float32';

/** Computes in the promoted dtype, which is at least `least`. */
function from(least: tf.DataType, compute: OnTensors): Formula {
  return (...inputs) => {
    if (inputs.every(isFloat)) return compute(...inputs);
    const tensors = promote(inputs, least);
    if (tensors[0].dtype !== 'complex64') return compute(...tensors);
    throw new InputTypeError('Pointwise maths takes no complex64 entry. Use apply, or exclude it.');
  };
}

const toFloat = (compute: OnTensors): Formula => from('float32', compute);
const toNumber = (compute: OnTensors): Formula => from('int32', compute);

/** Keeps bool too, by computing with 0 and 1. */
function keepsDType(compute: OnTensors): Formula {
  const formula = toNumber(compute);
  return (...inputs) => (inputs.every(isFloat) ? compute(...inputs) : asDType(formula(...inputs), resultDType(inputs)));
}

/** Integers are their own result. */
function rounding(compute: OnTensors): Formula {
  return from('bool', (x) => (x.dtype === 'float32' ? compute(x) : x));
}

const truncate: OnTensors = (x) => ops.where(ops.less(x, 0), tf.ceil(x), tf.floor(x));

/** Logical on booleans, and bit by bit on integers, for which tfjs has no kernels. */
function bitwise(onBooleans: OnTensors, onIntegers: (a: number, b: number) => number): Formula {
  return from('bool', (...inputs) => {
    if (inputs[0].dtype === 'bool') return onBooleans(...inputs);
    if (inputs[0].dtype !== 'int32')
      throw new InputTypeError('Bitwise operations need bool or int32 entries. Cast first.');
    const shape = tf.backend_util.assertAndGetBroadcastShape(inputs[0].shape, inputs.at(-1)!.shape);
    const [a, b = a] = inputs.map((x) => ops.broadcastTo(x, shape).dataSync() as Int32Array);
    return tensorOver(
      Int32Array.from(a, (value, i) => onIntegers(value, b[i])),
      shape,
      'int32',
    );
  });
}

/** Functions of one leaf that have an in-place form. Those with fractional results give float32 for integers. */
export const UNARY = {
  abs: keepsDType(ops.abs),
  acos: toFloat(tf.acos),
  asin: toFloat(tf.asin),
  atan: toFloat(tf.atan),
  ceil: rounding(tf.ceil),
  cos: toFloat(ops.cos),
  cosh: toFloat(tf.cosh),
  erf: toFloat(ops.erf),
  /** `1 − erf(x)`, accurate in the tail. */
  erfc: toFloat(special.erfc),
  exp: toFloat(ops.exp),
  /** `exp(x) − 1`, accurate near 0. */
  expm1: toFloat(ops.expm1),
  floor: rounding(tf.floor),
  /** `x − trunc(x)`. */
  frac: toFloat((x) => ops.sub(x, truncate(x))),
  /** `log |Γ(x)|`. */
  lgamma: toFloat(special.lgamma),
  log: toFloat(ops.log),
  log10: toFloat((x) => ops.div(ops.log(x), Math.LN10)),
  /** `log(1 + x)`, accurate near 0. */
  log1p: toFloat(ops.log1p),
  log2: toFloat((x) => ops.div(ops.log(x), Math.LN2)),
  neg: toNumber(ops.neg),
  reciprocal: toFloat(ops.reciprocal),
  /** To the nearest whole number, or the even one of two. */
  round: rounding(ops.round),
  sigmoid: toFloat(ops.sigmoid),
  sign: keepsDType(ops.sign),
  sin: toFloat(ops.sin),
  sinh: toFloat(tf.sinh),
  sqrt: toFloat(ops.sqrt),
  tan: toFloat(tf.tan),
  tanh: toFloat(ops.tanh),
  /** Rounds towards 0. */
  trunc: rounding(truncate),
};

/** Tests of one leaf. */
export const UNARY_TESTS = {
  isFinite: toFloat((x) => ops.less(ops.abs(x), Infinity)),
  isNaN: toFloat((x) => ops.notEqual(x, x)),
  isNegInf: toFloat((x) => ops.equal(x, -Infinity)),
  isPosInf: toFloat((x) => ops.equal(x, Infinity)),
  /** Whether the imaginary part is 0. */
  isReal: (x: Input): tf.Tensor => {
    const leaf = x as tf.Tensor;
    return leaf.dtype === 'complex64' ? ops.equal(tf.imag(leaf), 0) : tf.ones(leaf.shape, 'bool');
  },
  /** Logical on booleans, and bit by bit on integers. */
  not: bitwise(ops.logicalNot, (a) => ~a),
};

const [maximum, minimum] = [keepsDType(ops.maximum), keepsDType(ops.minimum)];

/** Functions of two leaves that have an in-place form. */
export const BINARY = {
  /** `this + alpha · other`. */
  add: keepsDType(ops.add),
  /** `this − alpha · other`. */
  sub: toNumber(ops.sub),
  /** `other − this`. */
  rsub: toNumber((a, b) => ops.sub(b, a)),
  mul: keepsDType(ops.mul),
  /** True division, which gives float32. */
  div: toFloat(ops.div),
  /** The remainder, with the sign of the divisor. */
  mod: toNumber(ops.mod),
  pow: (base: Input, exponent: Input): tf.Tensor => {
    // A negative power of an integer is a fraction.
    const isFraction = !isTensor(exponent) && Number(exponent) < 0;
    return from(isFraction ? 'float32' : 'int32', ops.pow)(base, exponent);
  },
  /** The larger of the two, or NaN if either is. */
  maximum,
  /** The smaller of the two, or NaN if either is. */
  minimum,
  /** Raises what is below `other` to it. */
  clampMin: maximum,
  /** Lowers what is above `other` to it. */
  clampMax: minimum,
};

const and = bitwise(ops.logicalAnd, (a, b) => a & b);

/** Comparisons and logic. */
export const BINARY_TESTS = {
  eq: toNumber(ops.equal),
  ne: toNumber(ops.notEqual),
  lt: toNumber(ops.less),
  le: toNumber(ops.lessEqual),
  gt: toNumber(ops.greater),
  ge: toNumber(ops.greaterEqual),
  /** Logical on booleans, and bit by bit on integers, as are `or` and `xor`. */
  and,
  or: bitwise(ops.logicalOr, (a, b) => a | b),
  xor: bitwise(ops.logicalXor, (a, b) => a ^ b),
  /** The same as `and`. */
  bitwiseAnd: and,
  /** Whether neither is 0. */
  logicalAnd: from('bool', (a, b) => ops.logicalAnd(asDType(a, 'bool'), asDType(b, 'bool'))),
};

/** Functions of three operands and a factor. */
export const TERNARY = {
  /** `this + value · a · b`. */
  addcmul: toNumber((x, a, b, value) => ops.add(x, ops.mul(value, ops.mul(a, b)))),
  /** `this + value · a / b`. */
  addcdiv: toFloat((x, a, b, value) => ops.add(x, ops.mul(value, ops.div(a, b)))),
};

/** Steps from the nearer end, so that the weights 0 and 1 give the ends exactly. */
export const lerp: Formula = (start, end, weight) =>
  toFloat((a, b, w) => {
    const gap = ops.sub(b, a);
    const fromStart = (): tf.Tensor => ops.add(a, ops.mul(w, gap));
    const fromEnd = (): tf.Tensor => ops.sub(b, ops.mul(ops.sub(1, w), gap));
    if (isTensor(weight)) return ops.where(ops.less(w, 0.5), fromStart(), fromEnd());
    return Number(weight) < 0.5 ? fromStart() : fromEnd();
  })(start, end, weight);

export const clamp: Formula = toNumber(ops.clipByValue);
