import { random, tf, tidy, tree } from '@tensorweave/backend';
import type { RandomKey, Seed } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import { toShape } from '../math/axes.js';
import { log1mexp } from '../math/guarded.js';
import { add, exp, sqrt } from '../math/ops.js';
import { expanding, indexing } from './batch-maps.js';
import type { BatchIndex } from './batch-maps.js';
import { NoFormulaError } from './errors.js';
import { applyKLRule } from './kl-registry.js';
import { Parameterized } from './parameterized.js';
import { toFloat } from './parameters.js';
import type { Numeric } from './parameters.js';
import { broadcastShapes, isShape, leading, sameShape, show, trailing } from './shapes.js';
import type { Shape } from './shapes.js';

export interface SampleOptions {
  /** An integer or a `random.key`. One seed gives the same draws on every backend. */
  seed: Seed;
  /** The axes of independent draws, before the batch and event axes. `n` means `[n]`. */
  sampleShape?: number | Shape;
}

/** What may stand for a value: plain numbers wherever it has a tensor. */
export type Input<Value> = unknown extends Value
  ? unknown
  : Value extends tf.Tensor
    ? Numeric
    : { [Key in keyof Value]: Input<Value[Key]> };

/** A shape wherever the value has a tensor. */
export type EventShape<Value> = unknown extends Value
  ? unknown
  : Value extends tf.Tensor
    ? Shape
    : { [Key in keyof Value]: EventShape<Value[Key]> };

export interface DistributionShapes<Value = tf.Tensor> {
  /** By default the broadcast of the tensor fields, less their event axes. */
  batchShape?: Shape;
  /** By default `[]`. */
  eventShape?: EventShape<Value>;
}

/** A distribution of any kind of value. */
export interface AnyDistribution extends Distribution<unknown> {
  readonly eventShape: unknown;
}

/**
 * A batch of distributions. A draw has the shape `[...sampleShape, ...batchShape, ...eventShape]`, and its
 * log-probability that shape without the event axes. Results are the caller's to dispose; properties are lent.
 *
 * A subclass passes its shapes to `super`, and writes `draw` and `logProb`.
 *
 * @example
 * ```ts
 * import { selectBackend } from '@tensorweave/backend';
 * import { Dirichlet, type Distribution } from '@tensorweave/distributions';
 *
 * await selectBackend();
 * const shares: Distribution = new Dirichlet({ concentration: [[1, 1, 1], [2, 3, 4]] });
 * const [draws, logProbs] = shares.sampleAndLogProb({ seed: 0, sampleShape: 5 });
 * console.log(shares.batchShape, shares.eventShape, draws.shape, logProbs.shape); // => [2] [3] [5, 2, 3] [5, 2]
 * ```
 */
export abstract class Distribution<Value = tf.Tensor> extends Parameterized {
  private readonly statedEventShape: unknown;

  constructor({ batchShape, eventShape }: DistributionShapes<Value> = {}) {
    super(batchShape);
    this.statedEventShape = eventShape ?? [];
    if (batchShape !== undefined && !isShape(batchShape))
      this.refuse(`batchShape must be an array of whole numbers, got ${show(batchShape)}.`);
    if (typeof this.statedEventShape !== 'object')
      this.refuse(`eventShape must be an array of whole numbers, got ${show(eventShape)}.`);
  }

  static {
    // Nothing makes a subclass in JavaScript write `draw`, and it may have written `sample` instead.
    const { sample } = this.prototype;
    Object.defineProperty(this.prototype, 'draw', {
      writable: true,
      value(this: Distribution, seed: RandomKey, shape: Shape) {
        if (this.sample === sample) throw new InputError(`${this.className} has no sampler. Write draw(key, shape).`);
        return this.sample({ seed, sampleShape: leading(shape, this.batchShape.length) });
      },
    });
  }

  /** The shape of one value. */
  get eventShape(): EventShape<Value> {
    return this.statedEventShape as EventShape<Value>;
  }

  /** Whether draws carry the whole gradient to the parameters. A subclass whose draws do overrides this. */
  get isReparameterized(): boolean {
    return false;
  }

  /** Makes the draws of `sample`, inside `tidy`. `shape` is the sample shape followed by the batch shape. */
  protected abstract draw(key: RandomKey, shape: Shape): Value;

  /** The log-density or log-mass, which is `-Infinity` off the support. */
  abstract logProb(value: Input<Value>): tf.Tensor;

  sample(options: SampleOptions): Value {
    const [key, shape] = this.readSampleOptions(options);
    return tidy(() => this.draw(key, shape));
  }

  /** The draws of `sample`, and their log-probabilities. */
  sampleAndLogProb(options: SampleOptions): [Value, tf.Tensor] {
    const [key, shape] = this.readSampleOptions(options);
    return tidy(() => this.drawAndScore(key, shape));
  }

  prob(value: Input<Value>): tf.Tensor {
    return tf.tidy(() => exp(this.logProb(value)));
  }

  /** log P(X ≤ value). */
  logCdf(_value: Input<Value>): tf.Tensor {
    throw this.noFormula('a cdf');
  }

  /** P(X ≤ value). */
  cdf(value: Input<Value>): tf.Tensor {
    return tf.tidy(() => exp(this.logCdf(value)));
  }

  /** log(1 − cdf). */
  logSurvivalFunction(value: Input<Value>): tf.Tensor {
    return tf.tidy(() => log1mexp(this.logCdf(value)));
  }

