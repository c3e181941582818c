import { range } from '@tensorweave/host/internal';
import { FixedTensors } from '../build/fixed.js';
import { LayerList } from '../build/layer-list.js';
import { CircuitError } from '../errors.js';
import { widthOf } from '../fused/rows.js';
import { requireCircuit } from '../operators/operand.js';
import { requireDistribution, termsOf } from '../symbolic/analysis.js';
import { checkOptions } from '../symbolic/checks.js';
import type { Circuit } from '../symbolic/circuit.js';
import { domainSize, freeVariable, type Layer, type LayerBody } from '../symbolic/layer.js';
import { checkLimit } from '../symbolic/limits.js';
import { ParameterGraph } from '../symbolic/parameter-graph.js';
import { sparseMatrix } from '../symbolic/sparse.js';
import { reachableLayers } from '../symbolic/structure.js';
import { Automaton, type Branch, type Split, type Stage } from './automaton.js';
import { checkClauses, type Clauses, variableOf } from './formula.js';
import { route } from './routing.js';

export interface ConstrainOptions {
  clauses: Clauses;
  /** Not needed. It is taken so that what `parseDimacs` gives can be passed whole. */
  variables?: number;
  /** The most branches that compiling may try. Default 500,000. */
  limit?: number;
}

const BINARY_INPUTS = ['categorical', 'embedding', 'binomial'];
const INNER_LAYERS = ['sum', 'hadamard', 'kronecker'];

/**
 * The circuit times a formula over its binary variables: its `logProb` is the circuit's given that the formula holds.
 * It has the same tensors. Each layer gets a copy of its units for each state that its variables can leave the
 * formula in, unit s·K + k being unit k where they are in state s.
 *
 * @example
 * ```ts
 * import { compile, constrain, hmmCircuit } from '@tensorweave/circuits';
 *
 * const chain = hmmCircuit({ length: 2, units: 2, input: { type: 'categorical', categories: 2 } });
 * using neverBoth = await compile(constrain(chain, { clauses: [[-1, -2]] }));
 * console.log(neverBoth.logProb([[1, 1]]).arraySync()); // => [-Infinity]
 * ```
 */
export function constrain(circuit: Circuit, options: ConstrainOptions): Circuit {
  requireCircuit('constrain', circuit);
  checkOptions('constrain', options, ['clauses', 'variables', 'limit']);
  requireDistribution(circuit, 'constrain');
  const clauses = checkClauses(options.clauses, widthOf(circuit));
  const automaton = new Automaton(clauses, widthOf(circuit), options.limit);
  const reachable = reachableLayers(circuit.layers, circuit.outputs);
  const { stages, splits } = followSplits(circuit, reachable, automaton, new Set(clauses.flat().map(variableOf)));
  if (!automaton.solve())
    throw new CircuitError('No values meet all the clauses, so there is no distribution given them.');

  const [list, fixed, moved] = [new LayerList(), new FixedTensors(), [] as number[]];
  circuit.layers.forEach((layer, position) => {
    if (!reachable[position]) return;
    const [stage, inputs] = [stages[position], layer.inputs.map((input) => moved[input])];
    if (!stage) moved[position] = list.add({ ...layer, inputs });
    else if (inputs.length === 0) moved[position] = list.add(maskedInput(layer, stage, fixed));
    else if (layer.type === 'sum') moved[position] = list.sum(inputs, weightsByState(circuit, layer, stage.states));
    else {
      const [first, ...others] = layer.inputs.map((input): Factor => ({
        position: moved[input],
        units: circuit.layers[input].units,
        states: stages[input]?.states ?? 1,
      }));
      const times = (a: Factor, b: Factor, h: number): Factor =>
        multiply(list, fixed, layer.type, a, b, splits[position][h]);
      moved[position] = others.reduce(times, first).position;
    }
  });
  return list.toCircuit([moved[circuit.outputs[0]]], circuit.tensors.values());
}

/** Each layer's constrained variables, and for each product how those split as its inputs join it one by one. */
function followSplits(
  circuit: Circuit,
  reachable: Uint8Array,
  automaton: Automaton,
  constrained: ReadonlySet<number>,
): { stages: (Stage | undefined)[]; splits: (Split | undefined)[][] } {
  const [stages, splits, scope] = [[] as (Stage | undefined)[], [] as (Split | undefined)[][], new Set(circuit.scope)];
  const outside = [...constrained].find((variable) => !scope.has(variable));
  if (outside !== undefined)
    throw new CircuitError(`The literal ±${outside + 1} is of variable ${outside}, which the circuit lacks.`);
  circuit.layers.forEach((layer, position) => {
    const [{ type, inputs }, variable] = [layer, freeVariable(layer) ?? -1];
    if (!reachable[position] || !(constrained.has(variable) || inputs.some((input) => stages[input]))) return;
    if (!INNER_LAYERS.includes(type) && !(BINARY_INPUTS.includes(type) && domainSize(layer) === 2)) {
      throw new CircuitError(
        `constrain needs built-in layers with two values for the variables of the clauses, but got ${circuit.structure.describe(position)}.`,
      );
    }
    let stage = inputs.length === 0 ? automaton.leaf(variable) : stages[inputs[0]];
    splits[position] = (type === 'sum' ? [] : inputs.slice(1)).map((input) => {
      const split = stage && stages[input] && automaton.split(stage, stages[input]);
      stage = split?.whole ?? stage ?? stages[input];
      return split;
    });
    stages[position] = stage;
  });
  return { stages, splits };
}

