import { FixedTensors } from '../build/fixed.js';
import { CircuitError } from '../errors.js';
import { checkList, checkOptions } from '../symbolic/checks.js';
import type { Circuit } from '../symbolic/circuit.js';
import { layerDefinitions } from '../symbolic/layer-definitions.js';
import { freeVariable, type Layer, type LayerBody } from '../symbolic/layer.js';
import { sparseMatrix, sparseWeights } from '../symbolic/sparse.js';
import { replaceLayers, requireCircuit, requireInScope } from './operand.js';

/**
 * Sums or integrates out the variables in `scope`, by default all. Needs a smooth, decomposable circuit.
 *
 * @example
 * ```ts
 * import { hmmCircuit, integrate } from '@tensorweave/circuits';
 *
 * const chain = hmmCircuit({ length: 3, units: 2, input: { type: 'gaussian' } });
 * console.log(integrate(chain, { scope: [1] }).scope, integrate(chain).scope); // => [0, 2] []
 * ```
 */
export function integrate(circuit: Circuit, options: { scope?: readonly number[] } = {}): Circuit {
  requireCircuit('integrate', circuit);
  checkOptions('integrate', options, ['scope']);
  circuit.structure.require('integrate');
  const chosen = requireInScope('integrate', circuit, checkList('scope', options.scope ?? circuit.scope));
  const fixed = new FixedTensors();
  return replaceLayers(circuit, (layer, position) => {
    // Terms that excluded each other by a variable's value no longer do.
    if (sparseWeights(layer)?.exclusive) return withOverlappingTerms(layer);
    if (!chosen.has(freeVariable(layer) ?? -1)) return layer;
    const integral = integralOf(layer, fixed);
    if (integral) return integral;
    throw new CircuitError(
      `integrate has no finite integral for ${circuit.structure.describe(position)}. ` +
        'Leave its variable out of `scope`, or fix it with evidence.',
    );
  });
}

function withOverlappingTerms(layer: Layer): LayerBody {
  const sparse = sparseWeights(layer)!;
  return { ...layer, parameters: { weight: sparseMatrix(sparse.graph, sparse, layer.parameters.weight.shape[1]) } };
}

function integralOf(layer: Layer, fixed: FixedTensors): LayerBody | undefined {
  const { probs, logits, weight, logPartition } = layer.parameters;
  const constant = (parameters: Layer['parameters']): LayerBody => ({
    type: 'constant',
    units: layer.units,
    parameters,
  });
  switch (layer.type) {
    case 'categorical':
      if (logits) return constant({ logValue: logits.apply('reduceLogSumExp', { axis: 1 }) });
      return constant({ value: probs.apply('reduceSum', { axis: 1 }) });
    case 'embedding':
      return constant({ value: weight.apply('reduceSum', { axis: 1 }) });
    case 'binomial':
    case 'gaussian':
      return constant({ logValue: logPartition ?? fixed.filled(0, [layer.units]) });
    default:
      return layerDefinitions.get(layer.type).integrate?.(layer);
  }
}
