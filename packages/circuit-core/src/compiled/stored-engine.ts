import { RandomStream, type Seed } from '@tensorweave/host';
import { impossibleRow, type Purpose, type RowView } from '../fused/row-view.js';
import { emptyRow, type Rows, widthOf } from '../fused/rows.js';
import { type RowVisitor, type TabularEngine, weighTable } from '../fused/tabular-engine.js';
import { accumulate, searchCumulative } from '../search.js';
import type { Instance, LinkedPasses } from './linked.js';
import { matrixOf, type PlainCircuit } from './plain-circuit.js';
import { PlainInterpreter } from './plain-interpreter.js';
import { runStoredPass } from './stored-pass.js';

export interface StoredTables extends PlainCircuit {
  readonly linked: LinkedPasses;
}

type View = Omit<RowView, 'logValue'>;

/** The engine of a compiled table model. It gives the answers and the draws of a `TabularModel`. */
export class StoredEngine implements TabularEngine {
  logDomainRows = 0;
  readonly #circuit: StoredTables;
  readonly #instance: Instance;
  /** Whose values are in the instance. Weighted copies take turns with their original. */
  readonly #loaded: { values?: Float32Array };
  /** By layer and unit, a table's running totals. */
  readonly #totals: Float64Array[][] = [];
  #logPartition?: number;

  constructor(circuit: StoredTables, instance: Instance, loaded = {}) {
    this.#circuit = circuit;
    this.#instance = instance;
    this.#loaded = loaded;
  }

  forward(x: Rows): Float64Array {
    return this.#sweep(x, 'score');
  }

  logProb(x: Rows): Float64Array {
    const logPartition = (this.#logPartition ??= this.forward(emptyRow(widthOf(this.#circuit)))[0]);
    return this.forward(x).map((log) => log - logPartition);
  }

  eachConditional(x: Rows, of: 'gaps' | 'cells', visit: RowVisitor): void {
    this.#sweep(x, of, visit);
  }

  sample({ seed, count, evidence }: { seed: Seed; count: number; evidence: Float32Array }): Float32Array {
    const [stream, columns, totals] = [new RandomStream(seed), evidence.length, [] as Float64Array[][]];
    const out = new Float32Array(count * columns);
    this.#sweep({ data: evidence, rows: 1, columns }, 'trace', (_, view) => {
      for (let at = 0; at < out.length; at += columns) {
        out.set(evidence, at);
        this.#descend(view, stream, totals, out, at);
      }
    });
    return out;
  }

  complete(x: Rows, seed: Seed): Float32Array {
    const [stream, out] = [new RandomStream(seed), x.data.slice(0, x.rows * x.columns)];
    this.#sweep(x, 'trace', (row, view) => this.#descend(view, stream, [], out, row * x.columns));
    return out;
  }

  weighted(weights: ReadonlyMap<number, Float64Array>): TabularEngine {
    const values = this.#circuit.values.slice();
    for (const layer of this.#circuit.layers) {
      const own = weights.get(layer.variable ?? -1);
      if (own) weighTable(matrixOf(layer, values), own);
    }
    return new StoredEngine({ ...this.#circuit, values }, this.#instance, this.#loaded);
  }

  dispose(): void {
    // The one instance goes when the model is collected.
  }

  #sweep(x: Rows, purpose: Purpose, visit?: (row: number, view: View) => void): Float64Array {
    const [circuit, instance] = [this.#circuit, this.#instance];
    const { linked, values } = circuit;
    if (this.#loaded.values !== values) {
      new Float32Array(instance.buffer).set(values, linked.tensors / 4);
      instance.routines[linked.prepare]();
      this.#loaded.values = values;
    }
    return runStoredPass(circuit, linked.passes[purpose]!, instance, x, (row, logs, shown) => {
      let view: View | undefined = shown;
      if (!view) {
        const interpreter = new PlainInterpreter(circuit, x.data.subarray(row * x.columns));
        [view, logs[row]] = [interpreter, interpreter.log];
        this.logDomainRows++;
      }
      if (visit && logs[row] === -Infinity) throw impossibleRow(row);
      visit?.(row, view);
    });
  }

  /** Draws the gaps of the row at `out[at]`. `ofSums` keeps the running totals of the sums that this view has met. */
  #descend(view: View, stream: RandomStream, ofSums: Float64Array[][], out: Float32Array, at: number): void {
    const { layers, outputs, values } = this.#circuit;
    for (const stack = [outputs[0], 0]; stack.length > 0;) {
      const unit = stack.pop()!;
      const position = stack.pop()!;
      const { inputs, variable, start, terms } = layers[position];
      if (!terms) {
        for (let h = inputs.length - 1; h >= 0; h--) stack.push(inputs[h], unit);
        continue;
      }
      const isSum = variable === undefined;
      if (!isSum && !Number.isNaN(out[at + variable])) continue;
      const known = ((isSum ? ofSums : this.#totals)[position] ??= []);
      if (!known[unit]) {
        const [shares, from] = [new Float64Array(terms), start! + unit * terms];
        if (isSum) view.weigh('values', inputs, { values }, from, shares);
        else shares.set(values.subarray(from, from + terms));
        known[unit] = accumulate(shares, terms);
      }
      const term = searchCumulative(known[unit], terms, stream.uniform());
      const each = terms / inputs.length;
      if (isSum) stack.push(inputs[Math.floor(term / each)], term % each);
      else out[at + variable] = term;
    }
  }
}
