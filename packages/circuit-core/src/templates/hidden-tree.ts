import { LayerList } from '../build/layer-list.js';
import { CircuitError } from '../errors.js';
import { walkTree, type Parents } from '../regions/chow-liu.js';
import { checkInteger, checkList } from '../symbolic/checks.js';
import type { Circuit } from '../symbolic/circuit.js';
import { checkInputCount, inputLayer, type Inputs } from './inputs.js';
import { ParameterMaker, type TemplateOptions } from './parameterization.js';

/** A tree in which each variable has a hidden state that depends on its parent's. */
export interface HiddenTree {
  /** As `chowLiuTree` gives them. */
  parents: Parents;
  input: Inputs;
  /** The number of hidden states of each variable. */
  units: number;
  /** If false, a variable without children depends on its parent's state directly, which saves a sum. Default true. */
  hiddenLeaves?: boolean;
}

function addTree(list: LayerList, make: ParameterMaker, tree: HiddenTree, prefix: string): number {
  const { parents, input, units, hiddenLeaves = true } = tree;
  const { children, bottomUp } = walkTree(parents);
  checkInteger('units', units, 1);
  checkInputCount(input, bottomUp.length);
  const messages = new Int32Array(bottomUp.length);
  for (const variable of bottomUp) {
    const emission = list.add(inputLayer(make, input, variable, units, `${prefix}x${variable}`));
    if (!hiddenLeaves && children[variable].length === 0 && parents[variable] >= 0) {
      messages[variable] = emission;
      continue;
    }
    const subtree = list.product('hadamard', [emission, ...children[variable].map((child) => messages[child])]);
    const transition = make.weights(`${prefix}z${variable}.weight`, [parents[variable] < 0 ? 1 : units, units]);
    messages[variable] = list.sum([subtree], transition);
  }
  return messages[bottomUp[bottomUp.length - 1]];
}

/**
 * A hidden Chow-Liu tree (Liu and Van den Broeck, 2021): p(x) = Σ_z Π_v p(z_v | z_parent(v)) · p(x_v | z_v).
 * For variable 3 the tensors are `z3.weight`, with a row per state of the parent, and `x3.probs`, `x3.mean` and so on.
 *
 * @example
 * ```ts
 * import { hiddenTreeCircuit } from '@tensorweave/circuits';
 *
 * const circuit = hiddenTreeCircuit({ parents: [-1, 0, 0], units: 4, input: { type: 'gaussian' } });
 * console.log(circuit.tensors.get('z2.weight')?.shape); // => [4, 4]
 * ```
 */
export function hiddenTreeCircuit(options: HiddenTree & TemplateOptions): Circuit {
  const list = new LayerList();
  return list.toCircuit([
    addTree(list, new ParameterMaker(options, ['parents', 'input', 'units', 'hiddenLeaves']), options, ''),
  ]);
}

/**
 * A mixture of hidden trees over the same variables. The ids of tree 2's tensors start with `tree2.`, and the trees'
 * shares, equal at first, are `mixture.weight`.
 */
export function hiddenTreeMixture(trees: readonly HiddenTree[], options: TemplateOptions = {}): Circuit {
  if (checkList('trees', trees).length === 0) throw new CircuitError('A mixture needs at least one tree.');
  const list = new LayerList();
  const make = new ParameterMaker(options, []);
  const roots = trees.map((tree, t) => addTree(list, make, tree, `tree${t}.`));
  const odd = trees.findIndex(({ parents }) => parents.length !== trees[0].parents.length);
  if (odd >= 0) {
    throw new CircuitError(
      `Tree ${odd} has ${trees[odd].parents.length} variables, but tree 0 has ${trees[0].parents.length}.`,
    );
  }
  const shares = roots.map(() => 1 / roots.length);
  return list.toCircuit([list.sum(roots, make.weights('mixture.weight', [1, roots.length], shares))]);
}
