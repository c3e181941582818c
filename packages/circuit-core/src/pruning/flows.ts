import { CircuitError } from '../errors.js';
import { sliceRows, type Rows } from '../fused/rows.js';
import { FusedModel } from '../fused/fused-model.js';
import { learns } from '../fused/layers/host-layers.js';
import { addInto } from '../fused/learning/accumulate.js';
import { mixingWeights, termsOf } from '../symbolic/analysis.js';
import { Circuit } from '../symbolic/circuit.js';
import { mapParameters } from '../symbolic/layer.js';
import { ParameterGraph } from '../symbolic/parameter-graph.js';
import { sparseMatrix, sparseWeights } from '../symbolic/sparse.js';
import { reachableLayers } from '../symbolic/structure.js';
import { valuesOf } from './rebuild.js';

const ROWS_AT_A_TIME = 4096;

/** How many of the rows pass through each learnable sum weight, by layer. The circuit must have data. */
export async function sumFlows(
  circuit: Circuit,
  x: Rows,
  { threads, signal }: { threads?: number; signal?: AbortSignal },
): Promise<Map<number, Float64Array>> {
  // EM's counts are the flows, once each sum has its weights as a tensor of its own and nothing else learns.
  const reachable = reachableLayers(circuit.layers, circuit.outputs);
  const [counted, plain] = [[] as number[], plainTensors()];
  const layers = circuit.layers.map((layer, position) => {
    if (layer.type !== 'sum')
      return { ...layer, parameters: mapParameters(layer, (graph) => plain(graph, graph.shape)) };
    const [{ graph }, sparse] = [termsOf(circuit, layer), sparseWeights(layer)];
    const isCounted = learns(layer) && reachable[position];
    if (isCounted) counted.push(position);
    let weight = plain(graph, sparse ? [sparse.columns.length] : graph.shape, isCounted ? position : undefined);
    if (sparse) weight = sparseMatrix(weight, sparse, layer.parameters.weight.shape[1]);
    return { ...layer, parameters: { weight: mixingWeights(circuit, layer) ? weight.apply('mixing') : weight } };
  });

  if (counted.length === 0) throw new CircuitError('The circuit has no learnable sum weights to prune.');
  const model = new FusedModel(new Circuit({ layers, outputs: circuit.outputs }), { threads });
  try {
    let total: Float64Array | undefined;
    for (let start = 0; start < x.rows; start += ROWS_AT_A_TIME) {
      await new Promise((resolve) => setTimeout(resolve));
      signal?.throwIfAborted();
      const { counts } = model.expectedCounts(sliceRows(x, start, Math.min(x.rows, start + ROWS_AT_A_TIME)));
      if (total) addInto(counts, total);
      total = counts;
    }
    return new Map(counted.map((position) => [position, model.countsOf(total!, `sum${position}`)]));
  } finally {
    model.dispose();
  }
}

/** Gives a graph's values as one tensor, which learns if it is that of the sum at `position`. */
function plainTensors(): (graph: ParameterGraph, shape: readonly number[], position?: number) => ParameterGraph {
  let fixed = 0;
  return (graph, shape, position) => {
    const data = graph.nodes.length === 1 ? [...graph.tensors.values()][0].data : Float32Array.from(valuesOf(graph));
    const learnable = position !== undefined;
    return ParameterGraph.tensor({ id: learnable ? `sum${position}` : `fixed${fixed++}`, shape, data, learnable });
  };
}
