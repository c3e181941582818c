// tfjs's Adamax throws when its state is saved or loaded.
import { tf } from '../tf.js';
import type { Slot } from './optimizers.js';

interface NamedTensor {
  name: string;
  tensor: tf.Tensor;
}

interface Adamax {
  accumulatedFirstMoment: Slot[];
  accumulatedWeightedInfNorm: Slot[];
  accBeta1: tf.Variable;
  iteration: tf.Variable;
  beta1: number;
  iterations: number;
  saveIterations(): Promise<NamedTensor>;
  extractIterations(weights: NamedTensor[]): Promise<NamedTensor[]>;
}

/** In Keras's order, as for Adam: the count of steps, every first moment, and every norm. */
const ADAMAX_WEIGHTS = {
  async getWeights(this: Adamax): Promise<NamedTensor[]> {
    const slots = [...this.accumulatedFirstMoment, ...this.accumulatedWeightedInfNorm];
    return [await this.saveIterations(), ...slots.map((slot) => ({ name: slot.originalName, tensor: slot.variable }))];
  },
  async setWeights(this: Adamax, weights: NamedTensor[]): Promise<void> {
    const moments = await this.extractIterations(weights);
    const slots = moments.map(({ name, tensor }) => ({ originalName: name, variable: tf.variable(tensor, false) }));
    for (const { variable } of [...this.accumulatedFirstMoment, ...this.accumulatedWeightedInfNorm]) variable.dispose();
    this.accumulatedFirstMoment = slots.splice(0, slots.length / 2);
    this.accumulatedWeightedInfNorm = slots;
    tf.tidy(() => {
      this.iteration.assign(tf.scalar(this.iterations));
      this.accBeta1.assign(tf.scalar(this.beta1 ** (this.iterations + 1)));
    });
  },
};

export function repairAdamax(): void {
  Object.assign(tf.AdamaxOptimizer.prototype, ADAMAX_WEIGHTS);
}
