import { InputRangeError } from '@tensorweave/host/internal';

export function checkRange(label: string, value: number, below = Infinity): number {
  if (typeof value === 'number' && value >= 0 && value < below) return value;
  throw new InputRangeError(
    `${label} must be 0 or more${below < Infinity ? ` and below ${below}` : ''}, but got ${value}.`,
  );
}
