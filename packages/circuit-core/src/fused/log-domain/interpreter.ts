import { CircuitError } from '../../errors.js';
import { domainSize, type Layer } from '../../symbolic/layer.js';
import { type PatternView, transposed } from '../../symbolic/sparse.js';
import { reachableLayers } from '../../symbolic/structure.js';
import { fixedValue, type HostLayers, learns } from '../layers/host-layers.js';
import type { DiscreteUnits, InputUnits } from '../layers/input-units.js';
import { type Tallies, tallyOf } from '../layers/learner.js';
import type { Factors, RowView } from '../row-view.js';
import { type Rows, softWeights } from '../rows.js';
import { finiteExp, logAdd, logDot, shiftedExp, sparseLogDot } from './log-algebra.js';

export interface Learning {
  tallies: Tallies;
  /** A missing discrete value then adds nothing to its input layers' tallies. */
  observedOnly?: boolean;
}

/** Logs, and the same as plain numbers over a common shift. */
class Operand {
  readonly logs: Float64Array;
  readonly linear: Float64Array;
  shift = 0;

  constructor(capacity: number) {
    [this.logs, this.linear] = [new Float64Array(capacity), new Float64Array(capacity)];
  }

  /** Takes `count` values from each of `starts`, beginning at `first`. */
  gather(source: Float64Array, starts: readonly number[], first: number, count: number): this {
    let size = 0;
    for (const start of starts) for (let i = 0; i < count; i++) this.logs[size++] = source[start + first + i];
    this.shift = shiftedExp(this.logs, size, this.linear);
    return this;
  }
}

interface Node {
  position: number;
  layer: Layer;
  /** Where the units of this layer, and of each input, start in `values`. */
  start: number;
  inputStarts: number[];
  inputUnits: number;
  categories?: number;
  learns: boolean;
  /** For a sparse sum, the entries by input unit. */
  readers?: PatternView;
}

/**
 * Evaluates one row at a time in float64 logarithms, so that units may differ by any factor. It serves the rows that
 * the SIMD engine cannot vouch for, and hosts without WebAssembly.
 */
export class Interpreter implements RowView {
  private readonly nodes: Node[] = [];
  private readonly starts: number[] = [];
  /** By variable, the positions of its input layers. */
  private readonly inputs: number[][] = [];
  private readonly outputUnits: number[];
  private readonly values: Float64Array;
  /** The log of the output's derivative by each unit. */
  private readonly derivatives: Float64Array;
  private readonly below: Operand;
  private readonly above: Operand;
  private row: Float32Array = new Float32Array(0);
  private softOf: (variable: number) => Float32Array | undefined = () => undefined;

  constructor(private readonly host: HostLayers) {
    const { layers, outputs } = host.circuit;
    const reachable = reachableLayers(layers, outputs);
    let [start, widest] = [0, 0];
    layers.forEach((layer, position) => {
      this.starts.push(start);
      if (!reachable[position]) return;
      const inputStarts = layer.inputs.map((input) => this.starts[input]);
      const inputUnits = layers[layer.inputs[0]]?.units ?? 0;
      this.nodes.push({
        position,
        layer,
        start,
        inputStarts,
        inputUnits,
        categories: domainSize(layer),
        learns: learns(layer),
      });
      if (layer.variable !== undefined) (this.inputs[layer.variable] ??= []).push(position);
      start += layer.units;
      widest = Math.max(widest, layer.units, inputStarts.length * inputUnits);
    });
    this.outputUnits = outputs.flatMap((output) =>
      Array.from({ length: layers[output].units }, (_, k) => this.starts[output] + k),
    );
    [this.values, this.derivatives] = [new Float64Array(start), new Float64Array(start)];
    [this.below, this.above] = [new Operand(widest), new Operand(widest)];
  }

  /** Puts the outputs of row `index` in their place in `logs`. `firstRow` is the number of row 0 in messages. */
  forward(x: Rows, index: number, logs: Float64Array, largest: boolean, firstRow = 0): void {
    this.row = x.data.subarray(index * x.columns, (index + 1) * x.columns);
    this.softOf = (variable) => softWeights(x, index, variable);
    for (const node of this.nodes) {
      if (node.inputStarts.length === 0) this.input(node, largest, firstRow + index);
      else if (node.layer.type === 'sum') this.sum(node, largest);
      else this.product(node);
    }
    this.outputUnits.forEach((unit, i) => (logs[index * this.outputUnits.length + i] = this.values[unit]));
  }

