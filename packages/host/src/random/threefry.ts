/**
 * The Threefry-2x32 block cipher with 20 rounds (Salmon et al., 2011), as JAX uses it.
 * Enciphers the counter `(high, low)` under the key `(k0, k1)` and leaves the two words in `out`.
 */
export function threefry(k0: number, k1: number, high: number, low: number, out: Uint32Array): void {
  k0 |= 0;
  k1 |= 0;
  let k2 = k0 ^ k1 ^ 0x1bd11bda;
  let x = (high + k0) | 0;
  let y = (low + k1) | 0;
  for (let group = 1; group <= 5; group++) {
    const rotations = group & 1 ? ODD_ROTATIONS : EVEN_ROTATIONS;
    x = (x + y) | 0;
    y = rotateLeft(y, rotations) ^ x;
    x = (x + y) | 0;
    y = rotateLeft(y, rotations >> 8) ^ x;
    x = (x + y) | 0;
    y = rotateLeft(y, rotations >> 16) ^ x;
    x = (x + y) | 0;
    y = rotateLeft(y, rotations >> 24) ^ x;
    x = (x + k1) | 0;
    y = (y + k2 + group) | 0;
    const first = k0;
    k0 = k1;
    k1 = k2;
    k2 = first;
  }
  out[0] = x;
  out[1] = y;
}

// Four rotation counts to a word, the first in the low byte: a shift reads only the low five bits of its count.
const ODD_ROTATIONS = 13 | (15 << 8) | (26 << 16) | (6 << 24);
const EVEN_ROTATIONS = 17 | (29 << 8) | (16 << 16) | (24 << 24);

export function rotateLeft(word: number, count: number): number {
  return (word << count) | (word >>> -count);
}
