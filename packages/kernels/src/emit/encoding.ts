// The pieces of WebAssembly's binary format.
import { InputRangeError } from '@tensorweave/host/internal';

export type Bytes = readonly number[];

/** Appends to `bytes`, if given. */
export function unsigned(value: number, bytes: number[] = []): number[] {
  for (; value > 0x7f; value >>>= 7) bytes.push((value & 0x7f) | 0x80);
  bytes.push(value);
  return bytes;
}

export function signed(value: number): number[] {
  const bytes: number[] = [];
  for (value |= 0; value < -0x40 || value > 0x3f; value >>= 7) bytes.push((value & 0x7f) | 0x80);
  return [...bytes, value & 0x7f];
}

export const bytesOf = (numbers: Float32Array | Float64Array | Int32Array): number[] => [
  ...new Uint8Array(numbers.buffer),
];

export const simd = (opcode: number): number[] => unsigned(opcode, [0xfd]);

/** Items behind their count. */
export const list = (items: readonly Bytes[]): number[] => unsigned(items.length).concat(...items);

/** Bytes behind their length. */
export const sized = (bytes: Bytes): number[] => unsigned(bytes.length).concat(bytes);

export const text = (name: string): number[] => sized([...new TextEncoder().encode(name)]);

/** The operand of a load or store: no promise of alignment, and a constant byte offset. */
export function access(offset: number): number[] {
  if (!Number.isInteger(offset) || offset < 0)
    throw new InputRangeError(`An offset must be a whole number of bytes, 0 or more; got ${offset}.`);
  return unsigned(offset, [0]);
}
