/**
 * The arithmetic in which an elementwise function is written once. `V` is a number, four SIMD lanes or a whole tensor,
 * and `M` is the result of comparing two of them.
 */
export interface Lanes<V, M> {
  add(a: V | number, b: V | number): V;
  sub(a: V | number, b: V | number): V;
  mul(a: V | number, b: V | number): V;
  div(a: V | number, b: V | number): V;
  /** `b < a ? b : a`, so a NaN comes through only from `a`. */
  min(a: V | number, b: V | number): V;
  /** `a < b ? b : a`, so a NaN comes through only from `a`. */
  max(a: V | number, b: V | number): V;
  neg(x: V): V;
  abs(x: V): V;
  sqrt(x: V): V;
  floor(x: V): V;
  exp(x: V): V;
  log(x: V): V;
  lt(a: V | number, b: V | number): M;
  le(a: V | number, b: V | number): M;
  eq(a: V | number, b: V | number): M;
  and(a: M, b: M): M;
  or(a: M, b: M): M;
  not(a: M): M;
  select(mask: M, a: V | number, b: V | number): V;
  /** `select(mask, rare(), usual)`, where `rare` need not run unless a lane asks for it. */
  patch(usual: V, mask: M, rare: () => V): V;
}

export type Formula = <V, M>(m: Lanes<V, M>, ...inputs: V[]) => V;

/** One number at a time, in double precision. */
export const numberLanes: Lanes<number, boolean> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  min: (a, b) => (b < a ? b : a),
  max: (a, b) => (a < b ? b : a),
  neg: (x) => -x,
  abs: Math.abs,
  sqrt: Math.sqrt,
  floor: Math.floor,
  exp: Math.exp,
  log: Math.log,
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
  eq: (a, b) => a === b,
  and: (a, b) => a && b,
  or: (a, b) => a || b,
  not: (a) => !a,
  select: (mask, a, b) => (mask ? a : b),
  patch: (usual, mask, rare) => (mask ? rare() : usual),
};

/** The polynomial with these coefficients, the highest power first. */
export function polynomial<V, M>(m: Lanes<V, M>, x: V, coefficients: readonly number[]): V {
  let sum = m.add(m.mul(x, coefficients[0]), coefficients[1]);
  for (let i = 2; i < coefficients.length; i++) sum = m.add(m.mul(sum, x), coefficients[i]);
  return sum;
}
