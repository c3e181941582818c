import { InputRangeError } from '../errors.js';
import { split, type Seed } from './keys.js';
import { rotateLeft } from './threefry.js';

/**
 * Draws one after another from a seed, for samplers that cannot tell beforehand how many they need.
 * It runs xoshiro128** (Blackman and Vigna, 2018) from a state that the key gives, so its values are not JAX's.
 */
export class RandomStream {
  private readonly state = new Int32Array(4);
  private spareNormal = NaN;

  constructor(seed: Seed) {
    // Two blocks of one cipher differ, so the state is never all zero.
    const [first, second] = split(seed);
    this.state.set(first);
    this.state.set(second, 2);
  }

  /** 32 random bits, as an unsigned integer. */
  bits(): number {
    const s = this.state;
    const result = Math.imul(rotateLeft(Math.imul(s[1], 5), 7), 9);
    const shifted = s[1] << 9;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = rotateLeft(s[3], 11);
    return result >>> 0;
  }

  /** Uniform on the open interval (0, 1) with 52 random bits, so that its logarithm is finite. */
  uniform(): number {
    return ((this.bits() >>> 6) * 2 ** 26 + (this.bits() >>> 6) + 0.5) / 2 ** 52;
  }

  /** Standard normal, by Marsaglia's polar method. */
  normal(): number {
    const spare = this.spareNormal;
    this.spareNormal = NaN;
    if (!Number.isNaN(spare)) return spare;
    for (;;) {
      const x = 2 * this.uniform() - 1;
      const y = 2 * this.uniform() - 1;
      const square = x * x + y * y;
      if (square >= 1) continue;
      const scale = Math.sqrt((-2 * Math.log(square)) / square);
      this.spareNormal = y * scale;
      return x * scale;
    }
  }

  /** A uniform integer from 0 to `bound` − 1, for a bound of at most 2^32. */
  integer(bound: number): number {
    if (!Number.isInteger(bound) || bound < 1 || bound > 2 ** 32) {
      throw new InputRangeError(
        `The bound of a random integer must be a whole number from 1 to 2^32, but got ${bound}.`,
      );
    }
    const wordsPerValue = Math.floor(2 ** 32 / bound);
    for (;;) {
      const value = Math.floor(this.bits() / wordsPerValue);
      if (value < bound) return value;
    }
  }

  /** Puts `items` in a uniformly random order, in place. */
  shuffle<T extends { length: number; [index: number]: unknown }>(items: T): T {
    for (let last = items.length - 1; last > 0; last--) {
      const other = this.integer(last + 1);
      const item = items[last];
      items[last] = items[other];
      items[other] = item;
    }
    return items;
  }
}
