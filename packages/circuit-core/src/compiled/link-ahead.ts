import type { Recording } from '@tensorweave/kernels/internal';
import { CircuitError } from '../errors.js';
import { Evaluator } from '../fused/evaluator.js';
import { whyNotFused } from '../fused/fixed-model.js';
import type { Purpose } from '../fused/row-view.js';
import { emptyRow, widthOf } from '../fused/rows.js';
import { requireDistribution } from '../symbolic/analysis.js';
import type { Circuit } from '../symbolic/circuit.js';
import type { LinkedPasses } from './linked.js';
import type { PlainData } from './plain-circuit.js';

/** Has the fused engine link the circuits' passes for one thread, and records them instead of running them. */
export function linkAhead(
  recording: Recording,
  circuits: readonly Circuit[],
  purposes: readonly Purpose[],
): LinkedPasses[] {
  const evaluators: Evaluator[] = [];

  function link(circuit: Circuit): LinkedPasses {
    const hasPolynomial = circuit.layers.some(({ type }) => type === 'polynomial');
    const obstacle = hasPolynomial ? 'the layer type "polynomial" has no fused kernel' : whyNotFused(circuit);
    if (obstacle) throw new CircuitError(`This circuit cannot be compiled: ${obstacle}.`);
    const evaluator = new Evaluator(circuit, { seed: 0, threads: 1, optimize: true, simd: true, queries: [] });
    evaluators.push(evaluator);
    const { simd, host, normalised } = evaluator;
    // So many rows that leaf tables pay.
    const many = { ...emptyRow(widthOf(circuit)), rows: Number.MAX_SAFE_INTEGER };
    const prepare = recording.routine(() => simd!.passFor('score', many));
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

/** For a distribution in which each parameter is a tensor as it stands. */
export function plainDataOf(circuit: Circuit, linked: LinkedPasses): PlainData {
  requireDistribution(circuit, 'compile');
  const ids = [...circuit.tensors.keys()];
  const layers = circuit.layers.map(({ parameters, ...settings }, position) => {
    const named = Object.entries(parameters).map(([name, { nodes }]) => {
      if (nodes.length === 1) return [name, ids.indexOf(nodes[0].id!)];
      throw new CircuitError(`This model cannot be compiled: the ${name} of layer ${position} is not a plain tensor.`);
    });
    return { ...settings, parameters: Object.fromEntries(named) };
  });
  const tensors = Array.from(circuit.tensors.values(), ({ shape, data }) => ({ shape, data: data! }));
  return { layers, outputs: circuit.outputs, scope: circuit.scope, tensors, linked };
}
