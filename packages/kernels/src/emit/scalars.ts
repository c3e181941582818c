import { compute, emit, lift, type Local, Value } from './body.js';
import { access, bytesOf, signed } from './encoding.js';

/** A 32-bit integer: also an address in the heap, in bytes, and a condition, which holds unless it is 0. */
export class I32 extends Value<I32> {
  readonly kind = 'i32';
  static readonly typeCode = 0x7f;
  static of(constant: number): I32 {
    return compute(I32, [], [0x41, ...signed(constant)]);
  }
  static load(address: I32, offset = 0): I32 {
    return compute(I32, [address], [0x28, ...access(offset)]);
  }

  store(address: I32, offset = 0): void {
    emit([address, this], [0x36, ...access(offset)]);
  }
  add(other: I32 | number): I32 {
    return this.binary([0x6a], other);
  }
  sub(other: I32 | number): I32 {
    return this.binary([0x6b], other);
  }
  mul(other: I32 | number): I32 {
    return this.binary([0x6c], other);
  }
  /** Rounds toward zero. */
  div(other: I32 | number): I32 {
    return this.binary([0x6d], other);
  }
  rem(other: I32 | number): I32 {
    return this.binary([0x6f], other);
  }
  and(other: I32 | number): I32 {
    return this.binary([0x71], other);
  }
  or(other: I32 | number): I32 {
    return this.binary([0x72], other);
  }
  xor(other: I32 | number): I32 {
    return this.binary([0x73], other);
  }
  shiftLeft(other: I32 | number): I32 {
    return this.binary([0x74], other);
  }
  /** Fills with zeros. */
  shiftRight(other: I32 | number): I32 {
    return this.binary([0x76], other);
  }
  eq(other: I32 | number): I32 {
    return this.compare(I32, [0x46], other);
  }
  ne(other: I32 | number): I32 {
    return this.compare(I32, [0x47], other);
  }
  lt(other: I32 | number): I32 {
    return this.compare(I32, [0x48], other);
  }
  gt(other: I32 | number): I32 {
    return this.compare(I32, [0x4a], other);
  }
  le(other: I32 | number): I32 {
    return this.compare(I32, [0x4c], other);
  }
  ge(other: I32 | number): I32 {
    return this.compare(I32, [0x4e], other);
  }
  /** Less than, without sign: the comparison for addresses. */
  below(other: I32 | number): I32 {
    return this.compare(I32, [0x49], other);
  }
  min(other: I32 | number): I32 {
    return this.lt(other).select<I32>(this, other);
  }
  max(other: I32 | number): I32 {
    return this.gt(other).select<I32>(this, other);
  }
  /** `this ? whenTrue : whenFalse`, without a branch. */
  select<T extends Local>(whenTrue: Value<T>, whenFalse: T | number): T {
    return compute(whenTrue.type, [whenTrue, lift(whenTrue.type, whenFalse), this], [0x1b]);
  }
  toF32(): F32 {
    return compute(F32, [this], [0xb2]);
  }
  toF64(): F64 {
    return compute(F64, [this], [0xb7]);
  }
  /** The float with these bits. */
  asF32(): F32 {
    return compute(F32, [this], [0xbe]);
  }
}

/** Both widths number their instructions in one order, each from its own first opcode. */
export abstract class Float<Self extends Local> extends Value<Self> {
  protected abstract readonly arithmetic: number;
  protected abstract readonly comparisons: number;

  abs(): Self {
    return this.unary([this.arithmetic + 0]);
  }
  neg(): Self {
    return this.unary([this.arithmetic + 1]);
  }
  ceil(): Self {
    return this.unary([this.arithmetic + 2]);
  }
  floor(): Self {
    return this.unary([this.arithmetic + 3]);
  }
  sqrt(): Self {
    return this.unary([this.arithmetic + 6]);
  }
  add(other: Self | number): Self {
    return this.binary([this.arithmetic + 7], other);
  }
  sub(other: Self | number): Self {
    return this.binary([this.arithmetic + 8], other);
  }
  mul(other: Self | number): Self {
    return this.binary([this.arithmetic + 9], other);
  }
  div(other: Self | number): Self {
    return this.binary([this.arithmetic + 10], other);
  }
  /** NaN if either is. */
  min(other: Self | number): Self {
    return this.binary([this.arithmetic + 11], other);
  }
  /** NaN if either is. */
  max(other: Self | number): Self {
    return this.binary([this.arithmetic + 12], other);
  }
  eq(other: Self | number): I32 {
    return this.compare(I32, [this.comparisons + 0], other);
  }
  ne(other: Self | number): I32 {
    return this.compare(I32, [this.comparisons + 1], other);
  }
  lt(other: Self | number): I32 {
    return this.compare(I32, [this.comparisons + 2], other);
  }
  gt(other: Self | number): I32 {
    return this.compare(I32, [this.comparisons + 3], other);
  }
  le(other: Self | number): I32 {
    return this.compare(I32, [this.comparisons + 4], other);
  }
  ge(other: Self | number): I32 {
    return this.compare(I32, [this.comparisons + 5], other);
  }
}

export class F32 extends Float<F32> {
  readonly kind = 'f32';
  static readonly typeCode = 0x7d;
  protected readonly arithmetic = 0x8b;
  protected readonly comparisons = 0x5b;
  static of(constant: number): F32 {
    return compute(F32, [], [0x43, ...bytesOf(Float32Array.of(constant))]);
  }
  static load(address: I32, offset = 0): F32 {
    return compute(F32, [address], [0x2a, ...access(offset)]);
  }

  store(address: I32, offset = 0): void {
    emit([address, this], [0x38, ...access(offset)]);
  }
  /** Rounds toward zero and saturates; NaN gives 0. */
  toI32(): I32 {
    return compute(I32, [this], [0xfc, 0]);
  }
  toF64(): F64 {
    return compute(F64, [this], [0xbb]);
  }
  bits(): I32 {
    return compute(I32, [this], [0xbc]);
  }
}

export class F64 extends Float<F64> {
  readonly kind = 'f64';
  static readonly typeCode = 0x7c;
  protected readonly arithmetic = 0x99;
  protected readonly comparisons = 0x61;
  static of(constant: number): F64 {
    return compute(F64, [], [0x44, ...bytesOf(Float64Array.of(constant))]);
  }
  static load(address: I32, offset = 0): F64 {
    return compute(F64, [address], [0x2b, ...access(offset)]);
  }

  store(address: I32, offset = 0): void {
    emit([address, this], [0x39, ...access(offset)]);
  }
  /** Rounds toward zero and saturates; NaN gives 0. */
  toI32(): I32 {
    return compute(I32, [this], [0xfc, 2]);
  }
  toF32(): F32 {
    return compute(F32, [this], [0xb6]);
  }
}
