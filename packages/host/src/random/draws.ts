import { sizeOf } from '../shapes.js';
import { checkCount, key, type Seed } from './keys.js';
import { RandomStream } from './stream.js';
import { threefry } from './threefry.js';

type FloatArray = Float32Array | Float64Array;

const words = /* @__PURE__ */ new Uint32Array(2);

function wordAt(k0: number, k1: number, position: number): number {
  threefry(k0, k1, 0, position, words);
  return words[0] ^ words[1];
}

/** A float32 in [0, 1) from the top 23 bits of a word. */
const unitFloat = (word: number): number => (word >>> 9) / 2 ** 23;

/** The flat values of `jax.random.bits(seed, shape)`; a number is a count. */
export function bits(seed: Seed, shape: number | readonly number[]): Uint32Array {
  const sizes = typeof shape === 'number' ? [shape] : shape;
  sizes.forEach(checkCount);
  const out = new Uint32Array(sizeOf(sizes));
  const [k0, k1] = key(seed);
  for (let i = 0; i < out.length; i++) out[i] = wordAt(k0 | 0, k1 | 0, i);
  return out;
}

/**
 * Fills `out` with the values of `jax.random.uniform`: multiples of 2^-23 in [0, 1).
 * A value depends only on the seed and its position, so a long draw can be made in parts: `start` is the first position.
 */
export function fillUniform<T extends FloatArray>(seed: Seed, out: T, start = 0): T {
  const [k0, k1] = key(seed);
  for (let i = 0; i < out.length; i++) out[i] = unitFloat(wordAt(k0 | 0, k1 | 0, start + i));
  return out;
}

/** Fills `out` with the values of `jax.random.normal`, √2 · erfinv(u) for u in (−1, 1), to float32 accuracy. */
export function fillNormal<T extends FloatArray>(seed: Seed, out: T, start = 0): T {
  fillUniform(seed, out, start);
  for (let i = 0; i < out.length; i++) out[i] = Math.SQRT2 * erfinv(2 * out[i] - (1 - 2 ** -24));
  return out;
}

/** The integers below `count` in a uniformly random order. */
export function permutation(seed: Seed, count: number): Int32Array {
  checkCount(count);
  const order = new Int32Array(count);
  for (let i = 0; i < count; i++) order[i] = i;
  return new RandomStream(seed).shuffle(order);
}

// The single-precision polynomials of Giles (2010), highest power first.
const CENTRE = [
  2.81022636e-8, 3.43273939e-7, -3.5233877e-6, -4.39150654e-6, 0.00021858087, -0.00125372503, -0.00417768164,
  0.246640727, 1.50140941,
];
const TAIL = [
  -0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844, 0.00573950773, -0.0076224613, 0.00943887047,
  1.00167406, 2.83297682,
];

function erfinv(x: number): number {
  const w = -Math.log((1 - x) * (1 + x));
  const coefficients = w < 5 ? CENTRE : TAIL;
  const t = w < 5 ? w - 2.5 : Math.sqrt(w) - 3;
  let sum = 0;
  for (let i = 0; i < 9; i++) sum = sum * t + coefficients[i];
  return sum * x;
}
