import { type Circuit, type Rows, TabularModel } from '@tensorweave/circuit-core/internal/inference';
import type { TabularEngine } from '@tensorweave/circuit-core/internal/inference';
import type { Seed } from '@tensorweave/host';
import type { ColumnModel } from '../columns/column-model.js';
import { HAS } from '../features.js';
import type { Conditional, Structure, Visitor } from './structure.js';

export interface EngineOptions {
  readonly threads?: number;
}

/** By code, the distribution of a variable given a row's other values. It is lent. */
export type GivenOthers = (variable: number) => Float64Array;

/** A mixture of hidden Chow-Liu trees, on the fused engine. */
export class HiddenTrees implements Structure {
  readonly #engine: TabularEngine;
  readonly #variables: readonly ColumnModel[];
  readonly #isWeighted: boolean;

  constructor(
    source: Circuit | TabularEngine,
    variables: readonly ColumnModel[],
    options: EngineOptions = {},
    isWeighted = false,
  ) {
    this.#engine =
      HAS.circuits && 'layers' in source ? new TabularModel(source, options.threads) : (source as TabularEngine);
    this.#variables = variables;
    this.#isWeighted = isWeighted;
  }

  get logDomainRows(): number {
    return this.#engine.logDomainRows;
  }

  logProb(codes: Rows): Float64Array {
    return this.#isWeighted ? this.#engine.forward(codes) : this.#engine.logProb(codes);
  }

  conditionals(codes: Rows, isWanted: (row: number, variable: number) => boolean, visit: Visitor): void {
    const variables = this.#variables;
    let [variable, probabilities]: [number, Float64Array] = [0, new Float64Array(0)];
    const conditional: Conditional = {
      probabilities: () => probabilities,
      mean: () => variables[variable].estimate(probabilities),
    };
    this.#sweep(codes, 'gaps', (row, givenOthers) => {
      for (variable = 0; variable < variables.length; variable++) {
        if (!Number.isNaN(codes.data[row * codes.columns + variable]) || !isWanted(row, variable)) continue;
        probabilities = givenOthers(variable);
        visit(row, variable, conditional, 1);
      }
    });
  }

  /** Visits each row, in which any variable may be asked about, observed or not. */
  leaveOneOut(codes: Rows, visit: (row: number, givenOthers: GivenOthers) => void): void {
    this.#sweep(codes, 'cells', visit);
  }

  complete(codes: Rows, count: number, seed: Seed): Float32Array {
    const engine = this.#engine;
    return codes.rows === 1 ? engine.sample({ seed, count, evidence: codes.data }) : engine.complete(codes, seed);
  }

  weighted(weights: ReadonlyMap<number, Float64Array>): Structure {
    return new HiddenTrees(this.#engine.weighted(weights), this.#variables, {}, true);
  }

  dispose(): void {
    this.#engine.dispose();
  }

  #sweep(codes: Rows, of: 'gaps' | 'cells', visit: (row: number, givenOthers: GivenOthers) => void): void {
    const byLength: Float64Array[] = [];
    const buffers = this.#variables.map(({ codes }) => (byLength[codes] ??= new Float64Array(codes)));
    let shown: { conditional(variable: number, out: Float64Array): void };
    const givenOthers: GivenOthers = (variable) => {
      shown.conditional(variable, buffers[variable]);
      return buffers[variable];
    };
    this.#engine.eachConditional(codes, of, (row, view) => {
      shown = view;
      visit(row, givenOthers);
    });
  }
}
