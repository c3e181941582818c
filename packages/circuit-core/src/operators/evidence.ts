import { locate } from '../errors.js';
import { checkObject } from '../symbolic/checks.js';
import type { Circuit } from '../symbolic/circuit.js';
import { checkObservation, freeVariable } from '../symbolic/layer.js';
import { replaceLayers, requireCircuit, requireInScope } from './operand.js';

/**
 * Fixes variables at values, given by variable, and so takes them out of the scope.
 *
 * @example
 * ```ts
 * import { evidence, hmmCircuit } from '@tensorweave/circuits';
 *
 * const chain = hmmCircuit({ length: 3, units: 2, input: { type: 'gaussian' } });
 * console.log(evidence(chain, { 0: 1.5 }).scope); // => [1, 2]
 * ```
 */
export function evidence(
  circuit: Circuit,
  values: Readonly<Record<number, number>> | ReadonlyMap<number, number>,
): Circuit {
  requireCircuit('evidence', circuit);
  const entries = values instanceof Map ? [...values] : Object.entries(checkObject('The evidence', values));
  const observed = new Map(entries.map(([key, value]) => [/^\d+$/.test(key) ? Number(key) : key, value]));
  requireInScope('evidence', circuit, observed.keys());
  return replaceLayers(circuit, (layer, position) => {
    const variable = freeVariable(layer);
    if (!observed.has(variable)) return layer;
    try {
      checkObservation('the value', layer, observed.get(variable));
    } catch (error) {
      throw locate(error, `evidence for ${circuit.structure.describe(position)}`);
    }
    return { ...layer, observed: observed.get(variable) };
  });
}
