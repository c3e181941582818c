import { KernelError } from '@tensorweave/host/internal';
import { hasFusedMultiplyAdd } from '../runtime/features.js';
import { compute, COPY, copiesIn, currentBody, emit, isNative, lift, op, Value } from './body.js';
import { access, bytesOf, simd } from './encoding.js';
import { F32, I32 } from './scalars.js';

export type Lane = 0 | 1 | 2 | 3;

/** The lanes in a vector of the target that is being written for: 4 in WebAssembly, and up to 16 in native code. */
export const laneCount = (): number => currentBody().lanes;

/** Refuses a method that spells out four lanes, in code for a target that may have more. */
function needFourLanes(method: string): void {
  if (isNative())
    throw new KernelError(`\`${method}\` takes a vector to have four lanes, so only WebAssembly can run it.`);
}

/** Lanes of 32 bits, `laneCount()` of them. A number as an operand stands for itself in every lane. */
export abstract class Vector<Self extends Vector<Self>> extends Value<Self> {
  static readonly typeCode = 0x7b;

  store(address: I32, offset = 0): void {
    emit([address, this], op('lanes_store', [...simd(0x0b), ...access(offset)], offset));
  }
  /** Stores the first `count` lanes alone. In WebAssembly that must be all four. */
  storeFirst(count: I32, address: I32, offset = 0): void {
    if (isNative()) emit([address, this, count], op('lanes_store_first', [], offset));
    else this.store(address, offset);
  }
  /** Lanes 0 to 3 come from this vector, and 4 to 7 from `other`. */
  shuffle(lanes: readonly [number, number, number, number], other: Self = this.self): Self {
    needFourLanes('shuffle');
    return this.binary(
      op('lanes_shuffle', [...simd(0x0d), ...lanes.flatMap((lane) => [0, 1, 2, 3].map((byte) => 4 * lane + byte))]),
      other,
    );
  }
  /** The lanes of this vector and of `other` in turns, as two vectors. */
  zip(other: Self): [Self, Self] {
    const half = (i: number): Self =>
      isNative()
        ? this.binary(op('lanes_zip', [], i), other)
        : this.shuffle([2 * i, 2 * i + 4, 2 * i + 1, 2 * i + 5], other);
    return [half(0), half(1)];
  }
  /** Zero in the lanes where `mask` does not hold. */
  keep(mask: I32x4): Self {
    return compute(this.type, [this, mask], op('lanes_keep', simd(0x4e)));
  }
  /** Combines the lanes, and leaves the result in all of them. */
  reduce(combine: (a: Self, b: Self) => Self): Self {
    let result = this.self;
    for (let distance = laneCount() / 2; distance >= 1; distance /= 2) result = combine(result, result.swap(distance));
    return result;
  }
  /** Lane i gets lane `i ^ distance`. */
  protected swap(distance: number): Self {
    if (isNative()) return this.unary(op('lanes_swap', [], distance));
    return this.shuffle([distance, 1 ^ distance, 2 ^ distance, 3 ^ distance]);
  }
}

/** Integers: also a mask, whose lanes are all ones where a comparison holds. */
export class I32x4 extends Vector<I32x4> {
  readonly kind = 'i32x4';
  static of(constant: number): I32x4 {
    return compute(I32x4, [], op('ints_of', [...simd(0x0c), ...bytesOf(new Int32Array(4).fill(constant))], constant));
  }
  /** Each lane's own number. */
  static indices(): I32x4 {
    return isNative() ? compute(I32x4, [], op('ints_indices', [])) : I32x4.lanes(0, 1, 2, 3);
  }
  static lanes(...constants: [number, number, number, number]): I32x4 {
    needFourLanes('lanes');
    return compute(I32x4, [], op('ints_lanes', [...simd(0x0c), ...bytesOf(Int32Array.from(constants))]));
  }
  static splat(value: I32): I32x4 {
    return compute(I32x4, [value], op('ints_splat', simd(0x11)));
  }
  static load(address: I32, offset = 0): I32x4 {
    return F32x4.load(address, offset).bits();
  }
  static loadSplat(address: I32, offset = 0): I32x4 {
    return F32x4.loadSplat(address, offset).bits();
  }

