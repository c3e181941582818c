// What a training step must know of the insides of tfjs optimizers.
import { tf, tree } from '@tensorweave/backend';
import { jit } from '@tensorweave/transforms';

interface Insides {
  learningRate?: number;
  setLearningRate?(rate: number): void;
  iterations_: number;
}

const insidesOf = (optimizer: tf.Optimizer): Insides => optimizer as unknown as Insides;

export const learningRateOf = (optimizer: tf.Optimizer): number => insidesOf(optimizer).learningRate ?? NaN;

export function setLearningRate(optimizer: tf.Optimizer, rate: number): void {
  const insides = insidesOf(optimizer);
  if (!(rate >= 0 && rate < Infinity)) throw new RangeError(`The learning rate must be 0 or more, but got ${rate}.`);
  if (insides.learningRate === undefined) throw new TypeError('This optimizer has no learningRate to set.');
  if (insides.setLearningRate) insides.setLearningRate(rate);
  else insides.learningRate = rate;
}

/** An optimizer keeps its moments by position, so it must always get the same variables in the same order. */
const orders = new WeakMap<tf.Optimizer, Set<string>>();

function applyInOrder(optimizer: tf.Optimizer, gradients: tf.NamedTensorMap): void {
  const order = orders.get(optimizer) ?? new Set();
  orders.set(optimizer, order);
  for (const name of Object.keys(gradients)) order.add(name);
  optimizer.applyGradients(Array.from(order, (name) => ({ name, tensor: gradients[name] ?? null })));
}

/** These keep all that changes from step to step in variables. Another optimizer may not, and so is never traced. */
const isStock = ({ constructor }: tf.Optimizer): boolean =>
  [
    tf.AdadeltaOptimizer,
    tf.AdagradOptimizer,
    tf.AdamOptimizer,
    tf.AdamaxOptimizer,
    tf.MomentumOptimizer,
    tf.RMSPropOptimizer,
    tf.SGDOptimizer,
  ].some((stock) => stock === constructor);

/** All that a trace of the update would bake in: the settings, and which variables hold the state. */
function bakedIn(optimizer: tf.Optimizer): unknown[] {
  return Object.entries(optimizer).flatMap(([name, field]) =>
    name === 'iterations_' ? [] : typeof field === 'object' ? tree.leaves(field) : [field],
  );
}

/** Gives the function that applies gradients, named by their variables, after multiplying them by `factor`. */
export function updater(
  optimizer: tf.Optimizer,
  fused: boolean,
): (gradients: tf.NamedTensorMap, factor?: tf.Tensor) => void {
  const update = (gradients: tf.NamedTensorMap, factor?: tf.Tensor): void =>
    applyInOrder(optimizer, factor ? tree.map(gradients, (gradient) => tf.mul(gradient, factor)) : gradients);
  if (!fused || !isStock(optimizer)) return update;

  const traced = jit(update);
  let last: unknown[] = [];
  return (gradients, factor) => {
    const [before, now] = [last, (last = bakedIn(optimizer))];
    // A rate that changes at every step would cost a trace each time, so tracing waits until a step repeats.
    if (now.length !== before.length || now.some((item, i) => item !== before[i])) {
      traced.dispose();
      return update(gradients, factor);
    }
    const count = optimizer.iterations;
    traced(gradients, factor);
    insidesOf(optimizer).iterations_ = count + 1;
  };
}
