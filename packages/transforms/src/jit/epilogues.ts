// Moves a bias, a ReLU and the gate of a ReLU's gradient into the product before them.
import { isBiasOf, PlanBuilder, PRODUCTS, type StockOperation } from '@tensorweave/backend/internal';
import { sameShape } from '@tensorweave/host/internal';
import { producers, prune } from '../trace/graph.js';
import type { Graph, Node, Value } from '../trace/graph.js';
import { inputNamesOf, lowerNode } from './lower.js';

const is = (node: Node | undefined, name: string): node is Node => node?.operation.name === name;
const isStep = (node?: Node): node is Node =>
  is(node, 'Step') && node.stock && (node.attrs as { alpha: number }).alpha === 0;

/** A ReLU's gradient asks where its input was positive. Its output tells the same, so the input need not be stored. */
function stepOnOutputs(graph: Graph): Graph {
  const rectified = new Map<Value, Value>();
  const nodes = graph.nodes.map((node) => {
    if (is(node, 'Relu') && node.stock) rectified.set(node.inputs[0], node.outputs[0]);
    return isStep(node) && rectified.has(node.inputs[0]) ? { ...node, inputs: [rectified.get(node.inputs[0])!] } : node;
  });
  return { ...graph, nodes };
}

/** Whether a plan takes the product. The backend could not run it with an epilogue. */
function isProduct(node: Node): boolean {
  if (!(node.operation.name in PRODUCTS)) return false;
  const trial = new PlanBuilder(node.inputs);
  return lowerNode(trial, node, trial.inputs) !== undefined;
}

export function withEpilogues(simple: Graph): Graph {
  const graph = stepOnOutputs(simple);
  const madeBy = producers(graph);
  const readers = new Map<Value, (Node | undefined)[]>(graph.outputs.map((value) => [value, [undefined]]));
  for (const node of graph.nodes) {
    for (const input of node.inputs) (readers.get(input) ?? readers.set(input, []).get(input)!).push(node);
  }

  /** The only reader of `value`, seen through reshapes, and its other input. It must keep the shape and the dtype. */
  function nextAfter(value: Value): { node: Node; other?: Value } | undefined {
    const [node, ...more] = readers.get(value) ?? [];
    if (!node || more.length > 0 || node.outputs[0].dtype !== 'float32') return undefined;
    if (node.operation.name === 'Reshape') return nextAfter(node.outputs[0]);
    return sameShape(node.outputs[0].shape, value.shape)
      ? { node, other: node.inputs.find((input) => input !== value) }
      : undefined;
  }

  const replaced = new Map<Node, Node>();
  for (const product of graph.nodes.filter(isProduct)) {
    const [names, inputs] = [[...inputNamesOf(product)], [...product.inputs]];
    let [last, activation] = [product, 'linear'];
    let next = nextAfter(product.outputs[0]);
    const absorb = (name?: string, input?: Value): void => {
      if (name) names.push(name);
      if (input) inputs.push(input);
      last = next!.node;
      next = nextAfter(last.outputs[0]);
    };
    const { other: bias } = next ?? {};
    if (is(next?.node, 'Add') && bias?.dtype === 'float32' && isBiasOf(bias, product.outputs[0].shape))
      absorb('bias', bias);
    if (is(next?.node, 'Relu') && next.node.stock) {
      activation = 'relu';
      absorb();
    }
    const step = next?.other && madeBy.get(next.other);
    const gate = isStep(step) ? step.inputs[0] : undefined;
    if (is(next?.node, 'Multiply') && gate?.dtype === 'float32' && sameShape(gate.shape, next.node.outputs[0].shape))
      absorb('gate', gate);
    if (last === product || replaced.has(last)) continue;
    const operation: StockOperation = { ...product.operation, inputNames: names };
    replaced.set(last, {
      ...product,
      operation,
      inputs,
      attrs: { ...(product.attrs as object), activation },
      outputs: last.outputs,
    });
  }
  return prune({ ...graph, nodes: graph.nodes.map((node) => replaced.get(node) ?? node) });
}