  /** 1 − cdf. */
  survivalFunction(value: Input<Value>): tf.Tensor {
    return tf.tidy(() => exp(this.logSurvivalFunction(value)));
  }

  /** −E[log p(X)], in nats. */
  entropy(): tf.Tensor {
    throw this.noFormula('the entropy');
  }

  mean(): Value {
    throw this.noFormula('the mean');
  }

  median(): Value {
    throw this.noFormula('the median');
  }

  mode(): Value {
    throw this.noFormula('the mode', 'estimateMode gives an approximation.');
  }

  variance(): Value {
    throw this.noFormula('the variance');
  }

  stddev(): Value {
    return tidy(() => tree.map(this.variance(), (variance) => sqrt(variance)));
  }

  /** Of shape `[...batchShape, n, n]`, for vectors of length n. */
  covariance(): tf.Tensor {
    throw this.noFormula('the covariance');
  }

  /** KL(this ‖ other), by the formula that `registerKL` holds for the two classes. */
  klDivergence(other: AnyDistribution): tf.Tensor {
    const label = `${this.className}.klDivergence`;
    if (!(other instanceof Distribution)) throw new InputError(`${label}: other must be a Distribution.`);
    const shape = this.broadcastWith(`${label}: the batch shape of other`, other.batchShape);
    return tf.tidy(() => toShape(applyKLRule(this, other), shape));
  }

  /** −E[log other(X)], with X drawn from this distribution. */
  crossEntropy(other: AnyDistribution): tf.Tensor {
    return tf.tidy(() => add(this.klDivergence(other), this.entropy()));
  }

  /** Some members of the batch, chosen by numbers and Python slices: `at(0, '1:3')`. */
  at(...index: BatchIndex[]): this {
    const map = indexing(`${this.className}.at`, this.batchShape, index);
    return tidy(() => this.mapBatch(map));
  }

  /** A copy in which every parameter has the whole of `batchShape`. */
  expand(batchShape: Shape = this.batchShape): this {
    const label = `${this.className}.expand`;
    if (!sameShape(this.broadcastWith(`${label}: batchShape`, batchShape), batchShape)) {
      throw new InputError(`${label}: cannot shrink the batch shape ${show(this.batchShape)} to ${show(batchShape)}.`);
    }
    return tidy(() => {
      const expanded = this.mapBatch(expanding(batchShape));
      if (!sameShape(expanded.batchShape, batchShape))
        throw new InputError(`${label}: it has no tensors to broadcast.`);
      return expanded;
    });
  }

  /** Serves `sampleAndLogProb`, inside `tidy`. Override it where drawing gives the log-probability more cheaply. */
  protected drawAndScore(key: RandomKey, shape: Shape): [Value, tf.Tensor] {
    const value = this.draw(key, shape);
    return [value, this.logProb(value as Input<Value>)];
  }

  /** Runs `formula` inside `tidy` on a checked float32 value, and gives its result the whole batch shape. */
  protected evaluate(value: unknown, formula: (x: tf.Tensor) => tf.Tensor): tf.Tensor {
    return tf.tidy(() => {
      const x = toFloat(`${this.className}: the value`, value);
      const event = this.eventShape as Shape;
      const label = `${this.className}: the value of shape ${show(x.shape)}`;
      if (!sameShape(trailing(x.shape, event.length), event)) {
        throw new InputError(`${label} does not end with the event shape ${show(event)}.`);
      }
      const shape = this.broadcastWith(`${label}, with batch axes`, leading(x.shape, event.length));
      return toShape(formula(x), shape);
    });
  }

  /** Runs `formula` inside `tidy`, and gives a new tensor of shape `[...batchShape, ...memberShape]`. */
  protected statistic(formula: () => tf.Tensor | number, memberShape: Shape = []): tf.Tensor {
    return tf.tidy(() => toShape(formula(), [...this.batchShape, ...memberShape]));
  }

  protected override fieldRank(): number {
    return isShape(this.eventShape) ? this.eventShape.length : 0;
  }

  protected noFormula(what: string, remedy = 'Estimate it from samples.'): NoFormulaError {
    return new NoFormulaError(`${this.className} has no formula for ${what}. ${remedy}`);
  }

  private broadcastWith(label: string, shape: Shape): Shape {
    const result = broadcastShapes(this.batchShape, shape);
    if (result) return result;
    throw new InputError(`${label} ${show(shape)} does not broadcast with the batch shape ${show(this.batchShape)}.`);
  }

  private readSampleOptions(options: SampleOptions | undefined): [RandomKey, Shape] {
    const { seed, sampleShape = [] } = options ?? {};
    const shape = typeof sampleShape === 'number' ? [sampleShape] : sampleShape;
    if (seed === undefined)
      throw new InputError(`${this.className}.sample: pass { seed }, an integer or a random.key.`);
    const misnamed = Object.keys(options!).find(
      (name) => name !== 'sampleShape' && /shape|sample|^(n|size)$/i.test(name),
    );
    if (misnamed && options!.sampleShape === undefined)
      throw new InputError(`${this.className}.sample: pass sampleShape, not ${misnamed}.`);
    if (!isShape(shape)) {
      throw new InputError(`${this.className}.sample: sampleShape must hold whole numbers, got ${show(sampleShape)}.`);
    }
    return [random.key(seed), [...shape, ...this.batchShape]];
  }
}
