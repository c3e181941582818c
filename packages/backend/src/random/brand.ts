export const KEY_BRAND: unique symbol = Symbol.for('tensorweave.random.key');

/** The state of the random generator: two 32-bit words, with a brand that tells it from a shape. */
export type RandomKey = readonly [high: number, low: number] & { readonly [KEY_BRAND]: true };

/** An integer `n`, which means `random.key(n)`; a key; or, outside `jit` and `vmap`, a key's two words. */
export type Seed = number | RandomKey | readonly [number, number];

export function isKey(value: unknown): value is RandomKey {
  return Array.isArray(value) && KEY_BRAND in value;
}

export function brandKey(words: number[]): RandomKey {
  return Object.defineProperty(words, KEY_BRAND, { value: true }) as unknown as RandomKey;
}
