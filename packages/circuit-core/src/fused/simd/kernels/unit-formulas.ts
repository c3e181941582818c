// The arithmetic of one unit or parameter, apart from where its numbers lie. Every target prints it, the GPU too.
import { F32x4, type I32x4, logOfNormal } from '@tensorweave/kernels';
import { flush, flushSigned } from './rows.js';

export const standardised = (x: F32x4, mean: F32x4, inverseStddev: F32x4): F32x4 => x.sub(mean).mul(inverseStddev);

/** log₂ of a Gaussian's density, from that at its mean, or of its mass where the value is not `present`. */
export function gaussianLog2(z: F32x4, present: I32x4, log2Height: F32x4): F32x4 {
  const distance = z.keep(present);
  return distance.mul(distance).mulAdd(-Math.LOG2E / 2, log2Height);
}

/** flow · z and flow · z². A missing value has the moments 0 and 1. */
export function gaussianMoments(z: F32x4, present: I32x4, flow: F32x4): { first: F32x4; second: F32x4 } {
  const distance = z.keep(present.and(flow.ne(0)));
  const first = flow.mul(distance);
  return { first, second: present.select(first.mul(distance), flow) };
}

/** The gradient of a softmax's argument, from the counts of its weights. */
export const softmaxGradient = (count: F32x4, weight: F32x4, total: F32x4): F32x4 => count.sub(weight.mul(total));

/** The logarithm of a weight, and −∞ for one that is subnormal or 0. */
export const logOfWeight = (weight: F32x4): F32x4 => weight.ge(2 ** -126).select(logOfNormal(weight), -Infinity);

export interface EmShares {
  ofCount: F32x4;
  ofOld: F32x4;
}

/** What a step of EM takes of each count and old value. A unit that no row reached keeps its values. */
export function emShares(total: F32x4, stepSize: F32x4): EmShares {
  const seen = total.gt(0);
  return { ofCount: stepSize.div(total).keep(seen), ofOld: F32x4.of(1).sub(stepSize.keep(seen)) };
}

export const emValue = (old: F32x4, count: F32x4, { ofCount, ofOld }: EmShares): F32x4 =>
  count.mulAdd(ofCount, old.mul(ofOld));

export interface AdamMoments {
  mean: F32x4;
  square: F32x4;
}

/** The floors keep the moments of a parameter that has stopped moving from decaying into slow subnormals. */
export function adamMoments({ mean, square }: AdamMoments, derivative: F32x4, beta1: F32x4, beta2: F32x4): AdamMoments {
  const gradient = flushSigned(derivative, 2 ** -50);
  const towards = (old: F32x4, target: F32x4, beta: F32x4): F32x4 => old.sub(target).mulAdd(beta, target);
  return {
    mean: flushSigned(towards(mean, gradient, beta1), 2 ** -80),
    square: flush(towards(square, gradient.mul(gradient), beta2), 2 ** -120),
  };
}

/** `stepSize` and `epsilon` come with the bias corrections. */
export const adamValue = (old: F32x4, { mean, square }: AdamMoments, stepSize: F32x4, epsilon: F32x4): F32x4 =>
  old.sub(stepSize.mul(mean).div(square.sqrt().add(epsilon)));
