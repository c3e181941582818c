// Networks that give the `loc` and `scale` of a normal distribution.
import { ops, tf } from '@tensorweave/backend';
import type { Shape } from '@tensorweave/backend';
import { ShapeError } from '@tensorweave/tensordict';
import { sameShape, showShape } from '@tensorweave/tensordict/internal';
import { cutLastAxis } from '../core/shapes.js';
import { type Mapping, scaleMapping, type ScaleOptions } from './mappings.js';

/** The results are the caller's. Further inputs are handed on after the two. */
type LocAndScale = [loc: tf.Tensor, scale: tf.Tensor, ...others: tf.Tensor[]];

/** Splits the last axis in halves: the first is `loc`, and the second, made positive, is `scale`. */
export class NormalParamExtractor {
  private readonly toScale: Mapping;

  /** The mapping is `biased_softplus_1.0` by default. */
  constructor(options?: ScaleOptions) {
    this.toScale = scaleMapping(options);
  }

  apply(x: tf.Tensor, ...others: tf.Tensor[]): LocAndScale {
    const half = (x.shape.at(-1) ?? 1) / 2;
    if (!Number.isInteger(half)) {
      throw new ShapeError(`NormalParamExtractor needs a last axis of even length, but got ${showShape(x.shape)}.`);
    }
    return tf.tidy(() => {
      const [loc, raw] = cutLastAxis(x, [[half], [half]]);
      return [loc, this.toScale(raw), ...others.map((other) => ops.alias(other))];
    });
  }
}

export interface StateIndependentScaleOptions extends ScaleOptions {
  /** The value before the mapping, which is `exp` by default. 0 by default. */
  initValue?: number;
  /** True by default. */
  trainable?: boolean;
}

/** Hands `loc` on, with a learned `scale` that does not depend on it. It has a variable, and so needs `dispose()`. */
export class AddStateIndependentNormalScale {
  /** The scale before the mapping. */
  readonly stateIndependentScale: tf.Variable;
  private readonly toScale: Mapping;

  constructor(scaleShape: number | Shape = [], options: StateIndependentScaleOptions = {}) {
    const { initValue = 0, trainable = true } = options;
    this.toScale = scaleMapping({ ...options, scaleMapping: options.scaleMapping ?? 'exp' });
    this.stateIndependentScale = tf.tidy(() => tf.variable(tf.fill([scaleShape].flat(), initValue), trainable));
  }

  apply(loc: tf.Tensor, ...others: tf.Tensor[]): LocAndScale {
    const { shape } = this.stateIndependentScale;
    if (!sameShape(loc.shape.slice(loc.rank - shape.length), shape)) {
      throw new ShapeError(
        `AddStateIndependentNormalScale: loc, of shape ${showShape(loc.shape)}, must end with ${showShape(shape)}.`,
      );
    }
    return tf.tidy(() => {
      const scale = ops.broadcastTo(this.toScale(this.stateIndependentScale), loc.shape);
      return [ops.alias(loc), scale, ...others.map((other) => ops.alias(other))];
    });
  }

  dispose(): void {
    if (!this.stateIndependentScale.isDisposed) this.stateIndependentScale.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
