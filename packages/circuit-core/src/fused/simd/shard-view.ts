import type { Factors, RowView } from '../row-view.js';
import { HEADER, SCALE, strideOf } from './format.js';

/** The addresses of what one shard of a pass leaves to be read. */
export interface ShardLayout {
  /** By layer, and 0 where the pass keeps none. */
  readonly values: readonly number[];
  readonly derivatives: readonly number[];
  /** By variable, matrices of rows by categories, whose sum is proportional to its conditional distribution. */
  readonly conditionals: readonly (readonly number[])[];
}

export interface Floats {
  readonly f32: Float32Array;
  readonly f64: Float64Array;
}

/** Reads the rows that kernels have computed. */
export class ShardView implements RowView {
  readonly #layers: readonly { units: number }[];
  readonly #layout: ShardLayout;
  #memory!: Floats;
  #row = 0;

  constructor(layers: readonly { units: number }[], layout: ShardLayout) {
    this.#layers = layers;
    this.#layout = layout;
  }

  /** Turns to a row, by its number in the shard. */
  show(memory: Floats, row: number): this {
    this.#memory = memory;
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
    const { f32 } = this.#memory;
    const sign = quantity === 'values' ? 1 : -1;
    let highest = -Infinity;
    for (const layer of layers) highest = Math.max(highest, sign * this.#scaleOf(layer));
    let size = 0;
    for (const layer of layers) {
      const start = (this.#rowOf(this.#layout[quantity], layer) + HEADER) / 4 + (onlyUnit ?? 0);
      const alignment = layers.length > 1 ? 2 ** (sign * this.#scaleOf(layer) - highest) : 1;
      const count = onlyUnit === undefined ? this.#layers[layer].units : 1;
      for (let i = 0; i < count; i++, size++) out[size] = f32[start + i] * factors.values[at + size] * alignment;
    }
    return size;
  }

  conditional(variable: number, out: Float64Array): void {
    const { f32 } = this.#memory;
    const parts = this.#layout.conditionals[variable];
    const { length } = out;
    if (length === 2 && parts.length === 1) {
      const start = (parts[0] >>> 2) + 2 * this.#row;
      const factor = 1 / (f32[start] + f32[start + 1]);
      out[0] = f32[start] * factor;
      out[1] = f32[start + 1] * factor;
    } else this.#mix(parts, out);
  }

  #mix(parts: readonly number[], out: Float64Array): void {
    const { f32 } = this.#memory;
    const { length } = out;
    let total = 0;
    for (let part = 0; part < parts.length; part++) {
      const start = (parts[part] >>> 2) + this.#row * length;
      total = 0;
      for (let i = 0; i < length; i++) total += out[i] = part > 0 ? out[i] + f32[start + i] : f32[start + i];
    }
    for (let i = 0, factor = 1 / total; i < length; i++) out[i] *= factor;
  }

  logValue(layer: number, unit: number): number {
    const start = (this.#rowOf(this.#layout.values, layer) + HEADER) / 4;
    return Math.log(this.#memory.f32[start + unit]) + this.#scaleOf(layer) * Math.LN2;
  }

  #rowOf(addresses: readonly number[], layer: number): number {
    return addresses[layer] + this.#row * strideOf(this.#layers[layer].units);
  }

  #scaleOf(layer: number): number {
    return this.#memory.f64[(this.#rowOf(this.#layout.values, layer) + SCALE) / 8];
  }
}
