import { tf } from '@tensorweave/backend';
import { variablesByName } from '@tensorweave/backend/internal';
import { checkOptions } from '@tensorweave/tensordict/internal';
import { checkRange } from './check-range.js';

export interface AdamWOptions {
  /** 0.001 by default. */
  learningRate?: number;
  /** Each step takes `learningRate · weightDecay` of every weight away. 0.01 by default. */
  weightDecay?: number;
  /** 0.9, 0.999 and 1e-8 by default. */
  beta1?: number;
  beta2?: number;
  epsilon?: number;
}

/** Adam with decoupled weight decay (Loshchilov and Hutter, 2019), for `trainStep`, `minimize` and `model.fit`. */
export class AdamW extends tf.AdamOptimizer {
  static override get className(): string {
    return 'AdamW';
  }

  static {
    // So that a model that was saved with it loads.
    tf.serialization.registerClass(this as never);
  }

  readonly weightDecay: number;

  constructor(options: AdamWOptions = {}) {
    checkOptions('AdamW', options, ['learningRate', 'weightDecay', 'beta1', 'beta2', 'epsilon']);
    const { learningRate = 1e-3, weightDecay = 0.01, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8 } = options;
    checkRange('AdamW: weightDecay', weightDecay);
    super(
      checkRange('AdamW: learningRate', learningRate),
      checkRange('AdamW: beta1', beta1, 1),
      checkRange('AdamW: beta2', beta2, 1),
      checkRange('AdamW: epsilon', epsilon),
    );
    this.weightDecay = weightDecay;
  }

  override applyGradients(gradients: Parameters<tf.AdamOptimizer['applyGradients']>[0]): void {
    const named = Array.isArray(gradients)
      ? gradients
      : Object.entries(gradients).map(([name, tensor]) => ({ name, tensor }));
    for (const { name } of named.filter(({ tensor }) => tensor)) {
      const variable = variablesByName()[name];
      tf.tidy(() => variable.assign(tf.mul(variable, 1 - this.learningRate * this.weightDecay)));
    }
    super.applyGradients(gradients);
  }

  override getConfig(): tf.serialization.ConfigDict {
    return { ...super.getConfig(), weightDecay: this.weightDecay };
  }

  static override fromConfig<T extends tf.serialization.Serializable>(
    type: tf.serialization.SerializableConstructor<T>,
    config: tf.serialization.ConfigDict,
  ): T {
    const { learningRate, weightDecay, beta1, beta2, epsilon } = config;
    return new type({ learningRate, weightDecay, beta1, beta2, epsilon });
  }
}
