import { CircuitError } from '../errors.js';
import type { Circuit } from '../symbolic/circuit.js';
import { FixedModel } from './fixed-model.js';
import { impossibleRow, type Purpose } from './row-view.js';
import type { Rows } from './rows.js';
import { type RowVisitor, TABULAR_QUERIES, type TabularEngine, weighTable } from './tabular-engine.js';

/** Any other input has a scale for each category, which the kernel for conditionals does not read, or cannot be weighted. */
function requireOwnTables({ layers }: Circuit): void {
  const seen = new Set<string | undefined>();
  layers.forEach(({ type, inputs, parameters: { probs } }, position) => {
    if (inputs.length > 0) return;
    if (type !== 'categorical' || probs?.nodes.length !== 1 || seen.has(probs.nodes[0].id))
      throw new CircuitError(`Layer ${position} is not a plain, untied table of probabilities.`);
    seen.add(probs.nodes[0].id);
  });
}

/** The fused engine as a table model uses it. */
export class TabularModel extends FixedModel implements TabularEngine {
  constructor(
    circuit: Circuit,
    private readonly threads?: number,
  ) {
    requireOwnTables(circuit);
    super(circuit, { threads });
  }

  eachConditional(x: Rows, of: 'gaps' | 'cells', visit: RowVisitor): void {
    this.distribution('conditionals').sweep(x, {
      purpose: of,
      visit(row, view, logOutput) {
        if (logOutput === -Infinity) throw impossibleRow(row);
        visit(row, view);
      },
    });
  }

  weighted(weights: ReadonlyMap<number, Float64Array>): TabularModel {
    const values = new Map<string, Float32Array>();
    for (const { variable, parameters } of this.circuit.layers) {
      const own = weights.get(variable ?? -1);
      if (own)
        for (const { id, data } of parameters.probs.tensors.values()) values.set(id, weighTable(data!.slice(), own));
    }
    return new TabularModel(this.circuit.withValues(values), this.threads);
  }

  protected override get queries(): readonly Purpose[] {
    return TABULAR_QUERIES;
  }
}
