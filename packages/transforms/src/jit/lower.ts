// Turns scheduled tasks into a plan.
import { tf } from '@tensorweave/backend';
import {
  broadcastStrides,
  isLowerable,
  LAYERS,
  MOVES,
  PlanBuilder,
  type StockOperation,
  SUMS,
  walk,
} from '@tensorweave/backend/internal';
import type { LinkedPlan, Lowering, Ref } from '@tensorweave/backend/internal';
import { type Access, IDENTITY } from '@tensorweave/kernels/internal';
import { materialize, producers } from '../trace/graph.js';
import type { Graph, Node, Value } from '../trace/graph.js';
import { bodyOf } from './loop-body.js';
import { type Group, isPositions, type Task } from './schedule.js';

/** A task, and what became of it. */
export interface Lowered {
  task: Task;
  as: 'loop' | 'kernel' | 'backend' | 'view';
}

/** The `tensorflow` backend has better products than a copy of the operands would leave of ours. */
export const lowersLayers = (): boolean => tf.getBackend() !== 'tensorflow';

/** Our own operations take their inputs by position, in the order of the kernel that they are named after. */
export const inputNamesOf = ({ operation, stock, inputs }: Node): readonly string[] =>
  (operation as StockOperation).inputNames ??
  (stock ? inputs.map((_, i) => `${i}`) : operation.name === 'BatchMatMul' ? ['a', 'b'] : ['x']);

/** Adds the steps of a node, unless it is one for the backend. */
export function lowerNode(plan: PlanBuilder, node: Node, inputs: readonly Ref[]): ReturnType<Lowering> {
  const { name } = node.operation;
  if (![...node.inputs, ...node.outputs].every(isLowerable)) return undefined;
  const lowering = SUMS[name] ?? MOVES[name] ?? (lowersLayers() ? LAYERS[name] : undefined);
  return lowering?.(
    plan,
    Object.fromEntries(inputNamesOf(node).map((key, i) => [key, inputs[i]])),
    node.attrs as never,
  );
}

const isReshape = ({ operation: { name }, inputs: [x] }: Node): boolean =>
  (name === 'Reshape' || name === 'ExpandDims') && x.dtype !== 'string' && x.dtype !== 'complex64';

/** @param successors For an output that is a variable's next value: the input that is that variable. */
export function lower(
  graph: Graph,
  tasks: readonly Task[],
  successors?: ReadonlyMap<number, number>,
): LinkedPlan & { lowered: Lowered[] } {
  const [plan, madeBy] = [new PlanBuilder(graph.inputs), producers(graph)];
  const refs = new Map<Value, Ref>(graph.inputs.map((value, i) => [value, plan.inputs[i]]));

  function refOf(value: Value): Ref {
    if (refs.has(value)) return refs.get(value)!;
    const { shape, dtype, constant } = value;
    const made =
      dtype === 'string' || dtype === 'complex64'
        ? plan.backend('Constant', constant, () => [materialize(value)], [], [value])[0]
        : plan.filled(shape, constant as number, dtype);
    return refs.set(value, made).get(value)!;
  }

  function addLoop(group: Group): void {
    const { ports, body } = bodyOf(group);
    const inputs = ports.map(({ base, strides, offset }): Access =>
      isPositions(madeBy.get(base))
        ? { buffer: -1, element: 'position', strides, offset }
        : walk(refOf(base), group.shape, strides, offset),
    );
    const outputs = group.outputs.map((value): Access => {
      const { reduce } = group.members.find(({ node }) => node.outputs[0] === value)!;
      const out = reduce ? plan.filled(value.shape, IDENTITY[reduce.by]) : plan.make(value.shape, value.dtype);
      refs.set(value, out);
      return {
        ...walk(out, group.shape, broadcastStrides(reduce?.to ?? group.shape, group.shape)),
        reduce: reduce?.by,
      };
    });
    plan.loop(group.shape, inputs, outputs, body);
  }

  function addNode(node: Node): Lowered['as'] {
    const { operation, attrs } = node;
    const inputs = node.inputs.map(refOf);
    const own = isReshape(node) ? inputs[0] : lowerNode(plan, node, inputs);
    const outputs = own
      ? [own].flat()
      : plan.backend(operation.name, attrs, (tensors) => operation.apply(tensors, attrs), inputs, node.outputs);
    node.outputs.forEach((value, i) => refs.set(value, { ...outputs[i], shape: value.shape }));
    return isReshape(node) ? 'view' : own ? 'kernel' : 'backend';
  }

  const lowered = tasks.map((task): Lowered => ({
    task,
    as: 'members' in task ? (addLoop(task), 'loop') : addNode(task),
  }));
  return { ...plan.finish(graph.outputs.map(refOf), successors), lowered };
}
