import { FixedTensors } from '../build/fixed.js';
import { LayerList } from '../build/layer-list.js';
import { CircuitError, locate, show } from '../errors.js';
import { checkInputs, checkInteger, checkList, checkObject, checkOptions } from '../symbolic/checks.js';
import type { Circuit } from '../symbolic/circuit.js';
import { checkVariableCount } from '../symbolic/limits.js';
import { ParameterGraph } from '../symbolic/parameter-graph.js';
import { Automaton, type Stage } from './automaton.js';
import { checkClauses, checkLiteral, type Cnf, type Diagram, type DiagramNode, variableOf } from './formula.js';
import { addGateLayers } from './gate-layers.js';
import { FALSE, type Gate, Gates, TRUE } from './gates.js';
import { refuseOverlaps } from './overlaps.js';
import { chooseOrder } from './variable-order.js';

interface LiteralWeights {
  /** For each variable, the weights of false and of true. Variable 3's are learnable as `x3.logWeight`. Default 1, fixed. */
  weights?: readonly (readonly [whenFalse: number, whenTrue: number] | ArrayLike<number>)[];
}

interface CnfOptions extends Cnf {
  /** All the variables, from 0, in the order to decide them in. It can change the diagram's size vastly. */
  order?: readonly number[];
  /** The most branches that compiling may try. Default 500,000. */
  limit?: number;
}

export type LogicCircuitOptions = (CnfOptions | Diagram) & LiteralWeights;

/**
 * The smooth, deterministic circuit that is 0 where the formula is false, and elsewhere the product of the literals'
 * weights. With every variable missing, `forward` so gives the logarithm of the weighted model count.
 *
 * @example
 * ```ts
 * import { compile, logicCircuit } from '@tensorweave/circuits';
 *
 * using either = await compile(logicCircuit({ variables: 2, clauses: [[1, 2]] }));
 * console.log(Math.round(Math.exp(either.forward([[null, null]]).dataSync()[0]))); // => 3
 * ```
 */
export function logicCircuit(options: LogicCircuitOptions): Circuit {
  const isCompiled = 'nodes' in checkObject('The options of logicCircuit', options);
  checkOptions('logicCircuit', options, [
    'variables',
    'weights',
    ...(isCompiled ? ['nodes'] : ['clauses', 'order', 'limit']),
  ]);
  const variables = checkVariableCount(checkInteger('variables', options.variables, 1));
  const weights = options.weights === undefined ? undefined : checkWeights(options.weights, variables);
  const [gates, list, fixed] = [new Gates(variables), new LayerList(), new FixedTensors()];
  const root = isCompiled ? gateOfDiagram(gates, options as Diagram) : gateOfCnf(gates, options as CnfOptions);

  const literals = (variable: number): number => {
    const data = weights?.[variable].map(Math.log);
    const pair = data
      ? ParameterGraph.tensor({ id: `x${variable}.logWeight`, shape: [2], data }).apply('exp')
      : fixed.filled(1, [2]);
    const weight = pair.apply('sparse', { shape: [2, 2], indices: [0, 3] });
    return list.add({ type: 'embedding', units: 2, variable, categories: 2, parameters: { weight } });
  };
  const output = addGateLayers(gates.complete(root === FALSE ? TRUE : root), gates.sets, { list, fixed, literals });
  return list.toCircuit([root === FALSE ? list.sum([output], fixed.filled(0, [1, 1])) : output]);
}

function checkWeights(weights: unknown, variables: number): number[][] {
  const { length } = checkList('weights', weights);
  if (length !== variables) throw new CircuitError(`There are ${length} pairs of weights for ${variables} variables.`);
  return Array.from(weights as ArrayLike<number>[], (given, variable) => {
    const pair = Array.from(given ?? []);
    if (pair.length === 2 && pair.every((weight) => Number.isFinite(weight) && weight >= 0)) return pair;
    throw new CircuitError(
      `weights[${variable}] must be two finite numbers of at least 0, for false and for true, but got ${show(given)}.`,
    );
  });
}

function checkOrder(order: unknown, variables: number): number[] {
  const distinct = new Set(checkList('order', order).map((v) => checkInteger('Each of order', v, 0, variables - 1)));
  if (distinct.size === variables && (order as unknown[]).length === variables) return [...distinct];
  throw new CircuitError(`order must have each of the ${variables} variables once, but got ${show(order)}.`);
}

/** An ordered binary decision diagram: the automaton of a chain. */
function gateOfCnf(gates: Gates, { variables, limit, ...options }: CnfOptions): Gate {
  const clauses = checkClauses(options.clauses, variables);
  const used = new Set(clauses.flat().map(variableOf));
  const order = options.order ? checkOrder(options.order, variables).filter((v) => used.has(v)) : chooseOrder(clauses);
  const automaton = new Automaton(clauses, variables, limit);
  const [first, ...leaves] = order.map((variable) => automaton.leaf(variable));
  let before = first;
  const chain = leaves.map((leaf) => {
    const split = automaton.split(before, leaf);
    before = split.whole;
    return split;
  });
  if (!automaton.solve()) return FALSE;
  if (!first) return TRUE;

  const ofLeaf = ({ variable, ofValue }: Stage, state: number): Gate =>
    gates.values(
      variable!,
      [0, 1].filter((value) => ofValue![value] === state),
    );
  let states = Array.from({ length: first.states }, (_, state) => ofLeaf(first, state));
  for (const { right, whole, branches } of chain) {
    const terms = Array.from({ length: whole.states }, (): Gate[] => []);
    for (const [a, b, state] of branches) terms[state].push(gates.and([states[a], ofLeaf(right, b)]));
    states = terms.map((inputs) => gates.or(inputs));
  }
  return states[0];
}

function gateOfDiagram(gates: Gates, diagram: Diagram): Gate {
  if (checkList('nodes', diagram.nodes).length === 0) throw new CircuitError('nodes is empty.');
  const made: Gate[] = [];
  const gateOf = (node: DiagramNode): Gate => {
    if (typeof node !== 'object' || node === null) return gates.literal(checkLiteral('it', node, diagram.variables));
    const [kind, inputs] = 'and' in node ? (['and', node.and] as const) : (['or', node.or] as const);
    return gates[kind](checkInputs(checkList('its `and` or `or`', inputs), made.length).map((input) => made[input]));
  };
  try {
    for (const node of diagram.nodes) made.push(gateOf(node));
  } catch (error) {
    throw locate(error, `Node ${made.length}`);
  }
  refuseOverlaps(diagram, (position) => made[position] !== FALSE);
  return made[made.length - 1];
}
