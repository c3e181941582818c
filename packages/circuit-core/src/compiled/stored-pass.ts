import type { RowView } from '../fused/row-view.js';
import { type Rows, widthOf } from '../fused/rows.js';
import { ERROR, GRADIENT_UNIT, HEADER, SCALE, strideOf, TOLERANCE } from '../fused/simd/format.js';
import type { PassLayout } from '../fused/simd/pass.js';
import { type Floats, ShardView } from '../fused/simd/shard-view.js';
import type { Circuit } from '../symbolic/circuit.js';
import type { Instance } from './linked.js';

/** A `Pass` of one shard that was linked beforehand. It gives the same bits. */
export class StoredPass {
  readonly #circuit: Circuit;
  readonly #layout: PassLayout;
  readonly #instance: Instance;
  readonly #memory: Floats;
  readonly #view: ShardView;

  constructor(circuit: Circuit, layout: PassLayout, instance: Instance) {
    this.#circuit = circuit;
    this.#layout = layout;
    this.#instance = instance;
    this.#memory = { f32: new Float32Array(instance.buffer), f64: new Float64Array(instance.buffer) };
    this.#view = new ShardView(circuit.layers, layout);
  }

  /** Forward, and then backward from a distribution's one output if the pass goes that way. */
  run({ data, columns }: Rows, first: number, count: number, logs: Float64Array): void {
    const { x, rowCount, values, seed, forward, backward } = this.#layout;
    const { outputs, layers } = this.#circuit;
    const { routines, buffer } = this.#instance;
    const { f32, f64 } = this.#memory;
    const [width, { units }] = [widthOf(this.#circuit), layers[outputs[0]]];
    new Int32Array(buffer, rowCount, 1)[0] = count;
    if (columns === width) f32.set(data.subarray(first * width, (first + count) * width), x / 4);
    else {
      for (let row = 0, from = first * columns; row < count; row++, from += columns)
        f32.set(data.subarray(from, from + width), x / 4 + row * width);
    }
    routines[forward]();
    for (let row = 0, stride = strideOf(units); row < count; row++) {
      const at = (first + row) * outputs.length * units;
      let [exact, value] = [true, 0];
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
    if (seed) routines[backward]();
  }

  /** Turns to a row, by its number in the tile. */
  show(row: number): RowView {
    return this.#view.show(this.#memory, row);
  }
}
