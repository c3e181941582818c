import { InputRangeError, InputTypeError } from '../errors.js';
import { threefry } from './threefry.js';

declare const keyType: unique symbol;
const KEY_BRAND = /* @__PURE__ */ Symbol.for('tensorweave.RandomKey');

/** The `[high, low]` words of a JAX key, with a brand that tells it from a shape. */
export type RandomKey = readonly [number, number] & { readonly [keyType]: true };

/** An integer, a key, or a key's two words as a plain pair. */
export type Seed = number | RandomKey | readonly [number, number];

const words = /* @__PURE__ */ new Uint32Array(2);
const isWord = (value: unknown): boolean => typeof value === 'number' && value >>> 0 === value;

function brand(high: number, low: number): RandomKey {
  return Object.freeze(Object.defineProperty([high, low], KEY_BRAND, { value: true })) as unknown as RandomKey;
}

/** True for what `key`, `split` and `foldIn` return, and false for a plain pair. */
export function isKey(value: unknown): value is RandomKey {
  return Array.isArray(value) && KEY_BRAND in value;
}

/** The key of a seed. An integer gives its 64 bits in two's complement, and a key gives itself. */
export function key(seed: Seed): RandomKey {
  if (isKey(seed)) return seed;
  if (typeof seed === 'number' && Number.isSafeInteger(seed)) {
    return brand(Math.floor(seed / 2 ** 32) >>> 0, seed >>> 0);
  }
  if (Array.isArray(seed) && seed.length === 2 && isWord(seed[0]) && isWord(seed[1])) return brand(seed[0], seed[1]);
  const shown = Array.isArray(seed) ? `[${seed.join(', ')}]` : typeof seed === 'string' ? `'${seed}'` : String(seed);
  throw new InputTypeError(`A seed must be an integer or a random key (a pair of 32-bit words), but got ${shown}.`);
}

/**
 * `count` independent keys, as `jax.random.split` gives.
 *
 * @example
 * ```ts
 * import { random } from '@tensorweave/host';
 *
 * const [first, second] = random.split(0);
 * const [a, b, again] = [first, second, first].map((key) => random.bits(key, [1])[0]);
 * console.log(a === b, a === again); // => false true
 * ```
 */
export function split(seed: Seed, count = 2): RandomKey[] {
  checkCount(count);
  const parent = key(seed);
  return Array.from({ length: count }, (_, index) => foldIn(parent, index));
}

/** The key for `data`, a 32-bit integer such as a step or a row number, as `jax.random.fold_in` gives. */
export function foldIn(seed: Seed, data: number): RandomKey {
  if (!isWord(data) && (data | 0) !== data)
    throw new InputRangeError(`foldIn takes a 32-bit integer, but got ${data}.`);
  const parent = key(seed);
  threefry(parent[0], parent[1], 0, data | 0, words);
  return brand(words[0], words[1]);
}

export function checkCount(count: number): void {
  if (!isWord(count)) throw new InputRangeError(`A count must be a whole number from 0 to 2^32 - 1, but got ${count}.`);
}
