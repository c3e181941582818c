// MPI's minimum and maximum drop a NaN or keep it by the order of the ranks, and MPICH 4.0 compares unsigned integers
// as signed ones. So both are taken of signed integers that sort as the numbers do.
import { bytesOf, type HostArray } from '@tensorweave/host';

/** Its own inverse: the bits of a negative float sort backwards, and those of an unsigned integer are off by half. */
export function swapOrder({ dtype, data }: HostArray): void {
  const [bytes, width] = [bytesOf(data), data.BYTES_PER_ELEMENT];
  const [isUnsigned, isFloat] = [dtype.startsWith('u'), dtype.startsWith('float')];
  if (!isUnsigned && !isFloat) return;
  for (let top = width - 1; top < bytes.length; top += width) {
    if (isFloat && bytes[top] < 0x80) continue;
    if (isFloat) for (let at = top - width + 1; at <= top; at++) bytes[at] ^= 0xff;
    bytes[top] ^= 0x80;
  }
}

/** Gives each NaN the sign that makes it sort beyond the infinity that wins. */
export function favourNaN({ dtype, data }: HostArray, operation: 'min' | 'max'): void {
  if (!dtype.startsWith('float')) return;
  const [bytes, width] = [bytesOf(data), data.BYTES_PER_ELEMENT];
  for (let i = 0; i < data.length; i++) {
    if (Number.isNaN(data[i])) bytes[(i + 1) * width - 1] = operation === 'max' ? 0x7f : 0xff;
  }
}
