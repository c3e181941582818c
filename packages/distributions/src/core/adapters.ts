import { tf, tidy, tree } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import { safeLog } from '../math/guarded.js';
import { Distribution } from './distribution.js';
import type { EventShape, Input } from './distribution.js';
import { withOwnHandles } from './ownership.js';
import { toFloat } from './parameters.js';
import { leading } from './shapes.js';
import type { Shape } from './shapes.js';

/** What another library's distribution needs, to work inside ours. Its other methods are used if it has them. */
export interface DistributionLike<Value = tf.Tensor> {
  /** By default `[]`. */
  readonly batchShape?: Shape;
  /** By default `[]`. */
  readonly eventShape?: EventShape<Value>;
  sample(options: { seed: RandomKey; sampleShape: number[] }): Value;
  logProb(value: Input<Value>): tf.Tensor;
}

/** Keeps a foreign object in sight of `tf.tidy`, but out of the tree, so that it is never copied or disposed. */
export class Foreign<Source> {
  constructor(readonly source: Source) {}
}

export function requireMethods(caller: string, object: unknown, names: string[]): void {
  const missing = names.filter((name) => typeof (object as Record<string, unknown> | null)?.[name] !== 'function');
  if (missing.length > 0)
    throw new InputError(`${caller} needs the methods ${names.join(' and ')}, but has no ${missing[0]}.`);
}

const OPTIONAL_METHODS = [
  'cdf',
  'logCdf',
  'survivalFunction',
  'logSurvivalFunction',
  'entropy',
  'mean',
  'median',
  'mode',
  'variance',
  'stddev',
  'covariance',
] as const;

class AdaptedDistribution<Value> extends Distribution<Value> {
  private readonly foreign: Foreign<DistributionLike<Value>>;

  constructor(source: DistributionLike<Value>) {
    super({ batchShape: source.batchShape ?? [], eventShape: source.eventShape });
    this.foreign = new Foreign(source);
    const methods = source as unknown as Record<string, ((value?: unknown) => tf.Tensor) | undefined>;
    for (const name of OPTIONAL_METHODS.filter((name) => typeof methods[name] === 'function')) {
      Object.assign(this, { [name]: (value?: unknown) => callForeign(methods, name, value) });
    }
    if (methods.cdf && !methods.logCdf) {
      this.logCdf = (value) => tf.tidy(() => safeLog(callForeign(methods, 'cdf', value)));
    }
  }

  protected draw(key: RandomKey, shape: Shape): Value {
    const sampleShape = leading(shape, this.batchShape.length);
    return withOwnHandles(this.foreign.source.sample({ seed: key, sampleShape }));
  }

  logProb(value: Input<Value>): tf.Tensor {
    return callForeign(this.foreign.source, 'logProb', value);
  }
}

/** Calls a method with tensors only. It may return a tensor that it holds, so the caller gets a new handle. */
function callForeign(source: object, name: string, value: unknown): tf.Tensor {
  return tidy(() => {
    const isPlain = typeof value === 'number' || (Array.isArray(value) && tree.leaves(value).length === 0);
    const args = value === undefined ? [] : [isPlain ? toFloat(`${name}: the value`, value) : value];
    return withOwnHandles((source as Record<string, (...args: unknown[]) => tf.Tensor>)[name](...args));
  });
}

/** Any object with `sample` and `logProb` as a `Distribution`. The object stays the caller's to dispose. */
export function asDistribution<Value = tf.Tensor>(
  source: Distribution<Value> | DistributionLike<Value>,
  label = 'asDistribution: the object',
): Distribution<Value> {
  if (source instanceof Distribution) return source as Distribution<Value>;
  requireMethods(label, source, ['sample', 'logProb']);
  return new AdaptedDistribution(source);
}
