import { CircuitError } from '../errors.js';
import { checkRows, type Rows } from '../fused/rows.js';
import type { Circuit } from '../symbolic/circuit.js';
import { domainSize, freeVariable } from '../symbolic/layer.js';
import { reachableLayers } from '../symbolic/structure.js';

const knownDomains = new WeakMap<Circuit, Map<number, number>>();

/** For each variable in the scope, the number of its values, or Infinity if it is continuous. */
export function domainsOf(circuit: Circuit): ReadonlyMap<number, number> {
  if (knownDomains.has(circuit)) return knownDomains.get(circuit)!;
  const domains = new Map<number, number>();
  const reachable = reachableLayers(circuit.layers, circuit.outputs);
  circuit.layers.forEach((layer, position) => {
    const variable = freeVariable(layer);
    if (!reachable[position] || variable === undefined) return;
    domains.set(variable, Math.min(domains.get(variable) ?? Infinity, domainSize(layer) ?? Infinity));
  });
  knownDomains.set(circuit, domains);
  return domains;
}

/** Refuses values that their variables cannot take, and gives the variables that are missing in some row. */
export function findGaps(circuit: Circuit, x: Rows): Set<number> {
  checkRows(x, circuit);
  const { data, rows, columns } = x;
  const domains = domainsOf(circuit);
  const [variables, sizes] = [Int32Array.from(domains.keys()), Float64Array.from(domains.values())];
  const gaps = new Set<number>();
  for (let row = 0; row < rows; row++) {
    for (let i = 0; i < variables.length; i++) {
      const value = data[row * columns + variables[i]];
      const size = sizes[i];
      if (Number.isNaN(value)) gaps.add(variables[i]);
      else if (size === Infinity ? !Number.isFinite(value) : !(value >>> 0 === value && value < size)) {
        const allowed = size === Infinity ? 'a finite number' : `a whole number from 0 to ${size - 1}`;
        throw new CircuitError(
          `Row ${row} has ${value} for variable ${variables[i]}. Give ${allowed}, or NaN for a gap.`,
        );
      }
    }
  }
  return gaps;
}