  /** Differentiates Σ cotangent · log output for the last row. Logs cannot hold a sign, so each takes a pass. */
  backward(cotangent: (output: number) => number, learning?: Learning): void {
    const { derivatives, values } = this;
    for (const sign of [1, -1]) {
      const seeds = this.outputUnits.map((unit, i) => (values[unit] > -Infinity ? sign * cotangent(i) : 0));
      if (!seeds.some((seed) => seed > 0)) continue;
      derivatives.fill(-Infinity);
      this.outputUnits.forEach((unit, i) => seeds[i] > 0 && this.pass(unit, Math.log(seeds[i]) - values[unit]));
      for (let i = this.nodes.length - 1; i >= 0; i--) {
        const node = this.nodes[i];
        const tally =
          learning && node.learns
            ? tallyOf(learning.tallies, node.position, this.host.learner(node.position))
            : undefined;
        if (node.layer.type === 'sum') this.sumBackward(node, sign, tally);
        else if (node.inputStarts.length > 0) this.productBackward(node);
        else if (tally) this.inputBackward(node, sign, tally, learning!.observedOnly);
      }
    }
  }

  weigh(
    quantity: 'values' | 'derivatives',
    layers: readonly number[],
    factors: Factors,
    at: number,
    out: Float64Array,
    onlyUnit?: number,
  ): number {
    let size = 0;
    for (const position of layers) {
      const start = this.starts[position] + (onlyUnit ?? 0);
      const count = onlyUnit === undefined ? this.host.circuit.layers[position].units : 1;
      for (let i = 0; i < count; i++, size++) {
        out[size] = this[quantity][start + i] + (factors.logs?.[at + size] ?? Math.log(factors.values[at + size]));
      }
    }
    shiftedExp(out, size, out);
    return size;
  }

  conditional(variable: number, out: Float64Array): void {
    const terms = this.inputs[variable].flatMap((position) => {
      const units = this.host.inputUnits(position) as InputUnits & DiscreteUnits;
      return Array.from({ length: this.host.circuit.layers[position].units }, (_, k) => ({
        shares: units.probabilities(k),
        log: this.derivatives[this.starts[position] + k] + units.logValue(k, NaN),
      }));
    });
    const total = terms.reduce((sum, { log }) => logAdd(sum, log), -Infinity);
    out.fill(0);
    for (const { shares, log } of terms)
      for (let i = 0, weight = Math.exp(log - total); i < out.length; i++) out[i] += weight * shares[i];
  }

  logValue(layer: number, unit: number): number {
    return this.values[this.starts[layer] + unit];
  }

  private valueFor(layer: Layer): number {
    return fixedValue(layer) ?? this.row[layer.variable!];
  }

  /** Under soft evidence, the values that a discrete input may have, each with the log of its factor. */
  private softValues(layer: Layer, categories?: number): [value: number, logFactor: number][] | undefined {
    const factors = categories !== undefined && layer.observed === undefined && this.softOf(layer.variable!);
    if (!factors) return undefined;
    const x = this.valueFor(layer);
    return (Number.isNaN(x) ? [...Array(categories).keys()] : [x]).map((value) => [value, Math.log(factors[value])]);
  }

  private pass(unit: number, logDerivative: number): void {
    this.derivatives[unit] = logAdd(this.derivatives[unit], logDerivative);
  }

  private input({ position, layer, start, categories }: Node, largest: boolean, rowNumber: number): void {
    const [units, x] = [this.host.inputUnits(position), this.valueFor(layer)];
    if (categories !== undefined && !Number.isNaN(x) && !(Number.isInteger(x) && x >= 0 && x < categories)) {
      throw new CircuitError(
        `Row ${rowNumber} has ${x} for variable ${layer.variable}, which takes the whole numbers 0 to ${categories - 1}. ` +
          'Use NaN for a missing value.',
      );
    }
    if (Math.abs(x) === Infinity) {
      throw new CircuitError(
        `Row ${rowNumber} has ${x} for variable ${layer.variable}. Give a finite number, or NaN for a gap.`,
      );
    }
    const soft = this.softValues(layer, categories);
    if (soft) {
      this.values.fill(-Infinity, start, start + layer.units);
      for (const [value, logFactor] of soft) {
        for (let k = 0, at = start; k < layer.units; k++, at++) {
          this.values[at] = (largest ? Math.max : logAdd)(this.values[at], logFactor + units.logValue(k, value));
        }
      }
      return;
    }
    const atMode = largest && Number.isNaN(x);
    for (let k = 0; k < layer.units; k++) this.values[start + k] = units.logValue(k, atMode ? units.mode(k) : x);
  }

