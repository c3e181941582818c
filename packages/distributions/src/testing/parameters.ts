import { tf } from '@tensorweave/backend';
import fc from 'fast-check';
import { THOROUGH } from './sweep.js';

/** Gives a parameter with entries between `low` and `high`, whose members have the shape `member`. */
export type Source = (low: number, high: number, member?: number[]) => tf.Tensor;

/** Makes parameters with the batch shape `batch`, taking turns through `shares`, which lie between 0 and 1. */
export function sourceOf(shares: number[], batch: number[] = []): Source {
  let next = 0;
  return (low, high, member = []) => {
    const shape = [...batch, ...member];
    const length = tf.util.sizeFromShape(shape);
    return tf.tensor(
      Float32Array.from({ length }, () => low + (high - low) * shares[next++ % shares.length]),
      shape,
    );
  };
}

const SHARES = Array.from({ length: 101 }, (_, i) => 0.05 + 0.9 * ((i * 0.618034 + 0.3) % 1));

/** The same unremarkable parameters each time. */
export const fixedSource = (batch: number[] = []): Source => sourceOf(SHARES, batch);

const RUNS = THOROUGH ? 4 : 1;

/** Checks a property for random parameters, inside `tidy`. */
export function forParameters(property: (source: Source, seed: number) => void, batch: number[] = []): void {
  const share = fc.noBias(fc.integer({ min: 0, max: 1000 })).map((n) => n / 1000);
  const check = (shares: number[], seed: number): void => tf.tidy(() => property(sourceOf(shares, batch), seed));
  const shares = fc.array(share, { minLength: 41, maxLength: 41 });
  fc.assert(fc.property(shares, fc.nat(), check), { seed: 3, numRuns: RUNS, endOnFailure: true });
}

export const numbers = (x: tf.Tensor): number[] => Array.from(x.dataSync());
