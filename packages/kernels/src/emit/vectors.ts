import { hasFusedMultiplyAdd } from '../runtime/features.js';
import { compute, copiesIn, emit, lift, Value } from './body.js';
import { access, bytesOf, simd } from './encoding.js';
import { F32, I32 } from './scalars.js';

export type Lane = 0 | 1 | 2 | 3;

/** Four lanes of 32 bits. A number as an operand stands for itself in every lane. */
export abstract class Vector<Self extends Vector<Self>> extends Value<Self> {
  static readonly typeCode = 0x7b;

  store(address: I32, offset = 0): void {
    emit([address, this], [...simd(0x0b), ...access(offset)]);
  }
  /** Lanes 0 to 3 come from this vector, and 4 to 7 from `other`. */
  shuffle(lanes: readonly [number, number, number, number], other: Self = this.self): Self {
    return this.binary([...simd(0x0d), ...lanes.flatMap((lane) => [0, 1, 2, 3].map((byte) => 4 * lane + byte))], other);
  }
  /** Zero in the lanes where `mask` does not hold. */
  keep(mask: I32x4): Self {
    return compute(this.type, [this, mask], simd(0x4e));
  }
  /** Combines the four lanes, and leaves the result in all of them. */
  reduce(combine: (a: Self, b: Self) => Self): Self {
    const pairs = combine(this.self, this.shuffle([2, 3, 0, 1]));
    return combine(pairs, pairs.shuffle([1, 0, 3, 2]));
  }
}

/** Four integers: also a mask, whose lanes are all ones where a comparison holds. */
export class I32x4 extends Vector<I32x4> {
  readonly kind = 'i32x4';
  static of(constant: number): I32x4 {
    return I32x4.lanes(constant, constant, constant, constant);
  }
  static lanes(...constants: [number, number, number, number]): I32x4 {
    return compute(I32x4, [], [...simd(0x0c), ...bytesOf(Int32Array.from(constants))]);
  }
  static splat(value: I32): I32x4 {
    return compute(I32x4, [value], simd(0x11));
  }
  static load(address: I32, offset = 0): I32x4 {
    return F32x4.load(address, offset).bits();
  }
  static loadSplat(address: I32, offset = 0): I32x4 {
    return F32x4.loadSplat(address, offset).bits();
  }

  lane(lane: Lane): I32 {
    return compute(I32, [this], [...simd(0x1b), lane]);
  }
  abs(): I32x4 {
    return this.unary(simd(0xa0));
  }
  neg(): I32x4 {
    return this.unary(simd(0xa1));
  }
  not(): I32x4 {
    return this.unary(simd(0x4d));
  }
  add(other: I32x4 | number): I32x4 {
    return this.binary(simd(0xae), other);
  }
  sub(other: I32x4 | number): I32x4 {
    return this.binary(simd(0xb1), other);
  }
  mul(other: I32x4 | number): I32x4 {
    return this.binary(simd(0xb5), other);
  }
  min(other: I32x4 | number): I32x4 {
    return this.binary(simd(0xb6), other);
  }
  max(other: I32x4 | number): I32x4 {
    return this.binary(simd(0xb8), other);
  }
  and(other: I32x4 | number): I32x4 {
    return this.binary(simd(0x4e), other);
  }
  andNot(other: I32x4 | number): I32x4 {
    return this.binary(simd(0x4f), other);
  }
  or(other: I32x4 | number): I32x4 {
    return this.binary(simd(0x50), other);
  }
  xor(other: I32x4 | number): I32x4 {
    return this.binary(simd(0x51), other);
  }
  eq(other: I32x4 | number): I32x4 {
    return this.compare(I32x4, simd(0x37), other);
  }
  ne(other: I32x4 | number): I32x4 {
    return this.compare(I32x4, simd(0x38), other);
  }
  lt(other: I32x4 | number): I32x4 {
    return this.compare(I32x4, simd(0x39), other);
  }
  gt(other: I32x4 | number): I32x4 {
    return this.compare(I32x4, simd(0x3b), other);
  }
  le(other: I32x4 | number): I32x4 {
    return this.compare(I32x4, simd(0x3d), other);
  }
  ge(other: I32x4 | number): I32x4 {
    return this.compare(I32x4, simd(0x3f), other);
  }
  shiftLeft(count: I32 | number): I32x4 {
    return compute(I32x4, [this, lift(I32, count)], simd(0xab));
  }
  /** Fills with zeros. */
  shiftRight(count: I32 | number): I32x4 {
    return compute(I32x4, [this, lift(I32, count)], simd(0xad));
  }
  shiftRightSigned(count: I32 | number): I32x4 {
    return compute(I32x4, [this, lift(I32, count)], simd(0xac));
  }
  rotateLeft(count: number): I32x4 {
    if (count % 8 !== 0) return this.shiftLeft(count).or(this.shiftRight(32 - count));
    // A swizzle, since V8 would build a shuffle's pattern anew on each pass of a loop.
    const pattern = Array.from({ length: 16 }, (_, byte) => (byte & ~3) | ((byte - count / 8) & 3));
    return this.binary(simd(0x0e), compute(I32x4, [], [...simd(0x0c), ...pattern]));
  }
  any(): I32 {
    return compute(I32, [copiesIn<I32x4>(this).reduce((a, b) => a.or(b))], simd(0x53));
  }
  all(): I32 {
    return copiesIn(compute(I32, [this], simd(0xa3))).reduce((a, b) => a.and(b));
  }
  /** `this ? whenTrue : whenFalse` in each lane of a mask. */
  select<T extends Vector<T>>(whenTrue: Vector<T>, whenFalse: T | number): T {
    return compute(whenTrue.type, [whenTrue, lift(whenTrue.type, whenFalse), this], simd(0x52));
  }
  toF32x4(): F32x4 {
    return compute(F32x4, [this], simd(0xfa));
  }
  /** The floats with these bits. */
  asF32x4(): F32x4 {
    return compute(F32x4, [this], []);
  }
}

