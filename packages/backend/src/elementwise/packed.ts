import { exp, F32x4, I32x4, log, logOfNormal, patch, precompiled } from '@tensorweave/kernels';
import { precompiledFormulas } from './compiled.js';
import type { Formula, Lanes } from './lanes.js';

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

/** What is known of vectors while a loop is written. The engine folds no vector arithmetic itself. */
const constants = new WeakMap<F32x4, number>();
const alwaysTrue = new WeakSet<I32x4>();

/** `value` in every lane, in a way that lets formulas drop the steps that it makes needless. */
export function constantLanes(value: number): F32x4 {
  const lanes = F32x4.of(value);
  constants.set(lanes, value);
  return lanes;
}

const lift = (value: F32x4 | number): F32x4 => (typeof value === 'number' ? constantLanes(value) : value);
const known = (value: F32x4 | number): number | undefined => (typeof value === 'number' ? value : constants.get(value));

function equal(a: F32x4 | number, b: F32x4 | number): I32x4 {
  const mask = lift(a).eq(b);
  if (known(a) !== undefined && known(a) === known(b)) alwaysTrue.add(mask);
  return mask;
}

function select(mask: I32x4, a: F32x4 | number, b: F32x4 | number): F32x4 {
  if (alwaysTrue.has(mask)) return lift(a);
  if (Object.is(known(b), 0)) return lift(a).keep(mask);
  return Object.is(known(a), 0) ? lift(b).bits().andNot(mask).asF32x4() : mask.select(lift(a), b);
}

/** Subtracting this from a float's bits moves the positive normal numbers to the bottom of the signed range. */
const NORMAL_OFFSET = 0x80800000 | 0;
const LAST_NORMAL = (0x7f7fffff - NORMAL_OFFSET) | 0;

const usuallyNormalLog = precompiled('tensor_log', [F32x4], F32x4, (x) =>
  patch(logOfNormal(x), x.bits().sub(NORMAL_OFFSET).gt(LAST_NORMAL), () => log(x)),
);

const simdLanes: Lanes<F32x4, I32x4> = {
  add: (a, b) => lift(a).add(b),
  sub: (a, b) => (Object.is(known(b), 0) ? lift(a) : lift(a).sub(b)),
  mul: (a, b) => (known(a) === 1 ? lift(b) : known(b) === 1 ? lift(a) : lift(a).mul(b)),
  div: (a, b) => (known(b) === 1 ? lift(a) : lift(a).div(b)),
  min: (a, b) => lift(a).atMost(b),
  max: (a, b) => lift(a).atLeast(b),
  neg: (x) => x.neg(),
  abs: (x) => x.abs(),
  sqrt: (x) => x.sqrt(),
  floor: (x) => x.floor(),
  exp,
  log: usuallyNormalLog,
  lt: (a, b) => lift(a).lt(b),
  le: (a, b) => lift(a).le(b),
  eq: equal,
  and: (a, b) => a.and(b),
  or: (a, b) => a.or(b),
  not: (a) => a.not(),
  select,
  patch,
};

const PRECOMPILED = precompiledFormulas(simdLanes);

/** The rule that computes `formula` on its inputs as floats. */
export const vectorRuleOf =
  (formula: Formula): VectorRule =>
  (...inputs) =>
    packFloats(PRECOMPILED.get(formula)?.(...inputs.map(asFloats)) ?? formula(simdLanes, ...inputs.map(asFloats)));