  lane(lane: Lane): I32 {
    return compute(I32, [this], op('ints_lane', [...simd(0x1b), lane], lane));
  }
  abs(): I32x4 {
    return this.unary(op('ints_abs', simd(0xa0)));
  }
  neg(): I32x4 {
    return this.unary(op('ints_neg', simd(0xa1)));
  }
  not(): I32x4 {
    return this.unary(op('ints_not', simd(0x4d)));
  }
  add(other: I32x4 | number): I32x4 {
    return this.binary(op('ints_add', simd(0xae)), other);
  }
  sub(other: I32x4 | number): I32x4 {
    return this.binary(op('ints_sub', simd(0xb1)), other);
  }
  mul(other: I32x4 | number): I32x4 {
    return this.binary(op('ints_mul', simd(0xb5)), other);
  }
  min(other: I32x4 | number): I32x4 {
    return this.binary(op('ints_min', simd(0xb6)), other);
  }
  max(other: I32x4 | number): I32x4 {
    return this.binary(op('ints_max', simd(0xb8)), other);
  }
  and(other: I32x4 | number): I32x4 {
    return this.binary(op('ints_and', simd(0x4e)), other);
  }
  andNot(other: I32x4 | number): I32x4 {
    return this.binary(op('ints_and_not', simd(0x4f)), other);
  }
  or(other: I32x4 | number): I32x4 {
    return this.binary(op('ints_or', simd(0x50)), other);
  }
  xor(other: I32x4 | number): I32x4 {
    return this.binary(op('ints_xor', simd(0x51)), other);
  }
  eq(other: I32x4 | number): I32x4 {
    return this.compare(I32x4, op('ints_eq', simd(0x37)), other);
  }
  ne(other: I32x4 | number): I32x4 {
    return this.compare(I32x4, op('ints_ne', simd(0x38)), other);
  }
  lt(other: I32x4 | number): I32x4 {
    return this.compare(I32x4, op('ints_lt', simd(0x39)), other);
  }
  gt(other: I32x4 | number): I32x4 {
    return this.compare(I32x4, op('ints_gt', simd(0x3b)), other);
  }
  le(other: I32x4 | number): I32x4 {
    return this.compare(I32x4, op('ints_le', simd(0x3d)), other);
  }
  ge(other: I32x4 | number): I32x4 {
    return this.compare(I32x4, op('ints_ge', simd(0x3f)), other);
  }
  shiftLeft(count: I32 | number): I32x4 {
    return compute(I32x4, [this, lift(I32, count)], op('ints_shift_left', simd(0xab)));
  }
  /** Fills with zeros. */
  shiftRight(count: I32 | number): I32x4 {
    return compute(I32x4, [this, lift(I32, count)], op('ints_shift_right', simd(0xad)));
  }
  shiftRightSigned(count: I32 | number): I32x4 {
    return compute(I32x4, [this, lift(I32, count)], op('ints_shift_right_signed', simd(0xac)));
  }
  rotateLeft(count: number): I32x4 {
    if (count % 8 !== 0 || isNative()) return this.shiftLeft(count).or(this.shiftRight(32 - count));
    // A swizzle, since V8 would build a shuffle's pattern anew on each pass of a loop.
    const pattern = Array.from({ length: 16 }, (_, byte) => (byte & ~3) | ((byte - count / 8) & 3));
    return this.binary(
      op('ints_swizzle', simd(0x0e)),
      compute(I32x4, [], op('ints_lanes', [...simd(0x0c), ...pattern])),
    );
  }
  any(): I32 {
    return compute(I32, [copiesIn<I32x4>(this).reduce((a, b) => a.or(b))], op('ints_any', simd(0x53)));
  }
  all(): I32 {
    return copiesIn(compute(I32, [this], op('ints_all', simd(0xa3)))).reduce((a, b) => a.and(b));
  }
  /** `this ? whenTrue : whenFalse` in each lane of a mask. */
  select<T extends Vector<T>>(whenTrue: Vector<T>, whenFalse: T | number): T {
    return compute(whenTrue.type, [whenTrue, lift(whenTrue.type, whenFalse), this], op('ints_select', simd(0x52)));
  }
  toF32x4(): F32x4 {
    return compute(F32x4, [this], op('ints_to_f32x4', simd(0xfa)));
  }
  /** The floats with these bits. */
  asF32x4(): F32x4 {
    return compute(F32x4, [this], COPY);
  }
}

export class F32x4 extends Vector<F32x4> {
  readonly kind = 'f32x4';
  static of(constant: number): F32x4 {
    return compute(
      F32x4,
      [],
      op('floats_of', [...simd(0x0c), ...bytesOf(new Float32Array(4).fill(constant))], constant),
    );
  }
  static lanes(...constants: [number, number, number, number]): F32x4 {
    needFourLanes('lanes');
    return compute(F32x4, [], op('floats_lanes', [...simd(0x0c), ...bytesOf(Float32Array.from(constants))]));
  }
  static splat(value: F32): F32x4 {
    return compute(F32x4, [value], op('floats_splat', simd(0x13)));
  }
  static load(address: I32, offset = 0): F32x4 {
    return compute(F32x4, [address], op('floats_load', [...simd(0x00), ...access(offset)], offset));
  }
  /** Loads the first `count` lanes, and leaves the others 0. In WebAssembly that must be all four. */
  static loadFirst(count: I32, address: I32, offset = 0): F32x4 {
    if (!isNative()) return F32x4.load(address, offset);
    return compute(F32x4, [address, count], op('floats_load_first', [], offset));
  }
  /** One float from memory in every lane. */
  static loadSplat(address: I32, offset = 0): F32x4 {
    return compute(F32x4, [address], op('floats_load_splat', [...simd(0x09), ...access(offset)], offset));
  }

