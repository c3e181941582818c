import { logAdd, logDot, shiftedExp } from '../fused/log-domain/log-algebra.js';
import type { Factors, RowView } from '../fused/row-view.js';
import { matrixOf, type PlainCircuit } from './plain-circuit.js';

function operandOf(logs: Float64Array): Parameters<typeof logDot>[4] {
  const linear = new Float64Array(logs.length);
  return { logs, linear, shift: shiftedExp(logs, logs.length, linear) };
}

/** One row of a plain circuit in float64 logarithms. It does for such a circuit what `Interpreter` does, at a quarter of its size. */
export class PlainInterpreter implements Omit<RowView, 'logValue'> {
  readonly log: number;
  readonly #circuit: PlainCircuit;
  readonly #values: Float64Array[] = [];
  #derivatives?: Float64Array[];

  constructor(circuit: PlainCircuit, row: Float32Array) {
    this.#circuit = circuit;
    for (const layer of circuit.layers) {
      const { inputs, units, variable, terms } = layer;
      const logs = new Float64Array(units);
      this.#values.push(logs);
      if (!terms) {
        for (const input of inputs) for (let k = 0; k < units; k++) logs[k] += this.#values[input][k];
        continue;
      }
      const matrix = matrixOf(layer, circuit.values);
      const x = variable === undefined ? NaN : row[variable];
      // A gap is a sum over all the categories.
      const below = operandOf(inputs.length > 0 ? this.#gather(inputs) : new Float64Array(x === x ? 0 : terms));
      for (let k = 0; k < units; k++)
        logs[k] = x === x ? Math.log(matrix[k * terms + x]) : logDot(matrix, k * terms, 1, terms, below, false);
    }
    [this.log] = this.#values[circuit.outputs[0]];
  }

  /** Of values alone. */
  weigh(_quantity: string, layers: readonly number[], { values }: Factors, at: number, out: Float64Array): number {
    const logs = this.#gather(layers).map((log, i) => log + Math.log(values[at + i]));
    shiftedExp(logs, logs.length, out);
    return logs.length;
  }

  conditional(variable: number, out: Float64Array): void {
    const derivatives = (this.#derivatives ??= this.#backward());
    out.fill(-Infinity);
    this.#circuit.layers.forEach((layer, position) => {
      if (layer.variable !== variable) return;
      const [matrix, above] = [matrixOf(layer, this.#circuit.values), operandOf(derivatives[position])];
      out.forEach((log, i) => (out[i] = logAdd(log, logDot(matrix, i, out.length, layer.units, above, false))));
    });
    const total = out.reduce(logAdd);
    out.forEach((log, i) => (out[i] = Math.exp(log - total)));
  }

  #gather(layers: readonly number[]): Float64Array {
    return Float64Array.from(layers.flatMap((layer) => [...this.#values[layer]]));
  }

  #backward(): Float64Array[] {
    const { layers, outputs, values } = this.#circuit;
    const derivatives = layers.map(({ units }, position) =>
      new Float64Array(units).fill(position === outputs[0] ? 0 : -Infinity),
    );
    const pass = (layer: number, k: number, log: number): unknown =>
      (derivatives[layer][k] = logAdd(derivatives[layer][k], log));
    for (let position = outputs[0]; position >= 0; position--) {
      const { inputs, units, terms } = layers[position];
      if (inputs.length === 0) continue;
      if (terms) {
        const [matrix, above] = [matrixOf(layers[position], values), operandOf(derivatives[position])];
        for (let j = 0, each = terms / inputs.length; j < terms; j++)
          pass(inputs[Math.floor(j / each)], j % each, logDot(matrix, j, terms, units, above, false));
        continue;
      }
      // Each factor gets the product of those before it and after it: dividing by itself would fail on a zero.
      for (let k = 0; k < units; k++) {
        const before = [0];
        inputs.forEach((input, h) => before.push(before[h] + this.#values[input][k]));
        for (let h = inputs.length - 1, after = derivatives[position][k]; h >= 0; after += this.#values[inputs[h--]][k])
          pass(inputs[h], k, before[h] + after);
      }
    }
    return derivatives;
  }
}
