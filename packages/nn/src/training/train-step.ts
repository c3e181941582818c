import { detach, isRecordingGradients, tf, tidy, withOwnTape } from '@tensorweave/backend';
import { isTensorCollection } from '@tensorweave/tensordict';
import { refuseMisspelt } from '@tensorweave/tensordict/internal';
import { jit } from '@tensorweave/transforms';
import { describe } from '../core/describe.js';
import type { WeightOwner } from '../params/weights.js';
import { differentiate, findNonFinite, type Gradients, jointNorm, variablesOf } from './gradients.js';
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

/** Throws for a loss or a gradient that is not finite. */
function requireFinite(report: Record<string, number>, gradients: tf.NamedTensorMap, isClipped: boolean): void {
  const refuse = (problem: string): never => {
    throw new RangeError(
      `trainStep: ${problem}, so no weight was updated. Check the batch, or lower the learning rate.`,
    );
  };
  if (!Number.isFinite(report.loss)) refuse(`loss is ${report.loss}`);
  if (isClipped && Number.isFinite(report.gradNorm)) return;
  const odd = findNonFinite(gradients);
  if (odd) refuse(`the gradient of the variable "${odd[0]}" has ${odd[1]}`);
  if (isClipped) refuse(`gradNorm is ${report.gradNorm}`);
}

/** Gives `work()`. If it throws, the variables get their values back. Call it inside a tidy. */
function restoringOnThrow<Result>(variables: readonly tf.Variable[], work: () => Result): Result {
  const saved = variables.map((variable) => detach(variable));
  try {
    return work();
  } catch (error) {
    variables.forEach((variable, i) => variable.isDisposed || variable.assign(saved[i]));
    throw error;
  }
}

/**
 * Makes a function that takes one optimizer step on `loss(...args)`, and reports plain numbers. It leaves no tensor
 * behind, and the loss sees copies of tensordict arguments, so that modules may write into them. The layers'
 * regularizers are added to the loss. If it or a gradient is not finite, the step throws and changes no weight.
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
  refuseMisspelt(options, ['optimizer', 'params', 'maxGradNorm', 'jit']);
  if (maxGradNorm !== undefined && !(maxGradNorm > 0)) {
    throw new RangeError(`trainStep: maxGradNorm must be above 0, but got ${maxGradNorm}.`);
  }

  function evaluate(args: Args): Gradients {
    const run = (): Gradients => {
      const copies = args.map((arg) => (isTensorCollection(arg) ? arg.copy() : arg)) as Args;
      return differentiate(() => loss(...copies), params);
    };
    const { figures, gradients } = isRecordingGradients() ? run() : withOwnTape(run);
    return { gradients, figures: maxGradNorm ? { ...figures, gradNorm: jointNorm(gradients) } : figures };
  }
  // The names make it trace again when a weight is frozen or added.
  const traced = jit((args: Args, _trained: string) => evaluate(args));
  const update = updater(optimizer, fused);

  const step = (...args: Args): Record<string, number> =>
    tidy(() => {
      const variables = variablesOf(params);
      const trained = (): string => `${variables.filter(({ trainable }) => trainable).map(({ name }) => name)}`;
      // Batch normalisation writes its moving statistics while the loss runs, so one bad batch would spoil them.
      const statistics = variables.filter(({ trainable }) => !trainable);
      return restoringOnThrow(statistics, () => {
        const { figures, gradients } = fused ? traced(args, trained()) : evaluate(args);
        const report = Object.fromEntries(Object.entries(figures).map(([name, value]) => [name, value.dataSync()[0]]));
        requireFinite(report, gradients, maxGradNorm !== undefined);
        update(gradients, maxGradNorm ? tf.scalar(Math.min(1, maxGradNorm / report.gradNorm)) : undefined);
        return report;
      });
    });
  return Object.defineProperty(step, 'learningRate', {
    get: () => learningRateOf(optimizer),
    set: (rate: number) => setLearningRate(optimizer, rate),
  }) as unknown as TrainStep<Args, Result>;
}
