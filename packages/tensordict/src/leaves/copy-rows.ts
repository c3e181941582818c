// Copies rows between typed arrays, a run of neighbours at a time.
import { runLength } from '@tensorweave/host/internal';
import type { Span, StoredArray } from './memory.js';

/** Below this many elements a loop beats the fixed cost of a bulk copy. */
const SHORT_RUN = 24;

export function copyRun(to: StoredArray, at: number, from: StoredArray, start: number, length: number): void {
  if (length <= SHORT_RUN) for (let i = 0; i < length; i++) to[at + i] = from[start + i];
  else if (to === from) to.copyWithin(at, start, start + length);
  else (to as Float32Array).set((from as Float32Array).subarray(start, start + length), at);
}

/** Row `i` of `to` becomes row `rows[i]` of `from`. */
export function gatherRows(to: Span, from: Span, rows: Int32Array, rowSize: number): void {
  for (let i = 0, run: number; i < rows.length; i += run) {
    run = runLength(rows, i);
    copyRun(to.data, to.start + i * rowSize, from.data, from.start + rows[i] * rowSize, run * rowSize);
  }
}

/** Row `rows[i]` of `to` becomes row `i` of `from`. Of a repeated row the last one stays. */
export function scatterRows(to: Span, from: Span, rows: Int32Array, rowSize: number): void {
  for (let i = 0, run: number; i < rows.length; i += run) {
    run = runLength(rows, i);
    copyRun(to.data, to.start + rows[i] * rowSize, from.data, from.start + i * rowSize, run * rowSize);
  }
}
