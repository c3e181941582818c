// Short names for the backend's repaired operations, so that formulas read as they do on paper.
// Like tfjs's own, they leave intermediate tensors behind: call them inside `tidy`.
import { defineElementwise, detach, ops, tf } from '@tensorweave/backend';
import type { Numeric } from '@tensorweave/backend';

export type Operand = tf.Tensor | number;
type Unary = (x: Operand) => tf.Tensor;
type Binary = (a: Operand, b: Operand) => tf.Tensor;
type Variadic = (first: Operand, second: Operand, ...rest: Operand[]) => tf.Tensor;

const variadic =
  (binary: Binary): Variadic =>
  (first, second, ...rest) =>
    rest.reduce<tf.Tensor>((result, next) => binary(result, next), binary(first, second));

export const add: Variadic = variadic(ops.add);
/** The first operand less all the others. */
export const sub: Variadic = variadic(ops.sub);

// Unlike the stock product and quotient, these turn a zero gradient into zero even beside an infinity, as the backend's
// other functions do. So the branch that `where` leaves unused never puts NaN in a gradient.
export const mul: Variadic = variadic(
  defineElementwise('GuardedMul', { formula: (m, a, b) => m.mul(a, b), derivatives: [(_a, b) => b, (a) => a] }),
);
export const div: Binary = defineElementwise('GuardedDiv', {
  formula: (m, a, b) => m.div(a, b),
  derivatives: [(_a, b) => div(1, b), (_a, b, quotient) => neg(div(quotient, b))],
});

export const abs: Unary = ops.abs;
export const exp: Unary = ops.exp;
export const expm1: Unary = ops.expm1;
export const log: Unary = ops.log;
export const log1p: Unary = ops.log1p;
export const logSigmoid: Unary = ops.logSigmoid;
export const neg: Unary = ops.neg;
export const sigmoid: Unary = ops.sigmoid;
export const softplus: Unary = ops.softplus;
export const sqrt: Unary = ops.sqrt;
export const square: Unary = ops.square;
export const logAddExp: Binary = ops.logAddExp;
export const maximum: Binary = ops.maximum;
export const minimum: Binary = ops.minimum;
export const clip: (x: Operand, low: Operand, high: Operand) => tf.Tensor = ops.clipByValue;

export const equal: Binary = ops.equal;
export const notEqual: Binary = ops.notEqual;
export const greater: Binary = ops.greater;
export const greaterEqual: Binary = ops.greaterEqual;
export const less: Binary = ops.less;
export const lessEqual: Binary = ops.lessEqual;
export const where: (condition: Numeric, a: Operand, b: Operand) => tf.Tensor = ops.where;
export const not: Unary = ops.logicalNot;
export const and: Variadic = variadic(ops.logicalAnd);
export const or: Variadic = variadic(ops.logicalOr);

export const floor = (x: tf.Tensor): tf.Tensor => tf.floor(detach(x));
export const isInfinite = (x: tf.Tensor): tf.Tensor => tf.isInf(detach(x));
export const isNotANumber = (x: tf.Tensor): tf.Tensor => tf.isNaN(detach(x));

export const indicator = (mask: tf.Tensor): tf.Tensor => ops.cast(mask, 'float32');

/** The largest float32 that fits an int32. */
const MAX_COUNT = 2 ** 31 - 128;

/** Whole numbers as int32, off the tape. */
export const toCount = (x: tf.Tensor): tf.Tensor =>
  x.dtype === 'int32' ? detach(x) : ops.cast(minimum(detach(x), MAX_COUNT), 'int32');
