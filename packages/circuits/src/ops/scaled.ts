import { detach, ops, tf } from '@tensorweave/backend';
import {
  type Complex,
  fromParts,
  isZero,
  mapParts,
  modulus,
  multiplyWith,
  pairUp,
  partsOf,
  zerosToOnes,
} from './complex.js';

/**
 * The numbers (re + i·im)·exp(scale), in which the ops engine computes under every semiring. The modulus of re + i·im
 * is 1 or 0, and `scale` is finite and has no gradient. Like logarithms, these neither overflow nor underflow. Unlike
 * them they have a sign or phase, and a value of exactly zero still has its true gradient.
 */
export interface Scaled extends Complex {
  readonly scale: tf.Tensor;
}

/** What `forward` gives: logarithms, plain values, or log modulus and phase. */
export type Semiring = 'lse-sum' | 'sum-product' | 'complex-lse-sum';

export const SEMIRINGS: readonly Semiring[] = ['lse-sum', 'sum-product', 'complex-lse-sum'];

/** exp of this is still far from the largest float32. */
export const LARGE_LOG = 70;

export const scaledParts = (value: Scaled): tf.Tensor[] => [value.scale, ...partsOf(value)];

export const fromScaledParts = ([scale, ...parts]: readonly tf.Tensor[]): Scaled => ({ scale, ...fromParts(parts) });

/** Applies a function that only moves entries, such as a reshape or a gather. */
export const rearrange = (value: Scaled, move: (part: tf.Tensor) => tf.Tensor): Scaled =>
  fromScaledParts(scaledParts(value).map((part) => move(part)));

/** The same for a function of several values, which are all real or all complex. */
export function rearrangeAll(values: readonly Scaled[], move: (parts: tf.Tensor[]) => tf.Tensor): Scaled {
  const parts = values.map(scaledParts);
  return fromScaledParts(parts[0].map((_, part) => move(parts.map((value) => value[part]))));
}

/** value·exp(scale). */
export function fromLinear(value: Complex, scale?: tf.Tensor, size = modulus(value)): Scaled {
  const divisor = zerosToOnes(size);
  const logSize = ops.log(divisor);
  return { ...mapParts(value, (part) => ops.div(part, divisor)), scale: scale ? ops.add(logSize, scale) : logSize };
}

/** exp(re + i·im). */
export function fromLog({ re, im }: Complex): Scaled {
  const fixed = detach(re);
  const scale = ops.where(ops.equal(fixed, -Infinity), tf.zerosLike(fixed), fixed);
  const size = ops.exp(ops.sub(re, scale));
  return im ? { scale, re: ops.mul(size, ops.cos(im)), im: ops.mul(size, ops.sin(im)) } : { scale, re: size };
}

/** log |value|. At zero it is −Infinity, with a gradient of 0. */
export function logModulus(value: Scaled): tf.Tensor {
  const squared = partsOf(value)
    .map((part) => ops.square(part))
    .reduce((a, b) => ops.add(a, b));
  const minusInfinityAtZeros = ops.log(ops.sub(1, isZero(squared)));
  return ops.add(ops.mul(ops.log(zerosToOnes(squared)), 0.5), ops.add(value.scale, minusInfinityAtZeros));
}

/** The value as `semiring` writes it. */
export function inSemiring(value: Scaled, semiring: Semiring): tf.Tensor {
  if (semiring === 'lse-sum') return logModulus(value);
  const zero = isZero(modulus(value));
  if (semiring === 'complex-lse-sum') {
    // Adding 0 turns −0 into 0, so that a negative number always has the phase +π.
    const phase = tf.atan2(ops.add(value.im ?? tf.zerosLike(value.re), 0), ops.add(value.re, zero));
    return ops.stack([logModulus(value), phase], value.re.rank);
  }
  // A zero may have any scale, and 0 · Infinity is NaN.
  const excess = ops.mul(zero, tf.relu(ops.sub(value.scale, LARGE_LOG)));
  return ops.mul(value.re, ops.exp(ops.sub(value.scale, excess)));
}

/** The product, entry by entry. */
export function hadamard(a: Scaled, b: Scaled): Scaled {
  return { ...multiplyWith(ops.mul, a, b), scale: ops.add(a.scale, b.scale) };
}

/** `[F, B, M]` and `[F, B, N]` give the products of all pairs, `[F, B, M·N]`. */
export function kronecker(a: Scaled, b: Scaled): Scaled {
  return { ...multiplyWith((p, q) => pairUp(ops.mul, p, q, [2]), a, b), scale: pairUp(ops.add, a.scale, b.scale, [2]) };
}
