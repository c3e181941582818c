import type { RowView } from '../fused/row-view.js';
import { type Rows, widthOf } from '../fused/rows.js';
import { ERROR, GRADIENT_UNIT, HEADER, SCALE, strideOf, TOLERANCE } from '../fused/simd/format.js';
import type { PassLayout } from '../fused/simd/pass.js';
import { ShardView } from '../fused/simd/shard-view.js';
import type { Instance } from './linked.js';
import type { PlainCircuit } from './plain-circuit.js';

/**
 * Runs a `Pass` of one shard that was linked beforehand, and gives the same bits: the logs of the outputs. It goes backward
 * from a distribution's one output if the pass does. A row that may be inexact has no `view`, and `visit` must mend its logs.
 */
export function runStoredPass(
  circuit: Omit<PlainCircuit, 'values'>,
  layout: PassLayout,
  { routines, buffer }: Instance,
  { data, rows, columns }: Rows,
  visit: (row: number, logs: Float64Array, view?: RowView) => void,
): Float64Array {
  const { outputs, layers } = circuit;
  const { capacity, x, values, seed } = layout;
  const memory = { f32: new Float32Array(buffer), f64: new Float64Array(buffer) };
  const { f32, f64 } = memory;
  const [width, { units }, view] = [widthOf(circuit), layers[outputs[0]], new ShardView(layers, layout)];
  const [size, stride] = [outputs.length * units, strideOf(units)];
  const logs = new Float64Array(rows * size);
  for (let first = 0; first < rows; first += capacity) {
    const count = Math.min(rows - first, capacity);
    new Int32Array(buffer)[layout.rowCount / 4] = count;
    if (columns === width) f32.set(data.subarray(first * width, (first + count) * width), x / 4);
    else {
      for (let row = 0, from = first * columns; row < count; row++, from += columns)
        f32.set(data.subarray(from, from + width), x / 4 + row * width);
    }
    routines[layout.forward]();
    for (let row = 0; row < count; row++) {
      const at = (first + row) * size;
      let exact = true;
      let value = 0;
      for (let o = 0; o < outputs.length; o++) {
        const address = values[outputs[o]] + row * stride;
        for (let k = 0; k < units; k++) {
          value = f32[(address + HEADER) / 4 + k];
          logs[at + o * units + k] = Math.log(value) + f64[(address + SCALE) / 8] * Math.LN2;
          exact &&= f64[(address + ERROR) / 8] < TOLERANCE * value;
        }
      }
      if (!exact) logs[at] = NaN;
      if (!seed) continue;
      const start = (seed + row * stride + HEADER) / 4;
      f32[start] = exact ? GRADIENT_UNIT / value : 0;
      f32[start + 1] = f32[start + 2] = f32[start + 3] = 0;
    }
    if (seed) routines[layout.backward]();
    for (let row = 0; row < count; row++)
      visit(first + row, logs, Number.isNaN(logs[(first + row) * size]) ? undefined : view.show(memory, row));
  }
  return logs;
}
