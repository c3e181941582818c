import type { Seed } from '@tensorweave/host';
import { checkImageShape, poonDomingos, quadGraph, quadTree, type ImageShape } from '../regions/image-regions.js';
import type { RegionGraph } from '../regions/region-graph.js';
import { randomBinaryTree } from '../regions/variable-regions.js';
import { checkChoice, checkObject, sizeOf } from '../symbolic/checks.js';
import type { Circuit } from '../symbolic/circuit.js';
import type { Inputs } from './inputs.js';
import { regionCircuit, type LayerOptions } from './region-circuit.js';

const REGION_GRAPHS = {
  'quad-tree-2': (shape: ImageShape) => quadTree(shape),
  'quad-tree-4': (shape: ImageShape) => quadTree(shape, { arity: 4 }),
  'quad-graph': (shape: ImageShape) => quadGraph(shape),
  'poon-domingos': (shape: ImageShape) => poonDomingos(shape),
  'random-binary-tree': (shape: ImageShape, seed?: Seed) => randomBinaryTree(sizeOf(shape), { seed }),
} satisfies Record<string, (shape: ImageShape, seed?: Seed) => RegionGraph>;

const PIXEL_INPUTS = {
  categorical: { type: 'categorical', categories: 256 },
  binomial: { type: 'binomial', trials: 255 },
  gaussian: { type: 'gaussian' },
} as const;

export interface ImageCircuitOptions extends LayerOptions {
  shape: ImageShape;
  /** Default `quad-tree-2`. */
  regionGraph?: keyof typeof REGION_GRAPHS;
  /** By name, `categorical` (the default) and `binomial` take the values 0 to 255. */
  input?: keyof typeof PIXEL_INPUTS | Inputs;
}

function choose<T>(name: string, choice: string, table: Readonly<Record<string, T>>): T {
  return table[checkChoice(name, choice, Object.keys(table))];
}

/**
 * A circuit over the pixels of an image, numbered row-major. By default it is normalised.
 *
 * @example
 * ```ts
 * import { imageCircuit } from '@tensorweave/circuits';
 *
 * const circuit = imageCircuit({ shape: [1, 4, 4], regionGraph: 'quad-graph', input: 'binomial', units: 8 });
 * console.log(circuit.scope.length, circuit.properties.smooth); // => 16 true
 * ```
 */
export function imageCircuit(options: ImageCircuitOptions): Circuit {
  checkObject('The options of imageCircuit', options);
  const { shape, regionGraph = 'quad-tree-2', input = 'categorical', ...rest } = options;
  const graph = choose('regionGraph', regionGraph, REGION_GRAPHS)(checkImageShape(shape), rest.seed);
  return regionCircuit(graph, {
    ...rest,
    input: typeof input === 'string' ? choose<Inputs>('input', input, PIXEL_INPUTS) : input,
  });
}
