import { isRecordingGradients, ops, tf, tidy, tree, withOwnTape } from '@tensorweave/backend';
import { isTensorCollection } from '@tensorweave/tensordict';
import { jit } from '@tensorweave/transforms';
import { describe } from '../core/describe.js';
import { withTraining } from '../core/modes.js';
import { trainableVariables, type WeightOwner } from '../params/weights.js';
import { learningRateOf, setLearningRate, updater } from './optimizers.js';

export interface TrainStepOptions {
  /** Any `tf.train` optimizer. It stays the caller's to dispose. */
  optimizer: tf.Optimizer;
  /** What to train: modules, layers, parameters or a list of those. By default every trainable variable the loss uses. */
  params?: WeightOwner;
  /** Scale the gradients down so that their joint Euclidean norm is at most this. */
  maxGradNorm?: number;
  /** Trace the step once and replay it fused. The loss must then follow the rules of `jit`. */
  jit?: boolean;
}

/** A loss, or an object with a `loss` and other figures to report. Each counts as its mean. */
export type Losses = tf.Tensor | { loss: tf.Tensor };

/** The figures from before the update. `gradNorm`, before clipping, comes with `maxGradNorm`. */
export type StepReport<Result> = { loss: number; gradNorm?: number } & (Result extends tf.Tensor
  ? unknown
  : { [Name in keyof Result]: number });

export interface TrainStep<Args extends unknown[], Result> {
  (...args: Args): StepReport<Result>;
  /** The optimizer's. Assign to it for a schedule. */
  learningRate: number;
}

interface Gradients {
  figures: Record<string, tf.Tensor>;
  /** By variable name. */
  gradients: tf.NamedTensorMap;
}

function meanOf(value: tf.Tensor): tf.Tensor {
  const floats = value.dtype === 'float32' ? value : ops.cast(value, 'float32');
  return floats.rank === 0 ? floats : ops.mean(floats);
}

function meansOf(figures: unknown): Gradients['figures'] {
  if (figures instanceof tf.Tensor) return { loss: meanOf(figures) };
  if (!tree.isPlainObject(figures) || !('loss' in figures)) {
    throw new TypeError(`trainStep: the loss must give a tensor or { loss, ... }, but gave ${describe(figures)}.`);
  }
  const means = Object.entries(figures).map(([name, value]) => {
    if (!(value instanceof tf.Tensor)) throw new TypeError(`trainStep: "${name}" is ${describe(value)}, not a tensor.`);
    return [name, meanOf(value)];
  });
  return Object.fromEntries(means);
}

/** Call it inside a tidy. */
function differentiate(loss: () => unknown, candidates: () => tf.Variable[]): Gradients {
  const others: tf.Tensor[] = [];
  let names: string[] = [];
  // Layers make their weights on their first call, so the list is filled once the loss has run. tfjs refuses an empty one.
  const sources = new Array<tf.Variable>(1);
  const forward = (): tf.Tensor => {
    const { loss: mean, ...rest } = meansOf(withTraining(true, loss));
    sources.splice(0, 1, ...candidates());
    names = Object.keys(rest);
    for (const name of names) others.push(tf.keep(ops.stopGradient(rest[name])));
    return mean;
  };
  try {
    const { value, grads } = tf.engine().gradients(forward, sources, undefined, true);
    if (!grads.some(Boolean)) {
      throw new Error(
        'trainStep: the loss depends on no trainable variable of params. Compute it inside the function.',
      );
    }
    const result: Gradients = { figures: { loss: value }, gradients: {} };
    names.forEach((name, i) => (result.figures[name] = ops.stopGradient(others[i])));
    sources.forEach(({ name }, i) => grads[i] && (result.gradients[name] = grads[i]));
    return result;
  } finally {
    for (const other of others) other.dispose();
  }
}

const jointNorm = (gradients: tf.NamedTensorMap): tf.Tensor =>
  tf.sqrt(tf.addN(Object.values(gradients).map((gradient) => tf.sum(tf.square(gradient)))));

/**
 * Makes a function that takes one optimizer step on `loss(...args)`, and reports plain numbers. It leaves no tensor
 * behind, and the loss sees copies of tensordict arguments, so that modules may write into them. If the loss or the
 * gradient norm is not finite, the step throws before the update.
 */
export function trainStep<Args extends unknown[], Result extends Losses>(
  loss: (...args: Args) => Result,
  options: TrainStepOptions,
): TrainStep<Args, Result> {
  const { optimizer, params, maxGradNorm, jit: fused = false } = options ?? {};
  if (typeof loss !== 'function') throw new TypeError(`trainStep takes a loss function, but got ${describe(loss)}.`);
  if (typeof optimizer?.applyGradients !== 'function') {
    throw new TypeError(`trainStep needs an optimizer, such as tf.train.adam(), but got ${describe(optimizer)}.`);
  }
  if (maxGradNorm !== undefined && !(maxGradNorm > 0)) {
    throw new RangeError(`trainStep: maxGradNorm must be above 0, but got ${maxGradNorm}.`);
  }
  const candidates = (): tf.Variable[] =>
    params ? trainableVariables(params) : Object.values(tf.engine().registeredVariables).filter((v) => v.trainable);

  function evaluate(args: Args): Gradients {
    const run = (): Gradients => {
      const copies = args.map((arg) => (isTensorCollection(arg) ? arg.copy() : arg)) as Args;
      return differentiate(() => loss(...copies), candidates);
    };
    const { figures, gradients } = isRecordingGradients() ? run() : withOwnTape(run);
    return { gradients, figures: maxGradNorm ? { ...figures, gradNorm: jointNorm(gradients) } : figures };
  }
  // The names make it trace again when a weight is frozen or added.
  const traced = jit((args: Args, _trained: string) => evaluate(args));
  const update = updater(optimizer, fused);

  const step = (...args: Args): Record<string, number> =>
    tidy(() => {
      const { figures, gradients } = fused ? traced(args, `${candidates().map(({ name }) => name)}`) : evaluate(args);
      const report = Object.fromEntries(Object.entries(figures).map(([name, value]) => [name, value.dataSync()[0]]));
      const broken = ['loss', 'gradNorm'].find((name) => !Number.isFinite(report[name] ?? 0));
      if (broken) {
        throw new RangeError(
          `trainStep: ${broken} is ${report[broken]}, so no weight was updated. Check the batch, or lower the learning rate.`,
        );
      }
      update(gradients, maxGradNorm ? tf.scalar(Math.min(1, maxGradNorm / report.gradNorm)) : undefined);
      return report;
    });
  return Object.defineProperty(step, 'learningRate', {
    get: () => learningRateOf(optimizer),
    set: (rate: number) => setLearningRate(optimizer, rate),
  }) as unknown as TrainStep<Args, Result>;
}
