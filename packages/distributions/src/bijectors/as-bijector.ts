import { ops, tf } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import { Foreign, requireMethods } from '../core/adapters.js';
import { Bijector } from '../core/bijector.js';
import type { BijectorOptions, WithLogDet } from '../core/bijector.js';
import type { Numeric } from '../core/parameters.js';
import { leading, show } from '../core/shapes.js';
import { toShape } from '../math/axes.js';

/** What another library's bijector needs, to work inside ours. */
export interface BijectorLike extends BijectorOptions {
  forwardAndLogDet(x: tf.Tensor): readonly tf.Tensor[];
  inverseAndLogDet(y: tf.Tensor): readonly tf.Tensor[];
}

class AdaptedBijector extends Bijector {
  private readonly foreign: Foreign<BijectorLike>;

  constructor(source: BijectorLike) {
    super(source);
    this.foreign = new Foreign(source);
  }

  forwardAndLogDet(x: Numeric): WithLogDet {
    return tf.tidy(() => fullPair(this.foreign.source.forwardAndLogDet(this.readInput(x)), this.eventNdimsOut));
  }

  inverseAndLogDet(y: Numeric): WithLogDet {
    return tf.tidy(() => fullPair(this.foreign.source.inverseAndLogDet(this.readOutput(y)), this.eventNdimsIn));
  }
}

/** New handles on a result and its log-determinant, which is broadcast to one for each event. */
export function fullPair([value, logDet]: readonly tf.Tensor[], eventNdims: number): WithLogDet {
  const shape = leading(value.shape, eventNdims);
  if (logDet.rank > shape.length) {
    throw new InputError(
      `A bijector gave a log-determinant of shape ${show(logDet.shape)} for a result of shape ${show(value.shape)}. It needs one number for each event: sum it over the last ${eventNdims} axes.`,
    );
  }
  return [ops.alias(value), toShape(logDet, shape)];
}

/** Any object with `forwardAndLogDet` and `inverseAndLogDet` as a `Bijector`. It stays the caller's to dispose. */
export function asBijector(source: BijectorLike, label = 'asBijector: the object'): Bijector {
  if (source instanceof Bijector) return source;
  requireMethods(label, source, ['forwardAndLogDet', 'inverseAndLogDet']);
  return new AdaptedBijector(source);
}
