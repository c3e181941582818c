import { passedThrough, prune } from '../trace/graph.js';
import type { Graph, Node, Value } from '../trace/graph.js';

/** The one number in every element of a node's result, if that is known. */
function fillOf({ operation, stock, attrs }: Node): number | undefined {
  if (!stock) return undefined;
  const fill = { ZerosLike: 0, OnesLike: 1, Fill: (attrs as { value?: unknown }).value }[operation.name];
  return typeof fill === 'number' ? fill : undefined;
}

/** Keeps apart the numbers that JSON would merge. */
const exactly = (_key: string, value: unknown): unknown =>
  typeof value === 'number' && (!Number.isFinite(value) || Object.is(value, -0)) ? `${value} ${1 / value}` : value;

/**
 * A graph with the same values, but without dead code, repeated work, or the nodes that only gradients care about.
 * It must not be differentiated.
 */
export function simplify(graph: Graph): Graph {
  const ids = new Map<object, number>();
  const idOf = (item: object): number => ids.get(item) ?? ids.set(item, ids.size).size - 1;
  const seen = new Map<string, readonly Value[]>();
  const firstOf = (description: unknown, values: readonly Value[]): readonly Value[] => {
    const key = JSON.stringify(description, exactly);
    return seen.get(key) ?? (seen.set(key, values), values);
  };
  const replaced = new Map<Value, Value>();
  const current = (original: Value): Value => {
    const value = replaced.get(original) ?? original;
    return typeof value.constant === 'number' ? firstOf(value, [value])[0] : value;
  };

  const nodes: Node[] = [];
  for (const original of graph.nodes) {
    const node = { ...original, inputs: original.inputs.map(current) };
    const [output] = node.outputs;
    const fill = output.dtype === 'complex64' ? undefined : fillOf(node);
    const same = fill === undefined ? passedThrough(node) : { ...output, constant: fill };
    if (same) {
      replaced.set(output, same);
      continue;
    }
    const operation = node.stock ? node.operation.name : idOf(node.operation);
    const outputs = firstOf([operation, node.inputs.map(idOf), node.attrs], node.outputs);
    if (outputs === node.outputs) nodes.push(node);
    else node.outputs.forEach((value, i) => replaced.set(value, outputs[i]));
  }
  return prune({ inputs: graph.inputs, nodes, outputs: graph.outputs.map(current) });
}
