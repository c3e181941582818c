// Pruning and growing (Dang, Liu and Van den Broeck, 2022): they move a circuit's weights to where the data needs them.
import { type Circuit, CircuitError } from '@tensorweave/circuit-core';
import {
  checkOptions,
  growCircuit,
  type GrowOptions,
  pruneCircuit,
  requireDistribution,
  show,
  sumFlows,
  whyNotFused,
} from '@tensorweave/circuit-core/internal';
import { batchOf, type RowsData } from '../model/batch.js';
import { CompiledCircuit } from '../model/compiled-circuit.js';
import { findGaps } from '../ops/gaps.js';

export type { GrowOptions };

export interface PruneOptions {
  /** The share of the learnable sum weights that stays: over 0, and at most 1. */
  keep: number;
  /** Default one for each core. */
  threads?: number;
  /** Aborting it makes `prune` reject. */
  signal?: AbortSignal;
}

function presentCircuit(method: string, model: CompiledCircuit): Circuit {
  if (!(model instanceof CompiledCircuit)) {
    throw new CircuitError(`${method} takes a model, but got ${show(model)}. Compile the circuit first.`);
  }
  requireDistribution(model.circuit, method);
  const obstacle = model.semiring === 'lse-sum' ? whyNotFused(model.circuit) : `its semiring is '${model.semiring}'`;
  if (!obstacle) return model.toCircuit();
  throw new CircuitError(`${method} needs built-in layers and nodes with non-negative weights, but ${obstacle}.`);
}

/**
 * The model's circuit with only the sum weights that most of `rows` flow through, and without the units that nothing
 * then reads. Each unit's weights keep their total. The model is left as it is.
 *
 * @example
 * ```ts
 * import { compile, hiddenTreeCircuit, prune } from '@tensorweave/circuits';
 *
 * const input = { type: 'categorical', categories: 2 } as const;
 * using model = await compile(hiddenTreeCircuit({ parents: [-1, 0], units: 8, input }));
 * const smaller = await prune(model, [[0, 1], [1, 0]], { keep: 0.25 });
 * console.log(smaller.numParameters < model.circuit.numParameters); // => true
 * ```
 */
export async function prune(model: CompiledCircuit, rows: RowsData, options: PruneOptions): Promise<Circuit> {
  checkOptions('prune', options, ['keep', 'threads', 'signal']);
  const { keep } = options;
  if (!(typeof keep === 'number' && keep > 0 && keep <= 1)) {
    throw new CircuitError(`keep must be a share over 0 and at most 1, such as 0.2, but got ${show(keep)}.`);
  }
  const [circuit, x] = [presentCircuit('prune', model), batchOf(rows, 'prune').host()];
  if (x.rows === 0) throw new CircuitError('prune needs at least one row.');
  findGaps(circuit, x);
  return pruneCircuit(circuit, await sumFlows(circuit, x, options), keep);
}

/**
 * The model's circuit with each unit split into two that differ by noise. Without noise it is the same distribution.
 *
 * @example
 * ```ts
 * import { compile, grow, hiddenTreeCircuit } from '@tensorweave/circuits';
 *
 * const input = { type: 'categorical', categories: 2 } as const;
 * using model = await compile(hiddenTreeCircuit({ parents: [-1, 0], units: 2, input }));
 * console.log(grow(model, { seed: 1 }).numParameters > 2 * model.circuit.numParameters); // => true
 * ```
 */
export function grow(model: CompiledCircuit, options: GrowOptions = {}): Circuit {
  return growCircuit(presentCircuit('grow', model), options);
}
