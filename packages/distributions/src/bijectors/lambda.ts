import { ops, tf } from '@tensorweave/backend';
import { InputError, InputTypeError } from '@tensorweave/host/internal';
import { invert, isAffine, logDerivative } from '@tensorweave/transforms';
import type { TensorFunction } from '@tensorweave/transforms';
import { Bijector } from '../core/bijector.js';
import type { BijectorOptions, WithLogDet } from '../core/bijector.js';
import type { Numeric } from '../core/parameters.js';
import { sumLast } from '../math/axes.js';
import { neg } from '../math/ops.js';
import { fullPair } from './as-bijector.js';

/** At least one of `forward` and `inverse`. What is left out is derived. */
export interface LambdaArgs extends BijectorOptions {
  forward?: TensorFunction;
  inverse?: TensorFunction;
  /** Of the input, with one number for each event. */
  forwardLogDetJacobian?: TensorFunction;
  /** Of the output. */
  inverseLogDetJacobian?: TensorFunction;
}

const FUNCTIONS = ['forward', 'inverse', 'forwardLogDetJacobian', 'inverseLogDetJacobian'] as const;
type FunctionName = (typeof FUNCTIONS)[number];
type Way = 'forward' | 'inverse';

const opposite = (way: Way): Way => (way === 'forward' ? 'inverse' : 'forward');

/**
 * A bijector from functions of tensors. It derives the inverse of a chain of elementwise operations, and the
 * log-determinant of any elementwise function. Gradients reach the tensors that the functions close over, which stay
 * the caller's.
 *
 * @example
 * ```ts
 * import { selectBackend, tf } from '@tensorweave/backend';
 * import { Lambda } from '@tensorweave/distributions';
 *
 * await selectBackend();
 * const line = new Lambda({ forward: (x) => tf.add(tf.mul(x, 2), 1) });
 * console.log(line.inverse(7).arraySync(), line.forwardLogDetJacobian(0).arraySync()); // => 3 0.693…
 * ```
 */
export class Lambda extends Bijector {
  private readonly functions: Pick<LambdaArgs, FunctionName>;
  private readonly statedAffine?: boolean;

  constructor(args: LambdaArgs) {
    super(args);
    this.allowOnly(Lambda, args, [...FUNCTIONS, 'eventNdimsIn', 'eventNdimsOut', 'isConstantJacobian']);
    const given = FUNCTIONS.filter((name) => args?.[name] !== undefined);
    for (const name of given) if (typeof args[name] !== 'function') this.refuse(`${name} must be a function.`);
    if (!given.includes('forward') && !given.includes('inverse')) this.refuse('pass forward, inverse or both.');
    if (this.eventNdimsIn !== this.eventNdimsOut && !(args.forward && args.inverse && given.length > 2)) {
      this.refuse('a map that changes the number of event axes needs forward, inverse and a log-determinant.');
    }
    this.functions = Object.fromEntries(given.map((name) => [name, args[name]]));
    this.statedAffine = args.isConstantJacobian;
  }

  /** As stated, or else whether the function is elementwise and built from affine operations alone. */
  override get isConstantJacobian(): boolean {
    if (this.statedAffine !== undefined) return this.statedAffine;
    // A function of whole events cannot be traced without their shape.
    return this.isElementwise() && isAffine((this.functions.forward ?? this.functions.inverse)!);
  }

  override forward(x: Numeric): tf.Tensor {
    return tf.tidy(() => ops.alias(this.move('forward', this.readInput(x))));
  }

  override inverse(y: Numeric): tf.Tensor {
    return tf.tidy(() => ops.alias(this.move('inverse', this.readOutput(y))));
  }

  forwardAndLogDet(x: Numeric): WithLogDet {
    return tf.tidy(() => fullPair(this.moveWithLogDet('forward', this.readInput(x)), this.eventNdimsOut));
  }

  inverseAndLogDet(y: Numeric): WithLogDet {
    return tf.tidy(() => fullPair(this.moveWithLogDet('inverse', this.readOutput(y)), this.eventNdimsIn));
  }

  override pullBack(y: Numeric): WithLogDet {
    if (this.eventNdimsIn === 0 || !this.isElementwise()) return super.pullBack(y);
    return tf.tidy(() => {
      const [x, logDets] = new Lambda(this.functions).pullBack(this.readOutput(y));
      return [x, sumLast(logDets, this.eventNdimsIn)];
    });
  }

  /** Deriving a log-determinant checks this. */
  private isElementwise(): boolean {
    const { forwardLogDetJacobian, inverseLogDetJacobian } = this.functions;
    return this.eventNdimsIn + this.eventNdimsOut === 0 || !(forwardLogDetJacobian ?? inverseLogDetJacobian);
  }

  private move(way: Way, value: tf.Tensor): tf.Tensor {
    if (this.functions[way]) return this.call(way, value);
    return derive(way, () => invert(this.functions[opposite(way)]!)(value));
  }

  /** A log-determinant that was given, for either way, comes before a derived one. */
  private moveWithLogDet(way: Way, value: tf.Tensor): WithLogDet {
    const back = opposite(way);
    const result = this.move(way, value);
    if (this.functions[`${way}LogDetJacobian`]) return [result, this.call(`${way}LogDetJacobian`, value)];
    if (this.functions[`${back}LogDetJacobian`]) return [result, neg(this.call(`${back}LogDetJacobian`, result))];
    const logSlopes = derive(`${way}LogDetJacobian`, () =>
      this.functions[way]
        ? logDerivative(this.functions[way])(value)
        : neg(logDerivative(this.functions[back]!)(result)),
    );
    return [result, sumLast(logSlopes, this.eventNdimsIn)];
  }

  private call(name: FunctionName, value: tf.Tensor): tf.Tensor {
    const result: unknown = this.functions[name]!(value);
    if (result instanceof tf.Tensor) return result;
    throw new InputTypeError(`Lambda: ${name} must return a tensor, but gave ${typeof result}.`);
  }
}

function derive(name: FunctionName, compute: () => tf.Tensor): tf.Tensor {
  try {
    return compute();
  } catch (cause) {
    throw new InputError(`Lambda: ${name} was not given. ${(cause as Error).message}`, { cause });
  }
}
