import { CircuitError, locate, show } from '../errors.js';
import { checkList } from '../symbolic/checks.js';
import type { Circuit } from '../symbolic/circuit.js';
import { checkLayer, type Layer, type LayerSettings } from '../symbolic/layer.js';
import type { ParameterGraph } from '../symbolic/parameter-graph.js';
import { LayerList } from './layer-list.js';
import { toGraph, type Parameter } from './params.js';

/** A checked layer that holds its inputs themselves. `buildCircuit` numbers them. */
export class LayerNode {
  readonly inputs: readonly LayerNode[];
  readonly layer: Layer;

  /** Use the functions of `layers`. */
  constructor(type: string, description: CustomLayer) {
    try {
      const { inputs = [], parameters = {}, ...settings } = description;
      this.inputs = checkNodes('inputs', inputs);
      const body = { type, ...settings, inputs: inputs.map((_, n) => n), parameters: toGraphs(parameters) };
      this.layer = checkLayer(
        body,
        inputs.map(({ layer }) => layer),
      );
    } catch (error) {
      throw locate(error, `A ${type} layer`);
    }
  }

  get units(): number {
    return this.layer.units;
  }
}

export interface CustomLayer extends LayerSettings {
  units: number;
  inputs?: readonly LayerNode[];
  parameters?: Parameters;
}

type Parameters = Readonly<Record<string, Parameter | undefined>>;

type Either<First extends string, Second extends string> =
  | ({ [Name in First]: Parameter } & { [Name in Second]?: never })
  | ({ [Name in Second]: Parameter } & { [Name in First]?: never });

function checkNodes(name: string, nodes: readonly LayerNode[]): LayerNode[] {
  const odd = checkList(name, nodes).findIndex((node) => !(node instanceof LayerNode));
  if (odd >= 0)
    throw new CircuitError(`${name} must come from the functions of \`layers\`, but got ${show(nodes[odd])}.`);
  return [...nodes];
}

function toGraphs(parameters: Parameters): Record<string, ParameterGraph> {
  const given = Object.entries(parameters).filter(([, parameter]) => parameter !== undefined);
  return Object.fromEntries(given.map(([name, parameter]) => [name, toGraph(parameter!)]));
}

/** A layer whose sizes follow from the [units, width] shape of its first parameter. */
function sized(type: string, given: Parameters, describe: (width: number) => Omit<CustomLayer, 'units'>): LayerNode {
  const parameters = toGraphs(given);
  const [units = 1, width = 1] = Object.values(parameters)[0]?.shape ?? [];
  return new LayerNode(type, { units, ...describe(width), parameters });
}

function product(type: string, inputs: readonly LayerNode[], power: number): LayerNode {
  return new LayerNode(type, { units: (inputs[0]?.units ?? 1) ** power, inputs });
}

/** Builds layers. Sizes follow from the parameters' shapes, in which K is the number of units. */
export const layers = {
  /** `probs` [K, C] with rows that sum to 1, or `logits` [K, C], which are exponentiated but not normalised. */
  categorical(variable: number, parameters: Either<'probs', 'logits'>): LayerNode {
    return sized('categorical', parameters, (categories) => ({ variable, categories }));
  },

  /** `probs` or `logits` [K]. */
  binomial(variable: number, { trials, ...parameters }: { trials: number } & Either<'probs', 'logits'>): LayerNode {
    return sized('binomial', parameters, () => ({ variable, trials }));
  },

  /** Normal densities times exp(`logPartition`). Each parameter is [K]. */
  gaussian(variable: number, parameters: { mean: Parameter; stddev: Parameter; logPartition?: Parameter }): LayerNode {
    return sized('gaussian', parameters, () => ({ variable }));
  },

  /** A table `weight` [K, C] of any sign, or complex. */
  embedding(variable: number, parameters: { weight: Parameter }): LayerNode {
    return sized('embedding', parameters, (categories) => ({ variable, categories }));
  },

  /** `coefficients` [K, degree + 1], lowest power first. */
  polynomial(variable: number, parameters: { coefficients: Parameter }): LayerNode {
    return sized('polynomial', parameters, (width) => ({ variable, degree: width - 1 }));
  },

  /** `value` or `logValue` [K]. */
  constant(parameters: Either<'value', 'logValue'>): LayerNode {
    return sized('constant', parameters, () => ({}));
  },

  /** Unit k is the product of the inputs' units k. */
  hadamard(inputs: readonly LayerNode[]): LayerNode {
    return product('hadamard', inputs, 1);
  },

  /** A unit for each choice of one unit per input, the first input's varying slowest. */
  kronecker(inputs: readonly LayerNode[]): LayerNode {
    return product('kronecker', inputs, inputs.length);
  },

  /** `weight` [K, H·N] times the units of H inputs of N units, laid end to end. */
  sum(inputs: LayerNode | readonly LayerNode[], parameters: { weight: Parameter }): LayerNode {
    return sized('sum', parameters, () => ({ inputs: [inputs].flat() }));
  },

  /** A layer of a type that was added with `registerLayer`. */
  custom(type: string, description: CustomLayer): LayerNode {
    return new LayerNode(type, description);
  },
} as const;

/**
 * The circuit with these outputs. A layer that is used in several places appears once.
 *
 * @example
 * ```ts
 * import { buildCircuit, layers, params } from '@tensorweave/circuits';
 *
 * const bells = layers.gaussian(0, { mean: [-1, 1], stddev: params.softplus([0, 0]) });
 * const mixture = buildCircuit(layers.sum(bells, { weight: params.softmax([[0, 0]]) }));
 * console.log(mixture.numLayers, mixture.numParameters); // => 2 6
 * ```
 */
export function buildCircuit(outputs: LayerNode | readonly LayerNode[]): Circuit {
  const roots = checkNodes('The outputs', [outputs].flat());
  const list = new LayerList();
  const positions = new Map<LayerNode, number>();
  const stack = roots.toReversed();
  while (stack.length > 0) {
    const node = stack[stack.length - 1];
    if (positions.has(node)) {
      stack.pop();
      continue;
    }
    const waiting = node.inputs.filter((input) => !positions.has(input));
    for (const input of waiting.reverse()) stack.push(input);
    if (waiting.length > 0) continue;
    positions.set(node, list.add({ ...node.layer, inputs: node.inputs.map((input) => positions.get(input)!) }));
  }
  return list.toCircuit(roots.map((root) => positions.get(root)!));
}
