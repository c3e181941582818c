import type { tf } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import type { WithLogDet } from '../core/bijector.js';
import { concatAxis, sliceAxis, sumLast, toShape } from '../math/axes.js';
import { fullPair } from './as-bijector.js';
import { Coupling } from './coupling.js';
import type { CouplingArgs, Direction } from './coupling.js';

export interface SplitCouplingArgs<Params> extends CouplingArgs<Params> {
  /** Where the second part starts. It may count from the end. */
  splitIndex: number;
  eventNdims: number;
  /** Transform the first part, given the second. */
  swap?: boolean;
  /** An event axis, counted from the end. By default −1. */
  splitAxis?: number;
}

/** Splits x into x₁ and x₂, and gives x₁ beside bijector(conditioner(x₁)).forward(x₂). */
export class SplitCoupling<Params = tf.Tensor> extends Coupling<Params> {
  readonly splitIndex: number;
  readonly splitAxis: number;
  readonly swap: boolean;

  constructor(args: SplitCouplingArgs<Params>) {
    super(args, args?.eventNdims);
    this.allowOnly(SplitCoupling, args, ['splitIndex', 'eventNdims', 'conditioner', 'bijector', 'swap', 'splitAxis']);
    this.splitIndex = args.splitIndex;
    this.splitAxis = args.splitAxis ?? -1;
    this.swap = args.swap ?? false;
    if (!Number.isInteger(this.splitIndex)) this.refuse(`splitIndex must be a whole number, got ${this.splitIndex}.`);
    if (!Number.isInteger(this.splitAxis) || this.splitAxis >= 0 || this.splitAxis < -this.eventNdimsIn) {
      this.refuse(`splitAxis must be an event axis, from -eventNdims to -1, got ${this.splitAxis}.`);
    }
  }

  protected couple(value: tf.Tensor, direction: Direction): WithLogDet {
    const { splitAxis, splitIndex, eventNdimsIn } = this;
    const length = value.shape[value.rank + splitAxis];
    if (Math.abs(splitIndex) > length) {
      throw new InputError(`SplitCoupling: splitIndex ${splitIndex} is past the end of an axis of length ${length}.`);
    }
    const cut = splitIndex < 0 ? splitIndex + length : splitIndex;
    const ordered = (parts: tf.Tensor[]): tf.Tensor[] => (this.swap ? parts.toReversed() : parts);
    const [kept, moved] = ordered([sliceAxis(value, 0, cut, splitAxis), sliceAxis(value, cut, length, splitAxis)]);
    const inner = this.innerFor(kept, `at most ${eventNdimsIn}`, (ndims) => ndims <= eventNdimsIn);
    const [changed, logDet] = fullPair(inner[direction](moved), inner.eventNdimsIn);
    const parts = ordered([toShape(kept, changed.shape.with(splitAxis, kept.shape[kept.rank + splitAxis])), changed]);
    return [concatAxis(parts, splitAxis), sumLast(logDet, eventNdimsIn - inner.eventNdimsIn)];
  }
}