  private inputBackward(
    { position, layer, start, categories }: Node,
    sign: number,
    tally: Float64Array,
    observedOnly = false,
  ): void {
    const [units, x] = [this.host.inputUnits(position), this.valueFor(layer)];
    if (observedOnly && categories !== undefined && Number.isNaN(x)) return;
    for (const [value, logFactor] of this.softValues(layer, categories) ?? [[x, 0]]) {
      for (let k = 0; k < layer.units; k++)
        units.observe(k, value, this.derivatives[start + k] + logFactor, sign, tally);
    }
  }

  /** Puts in `below.logs` the factors of a product's unit, and in `above.logs` where they are. */
  private factors({ layer, inputStarts, inputUnits }: Node, unit: number): void {
    const step = layer.type === 'kronecker' ? inputUnits : 1;
    for (let h = inputStarts.length - 1; h >= 0; h--, unit = Math.floor(unit / step)) {
      this.above.logs[h] = inputStarts[h] + (unit % inputUnits);
      this.below.logs[h] = this.values[this.above.logs[h]];
    }
  }

  private product(node: Node): void {
    for (let k = 0; k < node.layer.units; k++) {
      this.factors(node, k);
      let total = 0;
      for (let h = 0; h < node.inputStarts.length; h++) total += this.below.logs[h];
      this.values[node.start + k] = total;
    }
  }

  /** Each factor gets the product of those before it and after it: dividing by itself would fail on a zero. */
  private productBackward(node: Node): void {
    const [count, { logs, linear: before }] = [node.inputStarts.length, this.below];
    for (let k = 0; k < node.layer.units; k++) {
      this.factors(node, k);
      for (let h = 0, total = 0; h < count; total += logs[h++]) before[h] = total;
      for (let h = count - 1, after = this.derivatives[node.start + k]; h >= 0; after += logs[h--]) {
        this.pass(this.above.logs[h], before[h] + after);
      }
    }
  }

  private sum({ position, layer, start, inputStarts, inputUnits }: Node, largest: boolean): void {
    const { values: weights, terms, mixing, sparse } = this.host.weights(position);
    if (!mixing) this.below.gather(this.values, inputStarts, 0, inputUnits);
    for (let k = 0; k < layer.units; k++) {
      if (mixing) this.below.gather(this.values, inputStarts, k, 1);
      this.values[start + k] = sparse
        ? sparseLogDot(weights, sparse, k, this.below, largest)
        : logDot(weights, k * terms, 1, terms, this.below, largest);
    }
  }

  private sumBackward(node: Node, sign: number, tally?: Float64Array): void {
    const { position, start, inputStarts, inputUnits } = node;
    const [{ units }, { values: weights, terms, mixing, sparse }] = [node.layer, this.host.weights(position)];
    const above = this.above.gather(this.derivatives, [start], 0, units);
    if (sparse) {
      const readers = (node.readers ??= transposed(sparse, inputStarts.length * inputUnits));
      for (let j = 0; j + 1 < readers.starts.length; j++) {
        const source = inputStarts[Math.floor(j / inputUnits)] + (j % inputUnits);
        this.pass(source, sparseLogDot(weights, readers, j, above, false));
        for (let i = readers.starts[j]; tally && i < readers.starts[j + 1]; i++) {
          tally[readers.entries[i]] += sign * finiteExp(above.logs[readers.columns[i]] + this.values[source]);
        }
      }
      return;
    }
    if (mixing) {
      for (let i = 0; i < weights.length; i++) {
        const k = Math.floor(i / terms);
        const source = inputStarts[i % terms] + k;
        this.pass(source, above.logs[k] + Math.log(weights[i]));
        if (tally) tally[i] += sign * finiteExp(above.logs[k] + this.values[source]);
      }
      return;
    }
    for (let j = 0; j < terms; j++) {
      this.pass(
        inputStarts[Math.floor(j / inputUnits)] + (j % inputUnits),
        logDot(weights, j, terms, units, above, false),
      );
    }
    if (!tally) return;
    const { logs, linear, shift } = this.below.gather(this.values, inputStarts, 0, inputUnits);
    for (let k = 0; k < units; k++) {
      const [at, logFactor] = [k * terms, above.logs[k] + shift];
      const factor = sign * Math.exp(logFactor);
      if (logFactor < 400) for (let j = 0; j < terms; j++) tally[at + j] += factor * linear[j];
      else for (let j = 0; j < terms; j++) tally[at + j] += sign * finiteExp(above.logs[k] + logs[j]);
    }
  }
}
