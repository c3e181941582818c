import { detach, isRecordingGradients, random, tf, tidy, withOwnTape } from '@tensorweave/backend';
import { bakedIn, checkRate, setIterations, learningRateOf, setLearningRate } from '@tensorweave/backend/internal';
import type { Seed } from '@tensorweave/backend';
import { InputError, InputRangeError, InputTypeError } from '@tensorweave/host/internal';
import { isTensorCollection } from '@tensorweave/tensordict';
import type { TensorCollection, TensorDict } from '@tensorweave/tensordict';
import { checkInteger, checkOptions } from '@tensorweave/tensordict/internal';
import { jit } from '@tensorweave/transforms';
import { withSeededOperations } from '@tensorweave/transforms/internal';
import { describe } from '../core/describe.js';
import { tabulate, type WeightOwner, weightsOf } from '../params/weights.js';
import { checkRange } from './check-range.js';
import { loadState, type Progress, saveState } from './checkpoint.js';
import { differentiate, type Gradients, variablesOf } from './gradients.js';
import { checkGroups, type ParameterGroup } from './groups.js';
import { isStock } from './stock-optimizers.js';
import type { Schedule } from './schedules.js';
import { type Outcome, type StepSettings, requireFinite, Updater } from './updater.js';

export interface TrainStepOptions {
  /** `AdamW` or any `tf.train` optimizer. It stays the caller's to dispose. */
  optimizer: tf.Optimizer;
  /** What to train: modules, layers, distributions or a list of those. By default every trainable variable used. */
  params?: WeightOwner;
  /** Scale the gradients down so that their joint Euclidean norm is at most this. */
  maxGradNorm?: number;
  /** Trace the step once and replay it as one plan. The loss must then follow the rules of `jit`. */
  jit?: boolean;
  /** Multiplies the learning rate: one of `schedules`, or your own function of the number of updates so far. */
  schedule?: Schedule;
  /** Other rates and weight decays for some variables. */
  groups?: readonly ParameterGroup[];
  /** Update on every so many calls, by the mean of their gradients. */
  accumulate?: number;
  /** Keep an exponential average of the weights, which forgets by this factor, such as 0.99, at each update. */
  average?: number;
  /** Decides what dropout and other unseeded tfjs operations draw. Random by default. */
  seed?: Seed;
  /** Told once of the trainable variables that the loss uses and `params` leaves out. `console.warn` by default. */
  onNotice?: (message: string) => void;
}

const OPTIONS = 'optimizer params maxGradNorm jit schedule groups accumulate average seed onNotice'.split(' ');

/** A loss, or an object with a `loss` and other figures to report. Each counts as its mean. */
export type Losses = tf.Tensor | { loss: tf.Tensor };

/** The figures from before the update. `gradNorm`, before clipping, comes with `maxGradNorm`. */
export type StepReport<Result> = { loss: number; gradNorm?: number } & (Result extends tf.Tensor
  ? unknown
  : { [Name in keyof Result]: number });

export interface TrainStep<Args extends unknown[], Result> {
  (...args: Args): StepReport<Result>;
  /** The optimizer's, before any schedule. Assigning to it costs nothing. */
  learningRate: number;
  /** How often the weights have been moved. */
  readonly updates: number;
  /** The averaged weights, for `withParams` or `toModule`. The tensordict is the caller's. */
  averaged(): TensorDict;
  /** A snapshot of the weights, the optimizer's state and all else that the step remembers. It is the caller's. */
  stateDict(): TensorDict;
  /** Goes on from a snapshot, bit for bit. If that does not fit, nothing changes. */
  loadStateDict(state: TensorCollection): void;
  /** Prints the plan of the latest call, with what was not fused, and returns that text. */
  explain(options?: { print?: (text: string) => void }): string;
  /** Frees the variables of `accumulate` and `average`. Without those options it is not needed. */
  dispose(): void;
  [Symbol.dispose](): void;
}

