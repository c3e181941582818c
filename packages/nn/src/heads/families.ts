// In each of these, the entries of an event are independent unless it says otherwise.
import { ops, tf } from '@tensorweave/backend';
import * as distributions from '@tensorweave/distributions';
import type { Distribution, RationalQuadraticSplineArgs } from '@tensorweave/distributions';
import { checkInteger } from '@tensorweave/tensordict/internal';
import { scaleMapping, type ScaleOptions } from '../networks/mappings.js';
import { defineHead, eventShapeOf, type EventSize, type Head } from './head.js';

/** A head with `count` numbers for each entry of the event. */
function entrywise(name: string, event: EventSize, count: number, make: (...raw: tf.Tensor[]) => Distribution): Head {
  const shape = eventShapeOf(name, event);
  return defineHead(name, new Array(count).fill(shape), (pieces) =>
    shape.length === 0 ? make(...pieces) : new distributions.Independent(make(...pieces), shape.length),
  );
}

/** The first half of the numbers is `loc`, and the second gives `scale`. Zeros give the standard normal. */
export function normal(event: EventSize = [], options?: ScaleOptions): Head {
  const positive = scaleMapping(options);
  return entrywise('normal', event, 2, (loc, raw) => new distributions.Normal({ loc, scale: positive(raw) }));
}

/** Actions between `low` and `high`, by default −1 and 1. */
export function tanhNormal(event: EventSize = [], options: ScaleOptions & { low?: number; high?: number } = {}): Head {
  const [positive, { low, high }] = [scaleMapping(options), options];
  const make = (loc: tf.Tensor, raw: tf.Tensor): Distribution =>
    new distributions.TanhNormal({ loc, scale: positive(raw), low, high });
  return entrywise('tanhNormal', event, 2, make);
}

/** Zeros and ones, from logits. */
export function bernoulli(event: EventSize = []): Head {
  return entrywise('bernoulli', event, 1, (logits) => new distributions.Bernoulli({ logits }));
}

/** Counts. */
export function poisson(event: EventSize = [], options?: ScaleOptions): Head {
  const positive = scaleMapping(options);
  return entrywise('poisson', event, 1, (raw) => new distributions.Poisson({ rate: positive(raw) }));
}

/** Numbers between 0 and 1. */
export function beta(event: EventSize = [], options?: ScaleOptions): Head {
  const positive = scaleMapping(options);
  return entrywise('beta', event, 2, (a, b) => new distributions.Beta({ alpha: positive(a), beta: positive(b) }));
}

/** Positive numbers. */
export function gamma(event: EventSize = [], options?: ScaleOptions): Head {
  const positive = scaleMapping(options);
  const make = (shape: tf.Tensor, rate: tf.Tensor): Distribution =>
    new distributions.Gamma({ concentration: positive(shape), rate: positive(rate) });
  return entrywise('gamma', event, 2, make);
}

/** One of `count` categories, from logits. A second input is a mask of the allowed ones. */
export function categorical(count: number): Head<distributions.Choice> {
  return defineHead('categorical', [eventShapeOf('categorical', count)], ([logits], mask?: tf.Tensor) =>
    mask ? new distributions.MaskedCategorical({ logits, mask }) : new distributions.Categorical({ logits }),
  );
}

/** The same choice as a one-hot vector. */
export function oneHotCategorical(count: number): Head<distributions.OneHotCategorical> {
  const shape = eventShapeOf('oneHotCategorical', count);
  return defineHead('oneHotCategorical', [shape], ([logits]) => new distributions.OneHotCategorical({ logits }));
}

/** `count` shares that sum to 1. */
export function dirichlet(count: number, options?: ScaleOptions): Head<distributions.Dirichlet> {
  const [positive, shape] = [scaleMapping(options), eventShapeOf('dirichlet', count)];
  return defineHead('dirichlet', [shape], ([raw]) => new distributions.Dirichlet({ concentration: positive(raw) }));
}

/** Correlated entries: the mean, the diagonal of a Cholesky factor, and then the rows below that diagonal. */
export function multivariateNormal(length: number, options?: ScaleOptions): Head<distributions.MultivariateNormalTri> {
  const [positive, shape] = [scaleMapping(options), eventShapeOf('multivariateNormal', length)];
  const below = (length * (length - 1)) / 2;
  // Where each cell of the factor is in [diagonal, below, 0].
  const positions = Array.from({ length: length * length }, (_, cell) => {
    const [row, column] = [Math.floor(cell / length), cell % length];
    return row === column ? row : length + (column < row ? (row * (row - 1)) / 2 + column : below);
  });
  return defineHead('multivariateNormal', below ? [shape, shape, [below]] : [shape, shape], ([loc, raw, ...lower]) => {
    const rows = loc.shape.slice(0, -1);
    const cells = ops.concat([positive(raw), ...lower, tf.zeros([...rows, 1])], -1);
    const factor = ops.gather(cells, tf.tensor1d(positions, 'int32'), -1);
    return new distributions.MultivariateNormalTri({ loc, scaleTri: tf.reshape(factor, [...rows, length, length]) });
  });
}

/** Not a distribution but the monotone spline of a coupling flow, for each entry of `event`. Zeros give the identity. */
export function spline(
  event: EventSize,
  { bins, ...options }: { bins: number } & Omit<RationalQuadraticSplineArgs, 'params'>,
): Head<distributions.RationalQuadraticSpline> {
  const shape = [...eventShapeOf('spline', event), 3 * checkInteger('heads.spline: bins', bins, 1) + 1];
  return defineHead('spline', [shape], ([params]) => new distributions.RationalQuadraticSpline({ params, ...options }));
}
