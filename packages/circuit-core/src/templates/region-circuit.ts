import { LayerList } from '../build/layer-list.js';
import { CircuitError, show } from '../errors.js';
import { RegionGraph } from '../regions/region-graph.js';
import { checkChoice, checkInteger, checkObject } from '../symbolic/checks.js';
import type { Circuit } from '../symbolic/circuit.js';
import { inputLayer, type Inputs } from './inputs.js';
import { ParameterMaker, type TemplateOptions } from './parameterization.js';

/**
 * What each split becomes: `cp`, a sum on each part and then a Hadamard product; `cp-t`, a Hadamard product and then a
 * sum; `tucker`, a Kronecker product and then a sum.
 */
export type SplitLayer = 'cp' | 'cp-t' | 'tucker';

export interface LayerOptions extends TemplateOptions {
  /** The number of units of each region. */
  units: number;
  /** Default `cp`. */
  layer?: SplitLayer;
  /** The number of units of the root, such as one per class. Default 1. */
  outputUnits?: number;
}

export interface RegionCircuitOptions extends LayerOptions {
  input: Inputs;
}

/**
 * A smooth, decomposable circuit that follows a region graph. A leaf is the Hadamard product of its variables' inputs,
 * and a region with several splits mixes them unit by unit.
 *
 * @example
 * ```ts
 * import { randomBinaryTree, regionCircuit } from '@tensorweave/circuits';
 *
 * const regions = randomBinaryTree(6, { seed: 0 });
 * const circuit = regionCircuit(regions, { input: { type: 'gaussian' }, layer: 'tucker', units: 3 });
 * console.log(circuit.properties.structuredDecomposable); // => true
 * ```
 */
export function regionCircuit(graph: RegionGraph, options: RegionCircuitOptions): Circuit {
  if (!(graph instanceof RegionGraph)) throw new CircuitError(`Expected a RegionGraph, but got ${show(graph)}.`);
  checkObject('The options of regionCircuit', options);
  const units = checkInteger('units', options.units, 1);
  const outputUnits = checkInteger('outputUnits', options.outputUnits ?? 1, 1);
  const layer = checkChoice('layer', options.layer ?? 'cp', ['cp', 'cp-t', 'tucker']);
  const make = new ParameterMaker(options, ['input', 'units', 'layer', 'outputUnits']);
  const list = new LayerList();
  const sum = (input: number, sumUnits: number): number =>
    list.sum([input], make.weights(`sum${list.layers.length}.weight`, [sumUnits, list.units(input)]));

  const inputOf = new Map<number, number>();
  const input = (variable: number): number => {
    if (!inputOf.has(variable))
      inputOf.set(variable, list.add(inputLayer(make, options.input, variable, units, `x${variable}`)));
    return inputOf.get(variable)!;
  };

  const join = (parts: number[], isRoot: boolean): number => {
    if (layer !== 'cp') {
      return sum(list.product(layer === 'tucker' ? 'kronecker' : 'hadamard', parts), isRoot ? outputUnits : units);
    }
    const product = list.product(
      'hadamard',
      parts.map((part) => sum(part, units)),
    );
    return isRoot ? sum(product, outputUnits) : product;
  };

  const mix = (splits: number[]): number => {
    if (splits.length === 1) return splits[0];
    const shape = [list.units(splits[0]), splits.length];
    return list.sum(splits, make.weights(`mix${list.layers.length}.weight`, shape).apply('mixing'));
  };

  const layerOf: number[] = [];
  graph.regions.forEach(({ variables, splits }, region) => {
    const isRoot = region === graph.root;
    if (splits.length > 0) {
      layerOf.push(
        mix(
          splits.map((parts) =>
            join(
              parts.map((part) => layerOf[part]),
              isRoot,
            ),
          ),
        ),
      );
    } else {
      const leaf = list.product('hadamard', variables.map(input));
      layerOf.push(isRoot ? sum(leaf, outputUnits) : leaf);
    }
  });
  return list.toCircuit([layerOf[graph.root]]);
}
