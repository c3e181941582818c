import { ops, tf } from '@tensorweave/backend';
import type { Numeric } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import { dependents, passedThrough, producers, prune } from '../trace/graph.js';
import type { Graph, Node, Value } from '../trace/graph.js';
import { replay, runNode } from '../trace/replay.js';
import type { NodeRunner } from '../trace/replay.js';
import { trace } from '../trace/trace.js';
import type { InverseStep } from './rules.js';

export type TensorFunction = (x: tf.Tensor) => tf.Tensor;

/** tfjs's second derivatives through these are wrong or missing. */
const REPAIRED: Record<string, (x: Numeric) => tf.Tensor> = {
  Exp: ops.exp,
  Tanh: ops.tanh,
  Sigmoid: ops.sigmoid,
  Elu: ops.elu,
};

export const runRepaired: NodeRunner = (node, inputs) =>
  node.stock && node.operation.name in REPAIRED ? [REPAIRED[node.operation.name](inputs[0])] : runNode(node, inputs);

/** A node with the one input through which the function's argument reaches it. */
export interface Link {
  node: Node;
  argument: number;
}

/** A function of one tensor, traced. */
export class TracedFunction {
  readonly graph: Graph;
  /** The argument, and the values computed from it. */
  readonly varying: ReadonlySet<Value>;
  private readonly captured: tf.Tensor[];

  constructor(transform: string, fn: TensorFunction, example: tf.Tensor) {
    const checked = ([x]: tf.Tensor[]): tf.Tensor[] => {
      const y = fn(x);
      if (!(y instanceof tf.Tensor)) throw new InputTypeError(`${transform} takes a function that returns one tensor.`);
      return [y];
    };
    ({ graph: this.graph, captured: this.captured } = trace(checked, [example], { transform }));
    this.varying = dependents(this.graph, [this.graph.inputs[0]]);
  }

  /** Computes some of the graph's values for the argument `x`. */
  evaluate(values: readonly Value[], x: tf.Tensor): tf.Tensor[] {
    return replay(prune(this.graph, values), [x, ...this.captured], runRepaired);
  }

  /** The operations from the result back to the argument, or the reason why they form no chain. */
  links(): Link[] | string {
    const madeBy = producers(this.graph);
    const links: Link[] = [];
    for (let [value] = this.graph.outputs; value !== this.graph.inputs[0];) {
      if (!this.varying.has(value)) return 'its result does not depend on its argument';
      const node = madeBy.get(value)!;
      const same = passedThrough(node);
      const used = [...node.inputs.keys()].filter((i) => this.varying.has(node.inputs[i]));
      if (!same && used.length > 1) return `its argument reaches ${node.operation.name} twice`;
      if (!same) links.push({ node, argument: used[0] });
      value = same ?? node.inputs[used[0]];
    }
    return links;
  }

  /** What the rule of each link is told. `x` only stands in for the argument, which these values do not need. */
  steps(links: readonly Link[], x: tf.Tensor): InverseStep[] {
    const others = this.evaluate(
      links.flatMap(({ node, argument }) => node.inputs.toSpliced(argument, 1)),
      x,
    );
    return links.map(({ node, argument }) => {
      const inputs: tf.Tensor[] = [];
      node.inputs.forEach((_, i) => i !== argument && (inputs[i] = others.shift()!));
      return { inputs, argument, attrs: (node.attrs ?? {}) as InverseStep['attrs'] };
    });
  }
}
