import { ops, tf } from '@tensorweave/backend';
import { padShape } from '@tensorweave/host/internal';
import type { Node } from '../trace/graph.js';

/** A node whose inputs, where `batched` says so, have gained a leading axis of length `size`. */
export class Batch<Attrs = Record<string, never>> {
  readonly attrs: Attrs;

  constructor(
    readonly node: Node,
    readonly inputs: readonly tf.Tensor[],
    readonly batched: readonly boolean[],
    readonly size: number,
  ) {
    this.attrs = node.attrs as Attrs;
  }

  /** The rank that the first input has for one example. */
  get rank(): number {
    return this.node.inputs[0].shape.length;
  }

  /** Input `index` with the leading axis, repeated if it lacked one. */
  full(index: number): tf.Tensor {
    const input = this.inputs[index];
    return this.batched[index] ? input : ops.broadcastTo(input, [this.size, ...input.shape]);
  }

  allFull(): tf.Tensor[] {
    return this.inputs.map((_, index) => this.full(index));
  }

  /** The inputs, with ones after each leading axis, so that they broadcast as they did for one example. */
  aligned(): tf.Tensor[] {
    const rank = Math.max(...this.node.inputs.map(({ shape }) => shape.length));
    return this.inputs.map((input, i) =>
      this.batched[i] && input.rank <= rank
        ? tf.reshape(input, [this.size, ...padShape(input.shape.slice(1), rank)])
        : input,
    );
  }

  /** Runs the node's own operation, so that its values and gradients stay what they were. */
  apply(inputs: readonly tf.Tensor[], changes?: object): tf.Tensor[] {
    return this.node.operation.apply(inputs, changes ? { ...this.attrs, ...changes } : this.attrs);
  }

  /** `x`, which holds the right values in the right order, in the shape of an output. */
  asOutput(x: tf.Tensor, index = 0): tf.Tensor {
    return tf.reshape(x, [this.size, ...this.node.outputs[index].shape]);
  }
}

/** Gives the node's outputs, each with the leading axis. */
export type BatchingRule<Attrs = never> = (batch: Batch<Attrs>) => tf.Tensor | tf.Tensor[];
