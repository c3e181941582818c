import { ops } from '@tensorweave/backend';
import type { tf } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import type { WithLogDet } from '../core/bijector.js';
import { FLAG, shapeOfValue } from '../core/parameters.js';
import type { Numeric, Validated } from '../core/parameters.js';
import { broadcastShapes, sameShape, show, trailing } from '../core/shapes.js';
import { perEvent, sumLast } from '../math/axes.js';
import { where } from '../math/ops.js';
import { fullPair } from './as-bijector.js';
import { Coupling } from './coupling.js';
import type { CouplingArgs, Direction } from './coupling.js';

export interface MaskedCouplingArgs<Params> extends CouplingArgs<Params>, Validated {
  /** True or 1 where the input stays unchanged. It covers the event axes that the inner bijector does not. */
  mask: Numeric;
  /** By default the rank of `mask` plus `innerEventNdims`. */
  eventNdims?: number;
  /** The event axes of the inner bijector, by default 0. */
  innerEventNdims?: number;
}

/**
 * y = x where `mask` is true, and elsewhere bijector(conditioner(x · mask)).forward(x).
 *
 * @example
 * ```ts
 * import { selectBackend, tf } from '@tensorweave/backend';
 * import { MaskedCoupling, Shift } from '@tensorweave/distributions';
 *
 * await selectBackend();
 * const shear = new MaskedCoupling({
 *   mask: [1, 0],
 *   conditioner: (x) => tf.reverse(x, x.rank - 1),
 *   bijector: (shift) => new Shift({ shift }),
 * });
 * console.log(shear.forward([3, 10]).arraySync()); // => [3, 13]
 * ```
 */
export class MaskedCoupling<Params = tf.Tensor> extends Coupling<Params> {
  readonly innerEventNdims: number;

  constructor(args: MaskedCouplingArgs<Params>) {
    const { mask, innerEventNdims = 0, eventNdims = shapeOfValue(mask).length + innerEventNdims } = args ?? {};
    super(args, eventNdims);
    this.allowOnly(MaskedCoupling, args, ['mask', 'conditioner', 'bijector', 'eventNdims', 'innerEventNdims']);
    this.innerEventNdims = this.axisCount('innerEventNdims', innerEventNdims);
    if (eventNdims < innerEventNdims) this.refuse('eventNdims must be at least innerEventNdims.');
    this.hold(args, { mask: { ...FLAG, rank: eventNdims - innerEventNdims, broadcasts: true, keepType: true } });
  }

  /** As a bool tensor. */
  get mask(): tf.Tensor {
    return this.lend('mask', () => ops.cast(this.given.mask, 'bool'));
  }

  protected couple(value: tf.Tensor, direction: Direction): WithLogDet {
    const { mask, innerEventNdims } = this;
    const keeps = perEvent(mask, innerEventNdims);
    const event = trailing(value.shape, this.eventNdimsIn);
    if (!sameShape(broadcastShapes(event, trailing(keeps.shape, event.length)) ?? [NaN], event)) {
      throw new InputError(
        `MaskedCoupling: mask, of shape ${show(mask.shape)}, does not fit events of shape ${show(event)}.`,
      );
    }
    const inner = this.innerFor(where(keeps, value, 0), String(innerEventNdims), (ndims) => ndims === innerEventNdims);
    const [changed, logDet] = fullPair(inner[direction](value), innerEventNdims);
    return [where(keeps, value, changed), sumLast(where(mask, 0, logDet), this.eventNdimsIn - innerEventNdims)];
  }
}
