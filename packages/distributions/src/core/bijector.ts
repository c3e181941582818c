import { detach, isOnHost, isRecordingGradients, isTracing, ops, tf, tidy } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import { perEvent } from '../math/axes.js';
import { and, isNotANumber, not, where } from '../math/ops.js';
import { Parameterized } from './parameterized.js';
import { toFloat } from './parameters.js';
import type { Numeric } from './parameters.js';
import { broadcastShapes, isShape, leading, show, trailing } from './shapes.js';
import type { Shape } from './shapes.js';

/** A result, and the log of the absolute determinant of the Jacobian of the map that gave it. */
export type WithLogDet = [value: tf.Tensor, logDet: tf.Tensor];

export interface BijectorOptions {
  /** How many trailing axes of the input make up one event. By default 0. */
  eventNdimsIn?: number;
  /** The same for the output. By default `eventNdimsIn`. */
  eventNdimsOut?: number;
  /** Whether the map is affine, which gives `Transformed` a mean, a mode and an entropy. */
  isConstantJacobian?: boolean;
}

/**
 * An invertible, differentiable map. A log-determinant has the shape of the result without its event axes.
 * Results are the caller's to dispose; properties are lent.
 *
 * A subclass writes `forwardAndLogDet` and `inverseAndLogDet`.
 *
 * @example
 * ```ts
 * import { selectBackend } from '@tensorweave/backend';
 * import { type Bijector, ScalarAffine } from '@tensorweave/distributions';
 *
 * await selectBackend();
 * const doubling: Bijector = new ScalarAffine({ shift: 0, scale: 2 });
 * const [y, logDet] = doubling.forwardAndLogDet(3);
 * console.log(y.arraySync(), logDet.arraySync(), doubling.inverse(y).arraySync()); // => 6 0.693… 3
 * ```
 */
export abstract class Bijector extends Parameterized {
  readonly eventNdimsIn: number;
  readonly eventNdimsOut: number;
  private readonly statedConstantJacobian: boolean;

  constructor({ eventNdimsIn = 0, eventNdimsOut = eventNdimsIn, isConstantJacobian = false }: BijectorOptions = {}) {
    super();
    this.eventNdimsIn = this.axisCount('eventNdimsIn', eventNdimsIn);
    this.eventNdimsOut = this.axisCount('eventNdimsOut', eventNdimsOut);
    this.statedConstantJacobian = isConstantJacobian;
  }

  get isConstantJacobian(): boolean {
    return this.statedConstantJacobian;
  }

  abstract forwardAndLogDet(x: Numeric): WithLogDet;

  abstract inverseAndLogDet(y: Numeric): WithLogDet;

  forward(x: Numeric): tf.Tensor {
    return tf.tidy(() => this.forwardAndLogDet(this.readInput(x))[0]);
  }

  inverse(y: Numeric): tf.Tensor {
    return tf.tidy(() => this.inverseAndLogDet(this.readOutput(y))[0]);
  }

  forwardLogDetJacobian(x: Numeric): tf.Tensor {
    return tf.tidy(() => this.forwardAndLogDet(this.readInput(x))[1]);
  }

  inverseLogDetJacobian(y: Numeric): tf.Tensor {
    return tf.tidy(() => this.inverseAndLogDet(this.readOutput(y))[1]);
  }

  /** The shape of `forward` of an input of this shape. Unless overridden, it is found by running `forward` once. */
  forwardShape(shape: Shape): Shape {
    return tidy(() => this.forward(tf.zeros([...shape])).shape);
  }

  /** The shape of `inverse` of an output of this shape. */
  inverseShape(shape: Shape): Shape {
    return tidy(() => this.inverse(tf.zeros([...shape])).shape);
  }

  /**
   * `inverseAndLogDet` as a density needs it: a `y` that no input gives has the log-determinant `-Infinity` and a
   * finite stand-in for its inverse. Unless overridden, such a `y` is one whose inverse is not finite.
   */
  pullBack(y: Numeric): WithLogDet {
    return tf.tidy(() => {
      const output = this.readOutput(y);
      let [x, logDet] = this.inverseAndLogDet(output);
      if (this.statedConstantJacobian) return [x, logDet];
      const unreached = this.unreachedEvents(output, x);
      // Stock operations would carry a discarded NaN into the gradient, so they run again on a value that is reached.
      if (isRecordingGradients() && mayHold(unreached)) {
        const reached = detach(this.forward(tf.fill(trailing(x.shape, this.eventNdimsIn), 0.5)));
        [x, logDet] = this.inverseAndLogDet(where(perEvent(unreached, this.eventNdimsOut), reached, output));
      }
      return this.withStandIns(unreached, [x, logDet]);
    });
  }

  /** For each event of `y`, whether it holds no NaN and yet its inverse `x` is not finite. */
  protected unreachedEvents(y: tf.Tensor, x: tf.Tensor): tf.Tensor {
    const isBroken = anyInEvent(not(tf.isFinite(detach(x))), this.eventNdimsIn);
    return and(isBroken, not(anyInEvent(isNotANumber(y), this.eventNdimsOut)));
  }

  /** Gives the events `unreached` their stand-ins. */
  protected withStandIns(unreached: tf.Tensor, [x, logDet]: WithLogDet): WithLogDet {
    return [where(perEvent(unreached, this.eventNdimsIn), 0, x), where(unreached, -Infinity, logDet)];
  }

  protected override fieldRank(): number {
    return this.eventNdimsIn;
  }

  /** An input as a checked float32 tensor. Call it inside `tidy`. */
  protected readInput(x: Numeric): tf.Tensor {
    return this.read(x, this.eventNdimsIn);
  }

  /** The same for an argument of the inverse. */
  protected readOutput(y: Numeric): tf.Tensor {
    return this.read(y, this.eventNdimsOut);
  }

  /** `shape` with its batch axes broadcast against the parameters': the result's shape, for most bijectors. */
  protected broadcastShape(shape: Shape, eventNdims = this.eventNdimsIn): Shape {
    const batch = broadcastShapes(this.batchShape, leading(shape, eventNdims));
    if (batch) return [...batch, ...trailing(shape, eventNdims)];
    throw new InputError(
      `${this.className}: the value of shape ${show(shape)} does not broadcast with the batch shape ` +
        `${show(this.batchShape)} of the parameters.`,
    );
  }

  /** In a constructor: checks a number of axes. */
  protected axisCount(name: string, count: number): number {
    return isShape([count]) ? count : this.refuse(`${name} must be a whole number, 0 or more, got ${count}.`);
  }

  private read(value: Numeric, eventNdims: number): tf.Tensor {
    const tensor = toFloat(`${this.className}: the value`, value);
    if (tensor.rank >= eventNdims) return tensor;
    throw new InputError(
      `${this.className}: the value needs ${eventNdims} event axes, but has shape ${show(tensor.shape)}.`,
    );
  }
}

/** Whether any flag is set, or reading them back to find out is impossible or slow. */
const mayHold = (flags: tf.Tensor): boolean => isTracing() || !isOnHost() || flags.dataSync().some(Boolean);

const anyInEvent = (flags: tf.Tensor, ndims: number): tf.Tensor =>
  ndims === 0 ? flags : ops.any(flags, trailing([...flags.shape.keys()], ndims));
