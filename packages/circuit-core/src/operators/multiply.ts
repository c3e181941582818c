import { FixedTensors } from '../build/fixed.js';
import { LayerList } from '../build/layer-list.js';
import { CircuitError } from '../errors.js';
import { mixingWeights } from '../symbolic/analysis.js';
import type { Circuit } from '../symbolic/circuit.js';
import { kindOf } from '../symbolic/layer.js';
import { checkLimit } from '../symbolic/limits.js';
import { ParameterGraph } from '../symbolic/parameter-graph.js';
import { EMPTY_SCOPE, ScopeSets } from '../symbolic/scope-sets.js';
import { Multiplicand, NO_FACTOR, ONE, type Factor } from './multiplicand.js';
import { multiplyConstants, multiplyInputs } from './multiply-inputs.js';
import { requireCircuit } from './operand.js';

/**
 * The product of two structured decomposable circuits that split their variables alike. Output i·Ob + j is a's output
 * i times b's output j, and unit k·Kb + l pairs their units likewise, so each layer has Ka·Kb units.
 *
 * @example
 * ```ts
 * import { hmmCircuit, multiply } from '@tensorweave/circuits';
 *
 * const chain = hmmCircuit({ length: 3, units: 2, input: { type: 'gaussian' } });
 * console.log(multiply(chain, chain).numParameters === chain.numParameters); // => true
 * ```
 */
export function multiply(a: Circuit, b: Circuit): Circuit {
  requireCircuit('multiply', a);
  requireCircuit('multiply', b);
  a.structure.require('multiply, for its first operand,', { structured: true });
  b.structure.require('multiply, for its second operand,', { structured: true });
  const sets = new ScopeSets(Math.max(a.scope.at(-1) ?? 0, b.scope.at(-1) ?? 0));
  const fixed = new FixedTensors();
  const first = new Multiplicand(a, sets, fixed);
  const second = a === b ? first : new Multiplicand(b, sets, fixed);
  const product = new Product(first, second, fixed);
  const outputs = first.circuit.outputs.flatMap((i) => second.circuit.outputs.map((j) => product.layerOf([i, j])));
  return product.list.toCircuit(outputs, [...a.tensors.values(), ...b.tensors.values()]);
}

/** A layer of each operand. */
type Pair = readonly [number, number];

/** How to make the product of a pair, once those that it needs are made. */
interface Step {
  needs: Pair[];
  make(made: number[]): number;
}

/** Multiplies pairs of layers, each pair once. */
class Product {
  readonly list = new LayerList();
  private readonly made = new Map<number, number>();

  constructor(
    private readonly a: Multiplicand,
    private readonly b: Multiplicand,
    private readonly fixed: FixedTensors,
  ) {}

  /** The position of a pair's product. Walks with a stack of its own, since circuits can be very deep. */
  layerOf(root: Pair): number {
    const keyOf = ([i, j]: Pair): number => (i + 1) * (this.b.circuit.numLayers + 1) + j + 1;
    const stack: { pair: Pair; step?: Step }[] = [{ pair: root }];
    while (stack.length > 0) {
      const task = stack[stack.length - 1];
      if (this.made.has(keyOf(task.pair))) stack.pop();
      else if (task.step) {
        this.made.set(keyOf(task.pair), task.step.make(task.step.needs.map((need) => this.made.get(keyOf(need))!)));
      } else {
        task.step = this.plan(task.pair);
        for (const pair of task.step.needs.toReversed()) stack.push({ pair });
      }
    }
    return this.made.get(keyOf(root))!;
  }

  private plan([i, j]: Pair): Step {
    const { a, b, list } = this;
    if (i === ONE || j === ONE) {
      const layer = i === ONE ? b.layer(j) : a.layer(i);
      return {
        needs: layer.inputs.map((input) => (i === ONE ? [ONE, input] : [input, ONE])),
        make: (inputs) => list.add({ ...layer, inputs }),
      };
    }
    const [p, q] = [a.layer(i), b.layer(j)];
    checkLimit('A layer of the product', p.units * q.units, 'units', 'Use fewer units, or cp in place of tucker.');
    if (p.type === 'constant' && q.type === 'constant')
      return { needs: [], make: () => list.add(multiplyConstants(p, q)) };
    const { sets } = a.structure;
    if (sets.size(sets.union(a.scope(i), b.scope(j))) === sets.size(a.scope(i)) + sets.size(b.scope(j))) {
      return this.planFactors(i, j, [
        [a.whole(i), NO_FACTOR],
        [NO_FACTOR, b.whole(j)],
      ]);
    }
    if (a.scope(i) !== b.scope(j)) throw this.refusal(i, j, 'scopes must be equal or disjoint');
    if (p.type === 'sum' || q.type === 'sum') return this.planSums(i, j);
    if (a.onlyScales(i) !== b.onlyScales(j)) {
      const [left, right] = a.onlyScales(i) ? [a.factors(i), [b.whole(j)]] : [[a.whole(i)], b.factors(j)];
      return this.planFactors(i, j, this.match(i, j, left, right));
    }
    if (a.isProduct(i) && b.isProduct(j)) return this.planFactors(i, j, this.match(i, j, a.factors(i), b.factors(j)));
    const input = kindOf(p) === 'input' && kindOf(q) === 'input' ? multiplyInputs(p, q, this.fixed) : undefined;
    if (!input) throw this.refusal(i, j, 'no layer type holds the product of these types with these settings');
    return { needs: [], make: () => list.add(input) };
  }

