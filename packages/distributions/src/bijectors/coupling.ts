import { tf } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import type { Bijector, WithLogDet } from '../core/bijector.js';
import type { Numeric } from '../core/parameters.js';
import { asBijector } from './as-bijector.js';
import type { BijectorLike } from './as-bijector.js';
import { ShapePreserving } from './shape-preserving.js';

export interface CouplingArgs<Params> {
  /** Computes the parameters of the inner bijector from the unchanged part of the input: usually a network. */
  conditioner: (unchanged: tf.Tensor) => Params;
  /** Makes the inner bijector from them. It runs inside `tidy`. */
  bijector: (params: Params) => BijectorLike;
}

export type Direction = 'forwardAndLogDet' | 'inverseAndLogDet' | 'pullBack';

/** A map that transforms some entries of its input by a bijector whose parameters depend on the others. */
export abstract class Coupling<Params> extends ShapePreserving {
  readonly conditioner: (unchanged: tf.Tensor) => Params;
  readonly bijector: (params: Params) => BijectorLike;

  protected constructor(args: CouplingArgs<Params>, eventNdims: number) {
    super({ eventNdimsIn: eventNdims });
    for (const name of ['conditioner', 'bijector'] as const) {
      if (typeof args?.[name] !== 'function') this.refuse(`${name} must be a function.`);
    }
    this.conditioner = args.conditioner;
    this.bijector = args.bijector;
  }

  protected abstract couple(value: tf.Tensor, direction: Direction): WithLogDet;

  forwardAndLogDet(x: Numeric): WithLogDet {
    return tf.tidy(() => this.couple(this.readInput(x), 'forwardAndLogDet'));
  }

  inverseAndLogDet(y: Numeric): WithLogDet {
    return tf.tidy(() => this.couple(this.readOutput(y), 'inverseAndLogDet'));
  }

  override pullBack(y: Numeric): WithLogDet {
    return tf.tidy(() => this.couple(this.readOutput(y), 'pullBack'));
  }

  /** The inner bijector, given the unchanged part. `accepts` judges its number of event axes. */
  protected innerFor(unchanged: tf.Tensor, expected: string, accepts: (eventNdims: number) => boolean): Bijector {
    const inner = asBijector(this.bijector(this.conditioner(unchanged)), `${this.className}: the result of bijector`);
    if (inner.eventNdimsIn === inner.eventNdimsOut && accepts(inner.eventNdimsIn)) return inner;
    throw new InputError(
      `${this.className}: the inner bijector must take and give ${expected} event axes, ` +
        `but takes ${inner.eventNdimsIn} and gives ${inner.eventNdimsOut}.`,
    );
  }
}
