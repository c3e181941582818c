// Expectations given a row's observed values.
import { CircuitError } from '../../errors.js';
import { freeVariable } from '../../symbolic/layer.js';
import { reachableLayers } from '../../symbolic/structure.js';
import type { Evaluator } from '../evaluator.js';
import { GaussianUnits } from '../layers/gaussian-units.js';
import { DiscreteUnits, type InputUnits } from '../layers/input-units.js';
import { impossibleRow } from '../row-view.js';
import type { Rows } from '../rows.js';
import type { Conditionals } from './conditionals.js';
import { termWeigher } from './top-down.js';

/** E[(X − centre)ᵖᵒʷᵉʳ] under one normalised input unit. */
function unitMoment(units: InputUnits, unit: number, power: number, centre = 0): number {
  if (units instanceof DiscreteUnits)
    return units.probabilities(unit).reduce((sum, p, x) => sum + p * (x - centre) ** power, 0);
  if (!(units instanceof GaussianUnits)) throw new CircuitError('A polynomial input has no moments. Give its value.');
  const [mean, variance] = [units.means[unit] - centre, units.stddevs[unit] ** 2];
  let [lower, moment] = [0, 1];
  for (let n = 0; n < power; n++) [lower, moment] = [moment, mean * moment + n * variance * lower];
  return moment;
}

function unitEntropy(units: InputUnits, unit: number): number {
  if (units instanceof DiscreteUnits)
    return units.probabilities(unit).reduce((sum, p) => sum - (p && p * Math.log(p)), 0);
  return Math.log((units as GaussianUnits).stddevs[unit] * Math.sqrt(2 * Math.PI * Math.E));
}

/** How a quantity of a unit's distribution follows from those of its inputs. */
interface Recursion {
  /** Of a layer without a free variable. */
  constant: number;
  input(units: InputUnits, unit: number, variable: number, x: number): number;
  product(a: number, b: number): number;
  /** What a sum's term of this share adds. */
  term(share: number, below: number): number;
}

/** The quantity at the output, for each row. */
function goUp(evaluator: Evaluator, x: Rows, rule: Recursion): Float64Array {
  const { host, circuit } = evaluator;
  const [reachable, weigh] = [reachableLayers(circuit.layers, circuit.outputs), termWeigher(host)];
  const [results, found] = [new Float64Array(x.rows), circuit.layers.map(({ units }) => new Float64Array(units))];
  evaluator.sweep(x, {
    purpose: 'trace',
    visit(row, view, logOutput) {
      if (logOutput === -Infinity) throw impossibleRow(row);
      circuit.layers.forEach((layer, position) => {
        const [{ type, inputs }, variable] = [layer, freeVariable(layer)];
        const width = found[inputs[0]]?.length;
        const ofUnit = (unit: number): number => {
          if (variable !== undefined)
            return rule.input(host.inputUnits(position), unit, variable, x.data[row * x.columns + variable]);
          if (type !== 'sum') {
            const digit = (h: number): number =>
              type === 'kronecker' ? Math.floor(unit / width ** (inputs.length - 1 - h)) % width : unit;
            return inputs.reduce((value, input, h) => rule.product(value, found[input][digit(h)]), rule.constant);
          }
          const [shares, weights] = [weigh(view, position, unit), host.weights(position)];
          const total = shares.reduce((sum, share) => sum + share, 0);
          return shares.reduce((sum, share, term) => {
            const column = weights.column(unit, term);
            return share > 0
              ? sum + rule.term(share / total, found[inputs[Math.floor(column / width)]][column % width])
              : sum;
          }, 0);
        };
        for (let unit = 0; reachable[position] && unit < layer.units; unit++) found[position][unit] = ofUnit(unit);
      });
      results[row] = found[circuit.outputs[0]][0];
    },
  });
  return results;
}

/** The entropy of each row's gaps, in nats. The circuit must be deterministic, or it is only an upper bound. */
export function entropyOf(evaluator: Evaluator, x: Rows): Float64Array {
  return goUp(evaluator, x, {
    constant: 0,
    input: (units, unit, _, value) => (Number.isNaN(value) ? unitEntropy(units, unit) : 0),
    product: (a, b) => a + b,
    term: (share, below) => share * (below - Math.log(share)),
  });
}

/** E[Π X_v ^ powers[v]] for each row. */
export function momentOf(evaluator: Evaluator, x: Rows, powers: ReadonlyMap<number, number>): Float64Array {
  return goUp(evaluator, x, {
    constant: 1,
    input(units, unit, variable, value) {
      const power = powers.get(variable) ?? 0;
      return power > 0 && Number.isNaN(value) ? unitMoment(units, unit, power) : value ** power;
    },
    product: (a, b) => a * b,
    term: (share, below) => share * below,
  });
}

/** Each `[rows, columns]`. An observed value is its own mean, and a gap outside the scope has neither. */
export function meansAndVariances(
  { host, circuit }: Evaluator,
  conditionals: Conditionals,
  x: Rows,
): { mean: Float32Array; variance: Float32Array } {
  const mean = x.data.slice(0, x.rows * x.columns);
  const variance = mean.map((value) => (Number.isNaN(value) ? NaN : 0));
  const known: [mean: number, variance: number][][] = [];
  const unitsOf = (variable: number): [number, number][] =>
    (known[variable] ??= conditionals.inputLayers(variable).flatMap((position) =>
      Array.from({ length: circuit.layers[position].units }, (_, unit): [number, number] => {
        const centre = unitMoment(host.inputUnits(position), unit, 1);
        return [centre, unitMoment(host.inputUnits(position), unit, 2, centre)];
      }),
    ));
  const mix = (row: number, variable: number, weights: Float64Array): void => {
    const [units, cell] = [unitsOf(variable), row * x.columns + variable];
    const centre = units.reduce((sum, [own], k) => sum + weights[k] * own, 0);
    mean[cell] = centre;
    variance[cell] = units.reduce((sum, [own, spread], k) => sum + weights[k] * (spread + (own - centre) ** 2), 0);
  };
  conditionals.each(x, mix);
  return { mean, variance };
}
