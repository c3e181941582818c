// Maps from any real number to a positive one, for scales.
import { ops, tf } from '@tensorweave/backend';
import { InputRangeError, InputTypeError } from '@tensorweave/host/internal';
import { describe } from '../core/describe.js';

/** The result is the caller's. */
export type Mapping = (x: tf.Tensor) => tf.Tensor;

/** The x for which softplus(x) = y: y + log(1 − e⁻ʸ), which does not overflow. */
export function invSoftplus(y: number): number;
export function invSoftplus(y: tf.Tensor): tf.Tensor;
export function invSoftplus(y: number | tf.Tensor): number | tf.Tensor {
  if (typeof y !== 'number') return tf.tidy(() => ops.add(y, ops.log(ops.neg(ops.expm1(ops.neg(y))))));
  if (y > 0) return y + Math.log(-Math.expm1(-y));
  throw new InputRangeError(`invSoftplus takes a positive number, but got ${y}.`);
}

/** softplus(x + shift) + minVal, with the shift that maps 0 to `bias`. */
export function biasedSoftplus(bias: number, { minVal = 0.01 }: { minVal?: number } = {}): Mapping {
  if (!(bias > minVal)) throw new InputRangeError(`biasedSoftplus: bias, ${bias}, must be above minVal, ${minVal}.`);
  const shift = invSoftplus(bias - minVal);
  return (x) => tf.tidy(() => ops.add(ops.softplus(ops.add(x, shift)), minVal));
}

/** eˣ up to 0, and log(1 + x) + 1 above. Each branch sees only its own half, so that no gradient is NaN. */
const expln: Mapping = (x) =>
  tf.tidy(() => {
    const above = ops.greater(x, 0);
    return ops.add(ops.exp(ops.where(above, 0, x)), ops.log1p(ops.where(above, x, 0)));
  });

const named = new Map<string, Mapping>([
  ['softplus', (x) => ops.softplus(x)],
  ['exp', (x) => ops.exp(x)],
  ['relu', (x) => tf.relu(x)],
  ['expln', expln],
  ['none', (x) => ops.alias(x)],
]);

const BIASED = /^biased_softplus(?:_(\d+(?:\.\d+)?(?:e-?\d+)?))?(?:_(\d+(?:\.\d+)?(?:e-?\d+)?))?$/;

/**
 * A mapping by name: `softplus`, `exp`, `relu`, `expln`, `none`, `biased_softplus_BIAS`, `biased_softplus_BIAS_MINVAL`,
 * or one that `addCustomMapping` added. A function gives itself.
 */
export function mappings(name: string | Mapping): Mapping {
  const known = typeof name === 'function' ? name : named.get(name);
  if (known) return known;
  const [matched, bias = '1', minVal] = BIASED.exec(name as string) ?? [];
  if (matched) return biasedSoftplus(Number(bias), minVal === undefined ? {} : { minVal: Number(minVal) });
  throw new InputRangeError(
    `There is no mapping ${describe(name)}. Choose from ${[...named.keys()].join(', ')} and biased_softplus_1.0, ` +
      'or add it with addCustomMapping.',
  );
}

/** Gives a mapping a name that `mappings` and every `scaleMapping` option accept. */
export function addCustomMapping(name: string, mapping: Mapping): void {
  if (typeof mapping !== 'function')
    throw new InputTypeError(`The mapping must be a function, not ${describe(mapping)}.`);
  named.set(name, mapping);
}

export interface ScaleOptions {
  /** A name that `mappings` knows, or a function. */
  scaleMapping?: string | Mapping;
  /** The least scale; 1e-4 by default. */
  scaleLb?: number;
}

/** By default it maps 0 to 1. */
export function scaleMapping({ scaleMapping = 'biased_softplus_1.0', scaleLb = 1e-4 }: ScaleOptions = {}): Mapping {
  const mapping = mappings(scaleMapping);
  return (x) => tf.tidy(() => ops.maximum(mapping(x), scaleLb));
}