/** `copies` of a graph, one after another along its first axis. */
function repeated(graph: ParameterGraph, copies: number): ParameterGraph {
  const [length] = graph.shape;
  return copies === 1
    ? graph
    : graph.apply('index', { axis: 0, indices: range(copies * length).map((i) => i % length) });
}

/** A discrete input's `[K, 2]` table, and whether that is in logarithms. */
function tableOf({ type, units, parameters }: Layer, fixed: FixedTensors): [ParameterGraph, inLogs: boolean] {
  const { probs, logits, weight } = parameters;
  if (type !== 'binomial') return [logits ?? probs ?? weight, logits !== undefined];
  const whenTrue = (logits ?? probs).apply('sparse', {
    shape: [units, 2],
    indices: range(units).map((k) => 2 * k + 1),
  });
  if (logits) return [whenTrue.apply('logSoftmax', { axis: 1 }), true];
  const signs = fixed.get(`signs(${units})`, [units, 2], () => range(2 * units).map((i) => (i % 2 ? 1 : -1)));
  const falses = fixed.get(`falses(${units})`, [units, 2], () => range(2 * units).map((i) => 1 - (i % 2)));
  const signed = ParameterGraph.combine('multiply', [whenTrue.apply('index', { axis: 1, indices: [1, 1] }), signs]);
  return [ParameterGraph.combine('add', [falses, signed]), false];
}

function maskedInput(layer: Layer, { states, ofValue }: Stage, fixed: FixedTensors): LayerBody {
  const [[table, inLogs], units] = [tableOf(layer, fixed), states * layer.units];
  const allowed = (i: number): number => Number(ofValue![i % 2] === Math.floor(i / (2 * layer.units)));
  const mask = fixed.get(`${inLogs ? 'logMask' : 'mask'}(${ofValue}; ${layer.units})`, [units, 2], () =>
    range(2 * units).map((i) => (inLogs ? Math.log(allowed(i)) : allowed(i))),
  );
  const masked = ParameterGraph.combine(inLogs ? 'add' : 'multiply', [repeated(table, states), mask]);
  const shared = { units, variable: layer.variable, categories: 2 };
  return inLogs
    ? { ...shared, type: 'categorical', parameters: { logits: masked } }
    : { ...shared, type: 'embedding', parameters: { weight: masked } };
}

/** A sum leaves the state as it is, so its weights are one block for each. */
function weightsByState(circuit: Circuit, layer: Layer, states: number): ParameterGraph {
  const [{ graph, exclusive, ...old }, width] = [termsOf(circuit, layer), circuit.layers[layer.inputs[0]].units];
  checkLimit('A constrained sum', states * old.columns.length, 'terms', 'Use fewer units or clauses.');
  const starts = [
    0,
    ...range(states).flatMap((s) => Array.from(old.starts.subarray(1), (end) => s * old.columns.length + end)),
  ];
  const columns = range(states).flatMap((s) =>
    Array.from(old.columns, (column) => (Math.floor(column / width) * states + s) * width + (column % width)),
  );
  return sparseMatrix(repeated(graph, states), { starts, columns }, layer.inputs.length * states * width, exclusive);
}

/** A layer of the result, which has `units` for each of its `states`. */
interface Factor {
  position: number;
  units: number;
  states: number;
}

/** Without a split, at most one of the two has constrained variables. */
function multiply(list: LayerList, fixed: FixedTensors, type: string, a: Factor, b: Factor, split?: Split): Factor {
  const [units, states] = [
    type === 'hadamard' ? a.units : a.units * b.units,
    split?.whole.states ?? a.states * b.states,
  ];
  const branches = split?.branches ?? range(states).map((s): Branch => [s % a.states, s % b.states, s]);
  checkLimit('A constrained product', branches.length * units, 'terms', 'Use fewer units or clauses.');
  const factors = [a, b].map((factor, side) => {
    const unitOf = (k: number): number =>
      type === 'kronecker' && side === 0 ? Math.floor(k / b.units) : k % factor.units;
    const picks = branches.flatMap((branch) => range(units).map((k) => [branch[side] * factor.units + unitOf(k)]));
    return route(list, fixed, [factor.position], picks);
  });
  const terms = range(states * units).map((): number[] => []);
  branches.forEach(([, , state], n) => range(units).forEach((k) => terms[state * units + k].push(n * units + k)));
  return { position: route(list, fixed, [list.product('hadamard', factors)], terms), units, states };
}