  /** Pairs the factors that have the same scope, and the constant ones in turn. */
  private match(i: number, j: number, left: Factor[], right: Factor[]): [Factor, Factor][] {
    const constants = right.filter(({ position }) => this.b.scope(position) === EMPTY_SCOPE);
    const byScope = new Map(right.map((factor) => [this.b.scope(factor.position), factor]));
    const matched = left.map((factor): [Factor, Factor] => {
      const scope = this.a.scope(factor.position);
      const other = scope === EMPTY_SCOPE ? (constants.pop() ?? NO_FACTOR) : byScope.get(scope);
      if (!other) throw this.refusal(i, j, 'both must split a scope into the same parts');
      return [factor, other];
    });
    return [...matched, ...constants.map((factor): [Factor, Factor] => [NO_FACTOR, factor])];
  }

  /** The Hadamard product of the factors' products, each spread over the Ka·Kb units of the result. */
  private planFactors(i: number, j: number, factors: [Factor, Factor][]): Step {
    const width = this.b.layer(j).units;
    const units = this.a.layer(i).units * width;
    const spread = (input: number, n: number): number => {
      const [left, right] = factors[n];
      const unitOf = (unit: number): number =>
        left.unitOf(Math.floor(unit / width)) * right.units + right.unitOf(unit % width);
      return this.fixed.pickUnits(this.list, input, units, unitOf);
    };
    return {
      needs: factors.map(([left, right]) => [left.position, right.position]),
      make: (inputs) => this.list.product('hadamard', inputs.map(spread)),
    };
  }

  /** A layer that is not a sum counts as one over itself, with the identity as its weights. */
  private planSums(i: number, j: number): Step {
    const asSum = (operand: Multiplicand, position: number) => {
      const layer = operand.layer(position);
      const inputs = layer.type === 'sum' ? layer.inputs : [position];
      const weight = layer.type === 'sum' ? layer.parameters.weight : this.fixed.identity(layer.units);
      return { inputs, weight, width: operand.layer(inputs[0]).units, mixing: mixingWeights(operand.circuit, layer) };
    };
    const [left, right] = [asSum(this.a, i), asSum(this.b, j)];
    const needs = left.inputs.flatMap((p) => right.inputs.map((q): Pair => [p, q]));
    let weight =
      left.mixing && right.mixing
        ? ParameterGraph.combine('kronecker', [left.mixing, right.mixing]).apply('mixing')
        : ParameterGraph.combine('kronecker', [left.weight, right.weight]);
    if (!(left.mixing && right.mixing) && left.width > 1 && right.inputs.length > 1) {
      const indices = columnOrder(left.inputs.length, left.width, right.inputs.length, right.width);
      weight = weight.apply('index', { axis: 1, indices });
    }
    return { needs, make: (inputs) => this.list.sum(inputs, weight) };
  }

  private refusal(i: number, j: number, rule: string): CircuitError {
    return new CircuitError(
      `multiply cannot pair ${this.a.describe(i)} of the first circuit with ${this.b.describe(j)} of the second: ${rule}.`,
    );
  }
}

/** A Kronecker product orders its columns (input, unit, input, unit), and a sum needs (input, input, unit, unit). */
function columnOrder(inputsA: number, unitsA: number, inputsB: number, unitsB: number): number[] {
  checkLimit('A sum of the product', inputsA * unitsA * inputsB * unitsB, 'columns', 'Use fewer units.');
  const columns: number[] = [];
  for (let h = 0; h < inputsA; h++) {
    for (let g = 0; g < inputsB; g++) {
      for (let k = 0; k < unitsA; k++) {
        for (let l = 0; l < unitsB; l++) columns.push(((h * unitsA + k) * inputsB + g) * unitsB + l);
      }
    }
  }
  return columns;
}