  lane(lane: Lane): F32 {
    return compute(F32, [this], op('floats_lane', [...simd(0x1f), lane], lane));
  }
  withLane(lane: Lane, value: F32): F32x4 {
    needFourLanes('withLane');
    return compute(F32x4, [this, value], op('floats_with_lane', [...simd(0x20), lane]));
  }
  abs(): F32x4 {
    if (isNative()) return this.unary(op('floats_abs', []));
    // Unlike the instruction's own, this mask stays in a register through a loop. So does that of `neg`.
    return this.keep(I32x4.of(0x7fffffff));
  }
  neg(): F32x4 {
    return this.bits()
      .xor(1 << 31)
      .asF32x4();
  }
  sqrt(): F32x4 {
    return this.unary(op('floats_sqrt', simd(0xe3)));
  }
  ceil(): F32x4 {
    return this.unary(op('floats_ceil', simd(0x67)));
  }
  floor(): F32x4 {
    return this.unary(op('floats_floor', simd(0x68)));
  }
  trunc(): F32x4 {
    return this.unary(op('floats_trunc', simd(0x69)));
  }
  /** Ties go to the even neighbour. */
  nearest(): F32x4 {
    return this.unary(op('floats_nearest', simd(0x6a)));
  }
  add(other: F32x4 | number): F32x4 {
    return this.binary(op('floats_add', simd(0xe4)), other);
  }
  sub(other: F32x4 | number): F32x4 {
    return this.binary(op('floats_sub', simd(0xe5)), other);
  }
  mul(other: F32x4 | number): F32x4 {
    return this.binary(op('floats_mul', simd(0xe6)), other);
  }
  div(other: F32x4 | number): F32x4 {
    return this.binary(op('floats_div', simd(0xe7)), other);
  }
  /** NaN if either is. Some eight instructions on x86: prefer `atMost` in a hot loop. */
  min(other: F32x4 | number): F32x4 {
    return this.binary(op('floats_min', simd(0xe8)), other);
  }
  /** NaN if either is. Some eight instructions on x86: prefer `atLeast` in a hot loop. */
  max(other: F32x4 | number): F32x4 {
    return this.binary(op('floats_max', simd(0xe9)), other);
  }
  /** `other < this ? other : this`, so only a NaN in this vector survives. */
  atMost(other: F32x4 | number): F32x4 {
    return this.binary(op('floats_at_most', simd(0xea)), other);
  }
  /** `this < other ? other : this`, so only a NaN in this vector survives. */
  atLeast(other: F32x4 | number): F32x4 {
    return this.binary(op('floats_at_least', simd(0xeb)), other);
  }
  eq(other: F32x4 | number): I32x4 {
    return this.compare(I32x4, op('floats_eq', simd(0x41)), other);
  }
  ne(other: F32x4 | number): I32x4 {
    return this.compare(I32x4, op('floats_ne', simd(0x42)), other);
  }
  lt(other: F32x4 | number): I32x4 {
    return this.compare(I32x4, op('floats_lt', simd(0x43)), other);
  }
  gt(other: F32x4 | number): I32x4 {
    return this.compare(I32x4, op('floats_gt', simd(0x44)), other);
  }
  le(other: F32x4 | number): I32x4 {
    return this.compare(I32x4, op('floats_le', simd(0x45)), other);
  }
  ge(other: F32x4 | number): I32x4 {
    return this.compare(I32x4, op('floats_ge', simd(0x46)), other);
  }
  /** `this · factor + addend`, in one instruction and with one rounding in native code and with relaxed SIMD. */
  mulAdd(factor: F32x4 | number, addend: F32x4 | number): F32x4 {
    const [b, c] = [lift(F32x4, factor), lift(F32x4, addend)];
    return isNative() || (!currentBody().portable && hasFusedMultiplyAdd())
      ? compute(F32x4, [this, b, c], op('floats_mul_add', simd(0x105)))
      : c.add(b.mul(this));
  }
  /** Rounds toward zero and saturates; NaN gives 0. */
  toI32x4(): I32x4 {
    return compute(I32x4, [this], op('floats_to_i32x4', simd(0xf8)));
  }
  bits(): I32x4 {
    return compute(I32x4, [this], COPY);
  }
}
