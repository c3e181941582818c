import { exp, F32x4, I32x4, log, logOfNormal, when } from '@tensorweave/kernels';
import type { Formula, Lanes } from '../elementwise/lanes.js';

/** Four values of a tensor inside a loop. A bool is a mask. */
export type Packed = { dtype: 'float32'; lanes: F32x4 } | { dtype: 'int32' | 'bool'; lanes: I32x4 };

/** Emits one elementwise operation. */
export type VectorRule = (...inputs: Packed[]) => Packed;

export const packFloats = (lanes: F32x4): Packed => ({ dtype: 'float32', lanes });

export function asFloats(value: Packed): F32x4 {
  if (value.dtype === 'float32') return value.lanes;
  return value.dtype === 'bool' ? F32x4.of(1).keep(value.lanes) : value.lanes.toF32x4();
}

export function asIntegers(value: Packed): I32x4 {
  if (value.dtype === 'float32') return value.lanes.toI32x4();
  return value.dtype === 'bool' ? value.lanes.neg() : value.lanes;
}

export function asMask(value: Packed): I32x4 {
  if (value.dtype === 'float32') return value.lanes.ne(0);
  return value.dtype === 'bool' ? value.lanes : value.lanes.ne(0);
}

const lift = (value: F32x4 | number): F32x4 => (typeof value === 'number' ? F32x4.of(value) : value);

function patch(usual: F32x4, mask: I32x4, rare: () => F32x4): F32x4 {
  const result = usual.mutable();
  when(mask.any(), () => result.set(mask.select(rare(), usual)));
  return result;
}

/** Subtracting this from a float's bits moves the positive normal numbers to the bottom of the signed range. */
const NORMAL_OFFSET = 0x80800000 | 0;
const LAST_NORMAL = (0x7f7fffff - NORMAL_OFFSET) | 0;

export const simdLanes: Lanes<F32x4, I32x4> = {
  add: (a, b) => lift(a).add(b),
  sub: (a, b) => lift(a).sub(b),
  mul: (a, b) => lift(a).mul(b),
  div: (a, b) => lift(a).div(b),
  min: (a, b) => lift(a).atMost(b),
  max: (a, b) => lift(a).atLeast(b),
  neg: (x) => x.neg(),
  abs: (x) => x.abs(),
  sqrt: (x) => x.sqrt(),
  floor: (x) => x.floor(),
  exp,
  log: (x) => patch(logOfNormal(x), x.bits().sub(NORMAL_OFFSET).gt(LAST_NORMAL), () => log(x)),
  lt: (a, b) => lift(a).lt(b),
  le: (a, b) => lift(a).le(b),
  eq: (a, b) => lift(a).eq(b),
  and: (a, b) => a.and(b),
  or: (a, b) => a.or(b),
  not: (a) => a.not(),
  select: (mask, a, b) => (b === 0 ? lift(a).keep(mask) : mask.select(lift(a), b)),
  patch,
};

/** The rule that computes `formula` on its inputs as floats. */
export const vectorRuleOf =
  (formula: Formula): VectorRule =>
  (...inputs) =>
    packFloats(formula(simdLanes, ...inputs.map(asFloats)));
