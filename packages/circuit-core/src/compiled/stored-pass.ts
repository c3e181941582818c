import type { Factors, RowView } from '../fused/row-view.js';
import { type Rows, widthOf } from '../fused/rows.js';
import { ERROR, GRADIENT_UNIT, HEADER, SCALE, strideOf, TOLERANCE } from '../fused/simd/format.js';
import type { PassLayout } from '../fused/simd/pass.js';
import type { Circuit } from '../symbolic/circuit.js';
import type { Instance } from './linked.js';

/** A `Pass` of one shard that was linked beforehand. It gives the same bits. */
export class StoredPass implements RowView {
  readonly #circuit: Circuit;
  readonly #layout: PassLayout;
  readonly #instance: Instance;
  readonly #f32: Float32Array;
  readonly #f64: Float64Array;
  #row = 0;

  constructor(circuit: Circuit, layout: PassLayout, instance: Instance) {
    this.#circuit = circuit;
    this.#layout = layout;
    this.#instance = instance;
    this.#f32 = new Float32Array(instance.buffer);
    this.#f64 = new Float64Array(instance.buffer);
  }

  /** Forward, and then backward from a distribution's one output if the pass goes that way. */
  run({ data, columns }: Rows, first: number, count: number, logs: Float64Array): void {
    const { x, rowCount, values, seed, forward, backward } = this.#layout;
    const { outputs, layers } = this.#circuit;
    const { routines, buffer } = this.#instance;
    const [f32, f64, width, { units }] = [this.#f32, this.#f64, widthOf(this.#circuit), layers[outputs[0]]];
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
    this.#row = row;
    return this;
  }

  weigh(
    quantity: 'values' | 'derivatives',
    layers: readonly number[],
    factors: Factors,
    at: number,
    out: Float64Array,
    onlyUnit?: number,
  ): number {
    const [f32, sign] = [this.#f32, quantity === 'values' ? 1 : -1];
    let highest = -Infinity;
    for (const layer of layers) highest = Math.max(highest, sign * this.#scaleOf(layer));
    let size = 0;
    for (const layer of layers) {
      const start = (this.#rowOf(this.#layout[quantity], layer) + HEADER) / 4 + (onlyUnit ?? 0);
      const alignment = layers.length > 1 ? 2 ** (sign * this.#scaleOf(layer) - highest) : 1;
      const count = onlyUnit === undefined ? this.#circuit.layers[layer].units : 1;
      for (let i = 0; i < count; i++, size++) out[size] = f32[start + i] * factors.values[at + size] * alignment;
    }
    return size;
  }

  logValue(layer: number, unit: number): number {
    const start = (this.#rowOf(this.#layout.values, layer) + HEADER) / 4;
    return Math.log(this.#f32[start + unit]) + this.#scaleOf(layer) * Math.LN2;
  }

  #rowOf(addresses: readonly number[], layer: number): number {
    return addresses[layer] + this.#row * strideOf(this.#circuit.layers[layer].units);
  }

  #scaleOf(layer: number): number {
    return this.#f64[(this.#rowOf(this.#layout.values, layer) + SCALE) / 8];
  }
}
