import type { RowView } from '../fused/row-view.js';
import { type Rows, widthOf } from '../fused/rows.js';
import type { PassLayout } from '../fused/simd/pass.js';
import { copyRows, readOutputs, writeSeeds } from '../fused/simd/shard-ends.js';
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
  batch: Rows,
  visit: (row: number, logs: Float64Array, view?: RowView) => void,
): Float64Array {
  const { outputs, layers } = circuit;
  const { capacity, x, values, seed } = layout;
  const memory = { f32: new Float32Array(buffer), f64: new Float64Array(buffer) };
  const [width, view] = [widthOf(circuit), new ShardView(layers, layout)];
  const results = { addresses: outputs.map((output) => values[output]), units: layers[outputs[0]].units };
  const size = outputs.length * results.units;
  const logs = new Float64Array(batch.rows * size);
  for (let first = 0; first < batch.rows; first += capacity) {
    const count = Math.min(batch.rows - first, capacity);
    const share = { first, count };
    new Int32Array(buffer)[layout.rowCount / 4] = count;
    copyRows(memory, x, width, batch, share);
    routines[layout.forward]();
    readOutputs(memory, results, share, logs);
    if (seed) {
      writeSeeds(memory, [seed], results, share, logs, 1);
      routines[layout.backward]();
    }
    for (let row = 0; row < count; row++)
      visit(first + row, logs, Number.isNaN(logs[(first + row) * size]) ? undefined : view.show(memory, row));
  }
  return logs;
}
