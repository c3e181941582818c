import type { Recording } from '@tensorweave/kernels/internal';
import { CircuitError } from '../errors.js';
import { Evaluator } from '../fused/evaluator.js';
import { whyNotFused } from '../fused/fixed-model.js';
import { inputWithoutKernel } from '../fused/simd/slots.js';
import type { Purpose } from '../fused/row-view.js';
import { emptyRow, widthOf } from '../fused/rows.js';
import { requireDistribution } from '../symbolic/analysis.js';
import type { Circuit } from '../symbolic/circuit.js';
import type { LinkedPasses } from './linked.js';
import type { PlainCircuit, PlainLayer } from './plain-circuit.js';

export interface CircuitToLink {
  readonly circuit: Circuit;
  /** If any reads leaf tables, the first must. */
  readonly purposes: readonly Purpose[];
}

/** Has the fused engine link the circuits' passes for one thread, and records them instead of running them. */
export function linkAhead(recording: Recording, circuits: readonly CircuitToLink[]): LinkedPasses[] {
  const evaluators: Evaluator[] = [];

  function link({ circuit, purposes }: CircuitToLink): LinkedPasses {
    const type = inputWithoutKernel(circuit);
    const obstacle = type ? `the layer type "${type}" has no fused kernel` : whyNotFused(circuit);
    if (obstacle) throw new CircuitError(`This circuit cannot be compiled: ${obstacle}.`);
    const evaluator = new Evaluator(circuit, { seed: 0, threads: 1, optimize: true, simd: true, queries: [] });
    evaluators.push(evaluator);
    const { simd, host, normalised } = evaluator;
    // So many rows that leaf tables pay.
    const many = { ...emptyRow(widthOf(circuit)), rows: Number.MAX_SAFE_INTEGER };
    const prepare = recording.routine(() => simd!.passFor(purposes[0], many));
    const layouts = purposes.map((purpose) => [
      purpose,
      simd!.passFor(purpose, many).layOut((work) => recording.routine(work)),
    ]);
    recording.heap.floats(host.store.address, host.store.bytes / 4).fill(0);
    return { tensors: host.store.address, prepare, normalised, passes: Object.fromEntries(layouts) };
  }

  return recording.during(() => {
    try {
      return circuits.map(link);
    } finally {
      for (const evaluator of evaluators) evaluator.dispose();
    }
  });
}

/** For a distribution of tables, sums and elementwise products, in which each parameter is a tensor as it stands. */
export function plainCircuitOf(circuit: Circuit): PlainCircuit {
  requireDistribution(circuit, 'compile');
  const starts = new Map<string, number>();
  let length = 0;
  for (const { id, data } of circuit.tensors.values()) starts.set(id, (length += data!.length) - data!.length);
  const values = new Float32Array(length);
  for (const { id, data } of circuit.tensors.values()) values.set(data!, starts.get(id));
  const layers = circuit.layers.map(({ type, inputs, units, variable, parameters }, position): PlainLayer => {
    if (type === 'hadamard') return { inputs, units };
    const graph = type === 'sum' ? parameters.weight : type === 'categorical' ? parameters.probs : undefined;
    if (graph?.nodes.length !== 1)
      throw new CircuitError(`This model cannot be compiled: layer ${position} is not a plain table, sum or product.`);
    return { inputs, units, variable, start: starts.get(graph.nodes[0].id!), terms: graph.shape[1] };
  });
  return { layers, outputs: circuit.outputs, scope: circuit.scope, values };
}
