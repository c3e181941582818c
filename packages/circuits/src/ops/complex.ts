import { detach, ops, tf } from '@tensorweave/backend';

/** Complex numbers as two real tensors, since the wasm backend has no complex kernels. Real ones have no `im`. */
export interface Complex {
  readonly re: tf.Tensor;
  readonly im?: tf.Tensor;
}

export const partsOf = ({ re, im }: Complex): tf.Tensor[] => (im ? [re, im] : [re]);

export const fromParts = ([re, im]: readonly tf.Tensor[]): Complex => ({ re, im });

/** Applies a function that is linear over the reals. */
export const mapParts = (value: Complex, linear: (part: tf.Tensor) => tf.Tensor): Complex =>
  fromParts(partsOf(value).map((part) => linear(part)));

/** Applies a function that is linear in all its arguments together, such as a sum or a concatenation. */
export function joinParts(values: readonly Complex[], linear: (parts: tf.Tensor[]) => tf.Tensor): Complex {
  const re = linear(values.map((value) => value.re));
  if (!values.some(({ im }) => im)) return { re };
  return { re, im: linear(values.map((value) => value.im ?? tf.zerosLike(value.re))) };
}

/** Applies a function that is linear in each argument: (a + ib)(c + id) = (ac − bd) + i(ad + bc). */
export function multiplyWith(times: (a: tf.Tensor, b: tf.Tensor) => tf.Tensor, a: Complex, b: Complex): Complex {
  if (!b.im) return mapParts(a, (part) => times(part, b.re));
  if (!a.im) return mapParts(b, (part) => times(a.re, part));
  return { re: ops.sub(times(a.re, b.re), times(a.im, b.im)), im: ops.add(times(a.re, b.im), times(a.im, b.re)) };
}

/** 1 where `x` is zero, and 0 elsewhere. */
export const isZero = (x: tf.Tensor): tf.Tensor => ops.cast(ops.equal(detach(x), 0), 'float32');

/** `x` with 1 in place of each zero, to divide by. */
export const zerosToOnes = (x: tf.Tensor): tf.Tensor => ops.add(x, isZero(x));

/** |value|, without a gradient. */
export function modulus(value: Complex): tf.Tensor {
  const [re, im] = partsOf(value).map((part) => ops.abs(detach(part)));
  if (!im) return re;
  // Squares of small parts would underflow.
  const larger = ops.maximum(re, im);
  const ratio = ops.div(ops.minimum(re, im), zerosToOnes(larger));
  return ops.mul(larger, ops.sqrt(ops.add(ops.square(ratio), 1)));
}

/** log x, whose gradient at 0 is 0, so that an impossible branch puts no NaN into the gradients. */
export function safeLog(x: tf.Tensor): tf.Tensor {
  const others = ops.sub(1, isZero(x));
  return ops.add(ops.mul(ops.log(zerosToOnes(x)), others), ops.log(others));
}

/** Combines entry i of `a` with entry j of `b`, of m, into entry i·m + j along each of `axes`. */
export function pairUp(
  combine: (a: tf.Tensor, b: tf.Tensor) => tf.Tensor,
  a: tf.Tensor,
  b: tf.Tensor,
  axes: readonly number[],
): tf.Tensor {
  const spread = (x: tf.Tensor, pad: (size: number) => number[]): tf.Tensor =>
    tf.reshape(
      x,
      x.shape.flatMap((size, axis) => (axes.includes(axis) ? pad(size) : size)),
    );
  const pairs = combine(
    spread(a, (size) => [size, 1]),
    spread(b, (size) => [1, size]),
  );
  return tf.reshape(
    pairs,
    a.shape.map((size, axis) => (axes.includes(axis) ? size * b.shape[axis] : size)),
  );
}

/** `x` repeated along its axes of size 1. Stock `broadcastTo` has no gradient from rank 5. */
export const expand = (x: tf.Tensor, shape: readonly number[]): tf.Tensor =>
  tf.util.arraysEqual(x.shape, [...shape]) ? x : ops.broadcastTo(x, [...shape]);