export class F32x4 extends Vector<F32x4> {
  readonly kind = 'f32x4';
  static of(constant: number): F32x4 {
    return F32x4.lanes(constant, constant, constant, constant);
  }
  static lanes(...constants: [number, number, number, number]): F32x4 {
    return compute(F32x4, [], [...simd(0x0c), ...bytesOf(Float32Array.from(constants))]);
  }
  static splat(value: F32): F32x4 {
    return compute(F32x4, [value], simd(0x13));
  }
  static load(address: I32, offset = 0): F32x4 {
    return compute(F32x4, [address], [...simd(0x00), ...access(offset)]);
  }
  /** One float from memory in every lane. */
  static loadSplat(address: I32, offset = 0): F32x4 {
    return compute(F32x4, [address], [...simd(0x09), ...access(offset)]);
  }

  lane(lane: Lane): F32 {
    return compute(F32, [this], [...simd(0x1f), lane]);
  }
  withLane(lane: Lane, value: F32): F32x4 {
    return compute(F32x4, [this, value], [...simd(0x20), lane]);
  }
  abs(): F32x4 {
    // Unlike the instruction's own, this mask stays in a register through a loop. So does that of `neg`.
    return this.keep(I32x4.of(0x7fffffff));
  }
  neg(): F32x4 {
    return this.bits()
      .xor(1 << 31)
      .asF32x4();
  }
  sqrt(): F32x4 {
    return this.unary(simd(0xe3));
  }
  ceil(): F32x4 {
    return this.unary(simd(0x67));
  }
  floor(): F32x4 {
    return this.unary(simd(0x68));
  }
  trunc(): F32x4 {
    return this.unary(simd(0x69));
  }
  /** Ties go to the even neighbour. */
  nearest(): F32x4 {
    return this.unary(simd(0x6a));
  }
  add(other: F32x4 | number): F32x4 {
    return this.binary(simd(0xe4), other);
  }
  sub(other: F32x4 | number): F32x4 {
    return this.binary(simd(0xe5), other);
  }
  mul(other: F32x4 | number): F32x4 {
    return this.binary(simd(0xe6), other);
  }
  div(other: F32x4 | number): F32x4 {
    return this.binary(simd(0xe7), other);
  }
  /** NaN if either is. Some eight instructions on x86: prefer `atMost` in a hot loop. */
  min(other: F32x4 | number): F32x4 {
    return this.binary(simd(0xe8), other);
  }
  /** NaN if either is. Some eight instructions on x86: prefer `atLeast` in a hot loop. */
  max(other: F32x4 | number): F32x4 {
    return this.binary(simd(0xe9), other);
  }
  /** `other < this ? other : this`, so only a NaN in this vector survives. */
  atMost(other: F32x4 | number): F32x4 {
    return this.binary(simd(0xea), other);
  }
  /** `this < other ? other : this`, so only a NaN in this vector survives. */
  atLeast(other: F32x4 | number): F32x4 {
    return this.binary(simd(0xeb), other);
  }
  eq(other: F32x4 | number): I32x4 {
    return this.compare(I32x4, simd(0x41), other);
  }
  ne(other: F32x4 | number): I32x4 {
    return this.compare(I32x4, simd(0x42), other);
  }
  lt(other: F32x4 | number): I32x4 {
    return this.compare(I32x4, simd(0x43), other);
  }
  gt(other: F32x4 | number): I32x4 {
    return this.compare(I32x4, simd(0x44), other);
  }
  le(other: F32x4 | number): I32x4 {
    return this.compare(I32x4, simd(0x45), other);
  }
  ge(other: F32x4 | number): I32x4 {
    return this.compare(I32x4, simd(0x46), other);
  }
  /** `this · factor + addend`, in one instruction and with one rounding where the runtime has relaxed SIMD. */
  mulAdd(factor: F32x4 | number, addend: F32x4 | number): F32x4 {
    const [b, c] = [lift(F32x4, factor), lift(F32x4, addend)];
    return hasFusedMultiplyAdd() ? compute(F32x4, [this, b, c], simd(0x105)) : c.add(b.mul(this));
  }
  /** Rounds toward zero and saturates; NaN gives 0. */
  toI32x4(): I32x4 {
    return compute(I32x4, [this], simd(0xf8));
  }
  bits(): I32x4 {
    return compute(I32x4, [this], []);
  }
}
