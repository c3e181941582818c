import { ops, tf, withOwnTape } from '@tensorweave/backend';
import { gradientsOf } from '@tensorweave/backend/internal';
import type { AdamOptions } from '@tensorweave/circuit-core';
import type { AdamState } from '@tensorweave/circuit-core/internal';
import { joinFolds, splitFolds, type Stack } from '../folding/parameter-store.js';

/** Adam on the device, with a state that can be read and restored exactly, by tensor id. */
export class Adam {
  private step = 0;
  private readonly moments = new Map<Stack, [first: tf.Tensor, second: tf.Tensor]>();

  /** A stack's `rateFactor` multiplies the learning rate for it. */
  constructor(private readonly stacks: readonly (Stack & { rateFactor?: number })[]) {}

  /** Takes one step down `loss`, a scalar, and gives its value before the step. */
  descend(loss: () => tf.Tensor, { learningRate, beta1, beta2, epsilon }: Required<AdamOptions>): tf.Tensor {
    return tf.tidy(() => {
      const variables = this.stacks.map(({ variable }) => variable);
      if (variables.length === 0) return loss();
      const { value, grads } = withOwnTape(() => gradientsOf(loss, variables));
      this.step++;
      this.stacks.forEach((stack, index) =>
        tf.tidy(() => {
          const gradient = grads[index] ?? tf.zerosLike(stack.variable);
          const [oldFirst, oldSecond] = this.moments.get(stack) ?? [0, 0];
          const first = ops.add(ops.mul(oldFirst, beta1), ops.mul(gradient, 1 - beta1));
          const second = ops.add(ops.mul(oldSecond, beta2), ops.mul(ops.square(gradient), 1 - beta2));
          const spread = ops.add(ops.sqrt(ops.div(second, 1 - beta2 ** this.step)), epsilon);
          const rate = learningRate * (stack.rateFactor ?? 1);
          const change = ops.mul(ops.div(first, spread), rate / (1 - beta1 ** this.step));
          stack.variable.assign(ops.sub(stack.variable, change));
          this.keep(stack, first, second);
        }),
      );
      return value;
    });
  }

  state(): AdamState {
    const moments: AdamState['moments'] = new Map();
    for (const [{ specs }, pair] of this.moments) {
      const [first, second] = pair.map((moment) => splitFolds(specs, moment.dataSync<'float32'>()));
      first.forEach(([id, values], fold) => moments.set(id, [values, second[fold][1]]));
    }
    return { step: this.step, moments };
  }

  restore({ step, moments }: AdamState): void {
    this.dispose();
    this.step = step;
    for (const stack of step > 0 ? this.stacks : []) {
      const [first, second] = [0, 1].map((which) => joinFolds(stack, (id) => moments.get(id)?.[which]));
      this.keep(stack, first, second);
    }
  }

  dispose(): void {
    tf.dispose([...this.moments.values()]);
    this.moments.clear();
  }

  private keep(stack: Stack, first: tf.Tensor, second: tf.Tensor): void {
    tf.dispose(this.moments.get(stack));
    this.moments.set(stack, [tf.keep(first), tf.keep(second)]);
  }
}
