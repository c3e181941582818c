import { CircuitError } from '../../errors.js';
import { hasExactZeros } from '../../symbolic/analysis.js';
import { domainSize, freeVariable } from '../../symbolic/layer.js';
import { reachableLayers } from '../../symbolic/structure.js';
import type { Evaluator } from '../evaluator.js';
import type { DiscreteUnits, InputUnits } from '../layers/input-units.js';
import { shiftedExp } from '../log-domain/log-algebra.js';
import { type Factors, impossibleRow } from '../row-view.js';
import { type Rows, softWeights } from '../rows.js';
import { VANISHING } from '../simd/format.js';

/** `weights` sum to 1 over the units of the variable's input layers, and are lent. */
type ConditionalVisitor = (row: number, variable: number, weights: Float64Array) => void;

interface VisitOptions {
  /** Whether values that the row rules out matter. Exact kernels drop the derivatives by zeros. */
  atZeros?: boolean;
  skipImpossible?: boolean;
}

export interface Marginals {
  /** `[rows, columns, categories]`, with zeros for a continuous variable. */
  data: Float32Array;
  categories: number;
}

/**
 * The circuit is linear in the input units of any one variable, so its derivatives by them say how likely that
 * variable's values are given all the others. One backward pass gives them for every variable.
 */
export class Conditionals {
  private readonly layersOf = new Map<number, number[]>();

  constructor(private readonly evaluator: Evaluator) {
    const { layers, outputs, scope } = evaluator.circuit;
    const reachable = reachableLayers(layers, outputs);
    for (const variable of scope) this.layersOf.set(variable, []);
    layers.forEach(
      (layer, position) => reachable[position] && this.layersOf.get(freeVariable(layer) ?? -1)?.push(position),
    );
  }

  inputLayers(variable: number): readonly number[] {
    return this.layersOf.get(variable) ?? [];
  }

  /** Visits each gap, and gives the log of the circuit's output for each row. */
  each(x: Rows, visit: ConditionalVisitor, { atZeros, skipImpossible }: VisitOptions = {}): Float64Array {
    const variables = Array.from(this.layersOf, ([variable, layers]) => {
      const masses = this.masses(layers);
      return { variable, layers, masses, weights: new Float64Array(masses.values.length) };
    });
    return this.evaluator.sweep(x, {
      purpose: 'posterior',
      inLogDomain: atZeros && hasExactZeros(this.evaluator.circuit),
      visit(row, view, logOutput) {
        if (logOutput === -Infinity && skipImpossible) return;
        if (logOutput === -Infinity) throw impossibleRow(row);
        for (const { variable, layers, masses, weights } of variables) {
          if (!Number.isNaN(x.data[row * x.columns + variable])) continue;
          const count = view.weigh('derivatives', layers, masses, 0, weights);
          let total = 0;
          for (let i = 0; i < count; i++) total += weights[i];
          for (let i = 0, factor = 1 / total; i < count; i++) weights[i] *= factor;
          visit(row, variable, weights);
        }
      },
    });
  }

  marginals(x: Rows): Marginals {
    return this.tabulate(x, false);
  }

  /** ∂ log f / ∂ each factor of the soft evidence, and zeros for an impossible row. */
  softGradient(x: Rows): Float32Array {
    return this.tabulate(x, true).data;
  }

  /** A marginal is the gradient by a value's factor, times that factor. Without soft evidence each factor is 1. */
  private tabulate(x: Rows, asGradient: boolean): Marginals {
    const { host, circuit } = this.evaluator;
    const discrete = circuit.scope.filter((variable) =>
      this.inputLayers(variable).every((position) => domainSize(circuit.layers[position])),
    );
    if (discrete.length === 0)
      throw new CircuitError('marginals needs a discrete variable, but this circuit has none. Use sample or mpe.');
    const tables: Float64Array[][] = [];
    let categories = x.soft?.categories ?? 0;
    for (const variable of discrete) {
      tables[variable] = this.inputLayers(variable).flatMap((position) => {
        const units = host.inputUnits(position) as InputUnits & DiscreteUnits;
        categories = Math.max(categories, units.size);
        return Array.from({ length: circuit.layers[position].units }, (_, k) => units.probabilities(k));
      });
    }

    const data = new Float32Array(x.rows * x.columns * categories);
    const sums = new Float64Array(categories);
    const mix: ConditionalVisitor = (row, variable, weights) => {
      sums.fill(0);
      tables[variable]?.forEach((shares, k) => {
        for (let c = 0, weight = weights[k]; c < shares.length; c++) sums[c] += weight * shares[c];
      });
      const factors = tables[variable] && softWeights(x, row, variable);
      if (factors) {
        let total = 0;
        for (let c = 0; c < categories; c++) total += sums[c] * factors[c];
        for (let c = 0; c < categories; c++) sums[c] *= (asGradient ? 1 : factors[c]) / total;
      }
      data.set(sums, (row * x.columns + variable) * categories);
    };
    const atZeros =
      asGradient && discrete.some((variable) => hasVanishingFactor(x, variable, tables[variable][0].length));
    const logs = this.each(x, mix, { atZeros, skipImpossible: asGradient });
    for (let row = 0; row < x.rows; row++) {
      for (const variable of logs[row] > -Infinity ? discrete : []) {
        const cell = row * x.columns + variable;
        if (Number.isNaN(x.data[cell])) continue;
        const at = cell * categories + x.data[cell];
        data[at] = asGradient ? 1 / x.soft!.data[at] : 1;
      }
    }
    return { data, categories };
  }

  private masses(positions: readonly number[]): Factors {
    const { host, circuit } = this.evaluator;
    const logs = Float64Array.from(
      positions.flatMap((position) =>
        Array.from({ length: circuit.layers[position].units }, (_, k) => host.inputUnits(position).logValue(k, NaN)),
      ),
    );
    const values = new Float64Array(logs.length);
    shiftedExp(logs, logs.length, values);
    return { values, logs };
  }
}

/** Whether a missing value has a factor so far below the variable's others that the kernels take it for zero. */
function hasVanishingFactor(x: Rows, variable: number, size: number): boolean {
  for (let row = 0; row < x.rows; row++) {
    const factors = softWeights(x, row, variable)!.subarray(0, size);
    const floor = VANISHING * factors.reduce((a, b) => Math.max(a, b));
    if (Number.isNaN(x.data[row * x.columns + variable]) && factors.some((factor) => factor <= floor)) return true;
  }
  return false;
}