function check(loss: unknown, options: TrainStepOptions): void {
  const { optimizer, maxGradNorm, schedule, groups = [], accumulate = 1, average = 0, onNotice } = options ?? {};
  if (typeof loss !== 'function')
    throw new InputTypeError(`trainStep takes a loss function, but got ${describe(loss)}.`);
  if (typeof optimizer?.applyGradients !== 'function') {
    throw new InputTypeError(`trainStep needs an optimizer, such as tf.train.adam(), but got ${describe(optimizer)}.`);
  }
  checkOptions('trainStep', options, OPTIONS);
  if (maxGradNorm !== undefined && !(maxGradNorm > 0)) {
    throw new InputRangeError(`trainStep: maxGradNorm must be above 0, but got ${maxGradNorm}.`);
  }
  for (const [name, value] of Object.entries({ schedule, onNotice })) {
    if (value === undefined || typeof value === 'function') continue;
    throw new InputTypeError(`trainStep: ${name} must be a function, but got ${describe(value)}.`);
  }
  checkGroups(groups);
  if ((schedule || groups.some((group) => group.weightDecay)) && Number.isNaN(learningRateOf(optimizer))) {
    throw new InputTypeError('trainStep: a schedule or a weightDecay needs an optimizer with a learningRate.');
  }
  checkInteger('trainStep: accumulate', accumulate, 1);
  checkRange('trainStep: average', average, 1);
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

function noticeOfOmitted(onNotice: (message: string) => void): (omitted: tf.Variable[]) => void {
  const told = new WeakSet<tf.Variable>();
  return (omitted) => {
    const fresh = omitted.filter((variable) => !told.has(variable) && told.add(variable));
    if (fresh.length === 0) return;
    const names = fresh
      .slice(0, 4)
      .map(({ name }) => `"${name}"`)
      .join(', ');
    onNotice(
      `trainStep: the loss uses ${names}${fresh.length > 4 ? ` and ${fresh.length - 4} more` : ''}, which params leaves out ` +
        'and so will not be trained. Add to params what should be, or pass onNotice: () => {} if that is meant.',
    );
  };
}

/**
 * Makes a function that takes one optimizer step on `loss(...args)`, and reports plain numbers. It leaves no tensor
 * behind, and the loss sees copies of tensordict arguments, so that modules may write into them. The layers'
 * regularizers are added to the loss. If it or a gradient is not finite, the step throws and changes no weight.
 *
 * @example
 * ```ts
 * import { selectBackend, tf } from '@tensorweave/backend';
 * import { trainStep } from '@tensorweave/nn';
 *
 * await selectBackend();
 * const guess = tf.variable(tf.scalar(0));
 * const miss = (goal: tf.Tensor) => tf.squaredDifference(guess, goal);
 * using step = trainStep(miss, { optimizer: tf.train.sgd(0.25), params: guess, jit: true });
 * console.log(step(tf.scalar(4)), guess.arraySync()); // => { loss: 16 } 2
 * ```
 */
export function trainStep<Args extends unknown[], Result extends Losses>(
  loss: (...args: Args) => Result,
  options: TrainStepOptions,
): TrainStep<Args, Result> {
  check(loss, options);
  const {
    optimizer,
    params,
    maxGradNorm,
    jit: fused = false,
    schedule,
    groups = [],
    accumulate = 1,
    average,
  } = options;
  const [high, low] = random.key(options.seed ?? Math.floor(Math.random() * 2 ** 53));
  const progress: Progress = { calls: 0, updates: 0, seed: [high, low] };
  const updater = new Updater({ optimizer, maxGradNorm, groups, accumulate });
  const parts = { params, optimizer, updater, progress };
  const onOmitted = noticeOfOmitted(options.onNotice ?? console.warn);
  const isWhole = (): boolean => fused && isStock(optimizer);

  function evaluate(args: Args): Gradients {
    const run = (): Gradients => {
      const copies = args.map((arg) => (isTensorCollection(arg) ? arg.copy() : arg)) as Args;
      return differentiate(() => loss(...copies), params, onOmitted);
    };
    return isRecordingGradients() ? run() : withOwnTape(run);
  }
  const advance = (gradients: Gradients, stepSettings: StepSettings): Outcome =>
    withOwnTape(() => updater.advance(gradients, stepSettings));

  // `trained` makes it trace again when a weight is frozen or added.
  let trained = '';
  const dependsOn = (): unknown[] => [
    trained,
    updater.sums.size,
    updater.averages.size,
    ...(isStock(optimizer) ? bakedIn(optimizer) : []),
  ];
  const whole = jit((args: Args, stepSettings: StepSettings) => advance(evaluate(args), stepSettings), { dependsOn });
  const gradientsOf = fused ? jit(evaluate, { dependsOn }) : evaluate;
  const tracedUpdate = jit(advance, { dependsOn });
  const updateNow = (): typeof advance => (isStock(optimizer) ? tracedUpdate : advance);

  function stepSettingsNow(): StepSettings {
    const rate = learningRateOf(optimizer);
    return {
      updates: (progress.calls + 1) % accumulate === 0,
      rate: tf.scalar(schedule ? checkRate(rate * schedule(progress.updates)) : rate),
      // The weights of all updates so far sum to 1, so that the average does not lean to the first values.
      share: average === undefined ? undefined : tf.scalar((1 - average) / (1 - average ** (progress.updates + 1))),
    };
  }

  function run(args: Args, stepSettings: StepSettings): Outcome {
    const count = optimizer.iterations;
    try {
      const outcome = withSeededOperations(
        () => random.foldIn(progress.seed, progress.calls % 2 ** 32),
        () => (isWhole() ? whole(args, stepSettings) : updateNow()(gradientsOf(args), stepSettings)),
      );
      requireFinite(outcome);
      if (isStock(optimizer)) setIterations(optimizer, count + Number(stepSettings.updates));
      return outcome;
    } catch (error) {
      setIterations(optimizer, count);
      throw error;
    }
  }

  function step(...args: Args): Record<string, number> {
    const report: Record<string, number> = {};
    tidy(() => {
      const [variables, stepSettings] = [variablesOf(params), stepSettingsNow()];
      trained = `${variables.filter(({ trainable }) => trainable).map(({ id }) => id)}`;
      // Batch normalisation writes its moving statistics while the loss runs, so one bad batch would spoil them.
      const statistics = isWhole() ? [] : variables.filter(({ trainable }) => !trainable);
      const { figures } = restoringOnThrow(statistics, () => run(args, stepSettings));
      for (const name in figures) report[name] = figures[name].dataSync()[0];
      progress.calls++;
      progress.updates += Number(stepSettings.updates);
    });
    return report;
  }

  function averaged(): TensorDict {
    if (!params || average === undefined)
      throw new InputError('averaged() needs the options params and average of trainStep.');
    const meanOf = (variable: tf.Variable) => (progress.updates > 0 && updater.averages.get(variable.name)) || variable;
    return tidy(() => tabulate(weightsOf(params), ({ value }) => detach(meanOf(value as tf.Variable))));
  }

  function explain({ print = console.log }: { print?: (text: string) => void } = {}): string {
    const planOf = (part: object, unfused: string): string =>
      'explain' in part ? (part as typeof whole).explain({ print: () => undefined }) : unfused;
    const text = isWhole()
      ? planOf(whole, '')
      : `The loss and its gradients: ${planOf(gradientsOf, 'one operation at a time. Pass jit: true to fuse them.')}\n` +
        `The update: ${planOf(updateNow(), 'one operation at a time, since the state of this optimizer is not known.')}`;
    print(text);
    return text;
  }

  function dispose(): void {
    updater.dispose();
    for (const part of [whole, gradientsOf, tracedUpdate]) (part as Partial<typeof whole>).dispose?.();
  }

  const stateDict = (): TensorDict => saveState(parts);
  const loadStateDict = (state: TensorCollection): void => loadState(parts, state);
  Object.assign(step, { averaged, explain, stateDict, loadStateDict, dispose, [Symbol.dispose]: dispose });
  return Object.defineProperties(step, {
    learningRate: { get: () => learningRateOf(optimizer), set: (rate: number) => setLearningRate(optimizer, rate) },
    updates: { get: () => progress.updates },
  }) as unknown as TrainStep<Args, Result>;
}
