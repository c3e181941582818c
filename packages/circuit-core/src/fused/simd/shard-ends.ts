// What JavaScript does at the two ends of a pass, whether that was linked just now or beforehand.
import type { Rows } from '../rows.js';
import { ERROR, GRADIENT_UNIT, HEADER, SCALE, strideOf, TOLERANCE } from './format.js';
import type { Floats } from './shard-view.js';

/** The rows of a batch that one shard holds. */
export interface Share {
  readonly first: number;
  readonly count: number;
}

/** The addresses of a shard's outputs, which all have `units`. */
export interface Outputs {
  readonly addresses: readonly number[];
  readonly units: number;
}

/** Copies the first `width` columns. */
export function copyRows(
  { f32 }: Floats,
  address: number,
  width: number,
  { data, columns }: Pick<Rows, 'data' | 'columns'>,
  { first, count }: Share,
): void {
  if (columns === width) return f32.set(data.subarray(first * width, (first + count) * width), address / 4);
  for (let row = 0; row < count; row++)
    for (let v = 0; v < width; v++) f32[address / 4 + row * width + v] = data[(first + row) * columns + v];
}

/** Puts the logs of the outputs in their place in `logs`, with NaN first in a row that may be inexact. */
export function readOutputs(
  { f32, f64 }: Floats,
  { addresses, units }: Outputs,
  { first, count }: Share,
  logs: Float64Array,
): void {
  for (let row = 0, stride = strideOf(units); row < count; row++) {
    const at = (first + row) * addresses.length * units;
    let exact = true;
    for (let o = 0; o < addresses.length; o++) {
      const address = addresses[o] + row * stride;
      for (let k = 0; k < units; k++) {
        const value = f32[(address + HEADER) / 4 + k];
        logs[at + o * units + k] = Math.log(value) + f64[(address + SCALE) / 8] * Math.LN2;
        exact &&= f64[(address + ERROR) / 8] < TOLERANCE * value;
      }
    }
    if (!exact) logs[at] = NaN;
  }
}

/** Gives each output its gradient of Σ cotangent · logs over the exact rows, at its address in `seeds`. */
export function writeSeeds(
  { f32 }: Floats,
  seeds: readonly number[],
  { addresses, units }: Outputs,
  { first, count }: Share,
  logs: Float64Array,
  cotangent: number | ArrayLike<number>,
): void {
  for (let row = 0, stride = strideOf(units); row < count; row++) {
    const at = (first + row) * addresses.length * units;
    for (let o = 0; o < addresses.length; o++) {
      const values = (addresses[o] + row * stride + HEADER) / 4;
      const seed = (seeds[o] + row * stride + HEADER) / 4;
      for (let k = units; k % 4; k++) f32[seed + k] = 0;
      for (let k = 0; k < units; k++) {
        const weight = typeof cotangent === 'number' ? cotangent : cotangent[at + o * units + k];
        f32[seed + k] = Number.isNaN(logs[at]) ? 0 : (weight * GRADIENT_UNIT) / f32[values + k];
      }
    }
  }
}
