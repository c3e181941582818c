// From gradients to new weights. All of it is made of tensor operations, so that a trace holds the whole update.
import { detach, isTracing, ops, tf } from '@tensorweave/backend';
import { applyInOrder, learningRateOf, movesOf, setLearningRate, variablesByName } from '@tensorweave/backend/internal';
import { InputRangeError } from '@tensorweave/host/internal';
import { assignOnlyIf } from '@tensorweave/transforms/internal';
import { AdamW } from './adam-w.js';
import type { Gradients } from './gradients.js';
import { type ParameterGroup, settingsOf } from './groups.js';
import { isStock } from './stock-optimizers.js';

export interface UpdateSettings {
  optimizer: tf.Optimizer;
  maxGradNorm?: number;
  groups: readonly ParameterGroup[];
  accumulate: number;
}

/** What differs from one call to the next. */
export interface StepSettings {
  /** Whether this call moves the weights, or only adds to the sums of gradients. */
  updates: boolean;
  rate: tf.Tensor;
  /** The share of the new weights in their average, if one is kept. */
  share?: tf.Tensor;
}

export interface Outcome {
  figures: Record<string, tf.Tensor>;
  /** The largest magnitude in each variable's gradient, and the largest of those, the loss and the norm. */
  peaks: tf.NamedTensorMap;
  peak: tf.Tensor;
}

const variableNamed = (name: string): tf.Variable => variablesByName()[name];

function mapValues(tensors: tf.NamedTensorMap, change: (x: tf.Tensor, name: string) => tf.Tensor): tf.NamedTensorMap {
  return Object.fromEntries(Object.entries(tensors).map(([name, tensor]) => [name, change(tensor, name)]));
}

const jointNorm = (gradients: tf.NamedTensorMap): tf.Tensor =>
  ops.sqrt(
    Object.values(gradients)
      .map((gradient) => ops.sum(ops.square(gradient)))
      .reduce((total, part) => ops.add(total, part)),
  );

/** Throws for a loss or a gradient that is not finite. */
export function requireFinite({ figures, peaks, peak }: Outcome): void {
  if (peak.dataSync()[0] < Infinity) return;
  const suspects: [string, tf.Tensor | undefined][] = [
    ['loss is', figures.loss],
    ...Object.entries(peaks).map(([name, x]): [string, tf.Tensor] => [`the gradient of the variable "${name}" has`, x]),
    ['gradNorm is', figures.gradNorm],
  ];
  const [problem, value] = suspects.find(([, x]) => !Number.isFinite(x?.dataSync()[0] ?? 0))!;
  throw new InputRangeError(
    `trainStep: ${problem} ${value!.dataSync()[0]}, so no weight was updated. Check the batch, or lower the learning rate.`,
  );
}

export class Updater {
  /** By the name of a trained variable: the gradients of this round so far, and the average of its values. */
  readonly sums = new Map<string, tf.Variable>();
  readonly averages = new Map<string, tf.Variable>();

  constructor(private readonly settings: UpdateSettings) {}

  /** Changes nothing if the loss or a gradient is not finite. Call it inside a tidy. */
  advance({ figures, gradients: own }: Gradients, { updates, rate, share }: StepSettings): Outcome {
    const { maxGradNorm, accumulate } = this.settings;
    const gradients = accumulate > 1 ? this.withEarlier(own) : own;
    const gradNorm = maxGradNorm && updates ? jointNorm(gradients) : undefined;
    const peaks = mapValues(gradients, (gradient) => (gradient.size ? ops.max(ops.abs(gradient)) : tf.scalar(0)));
    const peak = [...Object.values(peaks), gradNorm ?? figures.loss].reduce(ops.maximum, ops.abs(figures.loss));
    const outcome = { figures: gradNorm ? { ...figures, gradNorm } : figures, peaks, peak };
    if (!isTracing()) requireFinite(outcome);

    if (accumulate > 1) {
      for (const [name, sum] of Object.entries(gradients)) store(this.sums, name, updates ? tf.zerosLike(sum) : sum);
    }
    if (updates) {
      const factor = gradNorm && ops.minimum(1, ops.div(maxGradNorm!, gradNorm));
      this.move(factor ? mapValues(gradients, (gradient) => ops.mul(gradient, factor)) : gradients, rate);
      if (share) this.average(Object.keys(gradients), share);
    }
    if (isTracing()) assignOnlyIf(ops.less(peak, Infinity));
    return outcome;
  }

  dispose(): void {
    for (const variables of [this.sums, this.averages]) {
      variables.forEach((variable) => variable.dispose());
      variables.clear();
    }
  }

  private withEarlier(gradients: tf.NamedTensorMap): tf.NamedTensorMap {
    const earlier = Object.fromEntries([...this.sums].filter(([name]) => variableNamed(name)?.trainable));
    const added = mapValues(gradients, (x, name) => ops.add(earlier[name] ?? 0, ops.div(x, this.settings.accumulate)));
    return { ...earlier, ...added };
  }

  private move(gradients: tf.NamedTensorMap, rate: tf.Tensor): void {
    const { optimizer, groups } = this.settings;
    const variables = Object.keys(gradients).map(variableNamed);
    const before = variables.map((variable) => detach(variable));
    const stock = isStock(optimizer);
    const settings = settingsOf(variables, groups, optimizer instanceof AdamW ? optimizer.weightDecay : 0);
    const moves = stock ? movesOf(optimizer, gradients, rate) : void this.applyAsItIs(gradients, rate.dataSync()[0]);
    variables.forEach((variable, i) => {
      const { rateScale, weightDecay } = settings[i];
      if (!moves && rateScale === 1 && weightDecay === 0) return;
      let move = moves?.[i] ?? ops.sub(variable, before[i]);
      if (weightDecay > 0) move = ops.sub(move, ops.mul(before[i], ops.mul(rate, weightDecay)));
      variable.assign(ops.add(before[i], rateScale === 1 ? move : ops.mul(move, rateScale)));
    });
  }

  private applyAsItIs(gradients: tf.NamedTensorMap, rate: number): void {
    const { optimizer } = this.settings;
    const own = learningRateOf(optimizer);
    const isScheduled = !Object.is(Math.fround(own), rate);
    // The caller decays each variable as its group says, so a subclass of AdamW must not.
    const decay = optimizer instanceof AdamW && { weightDecay: optimizer.weightDecay };
    if (isScheduled) setLearningRate(optimizer, rate);
    Object.assign(optimizer, decay && { weightDecay: 0 });
    try {
      applyInOrder(optimizer, gradients);
    } finally {
      Object.assign(optimizer, decay);
      if (isScheduled) setLearningRate(optimizer, own);
    }
  }

  private average(names: readonly string[], share: tf.Tensor): void {
    for (const name of names) {
      const [value, mean = value] = [variableNamed(name), this.averages.get(name)];
      store(this.averages, name, ops.add(mean, ops.mul(share, ops.sub(value, mean))));
    }
  }
}

/** Makes the variable on first need. Its first value must not come from a step that may yet be undone. */
function store(variables: Map<string, tf.Variable>, name: string, value: tf.Tensor): void {
  if (!variables.has(name)) variables.set(name, tf.variable(tf.zerosLike(value), false));
  variables.get(name)!.assign(value);
}
