import { ops, random, tidy } from '@tensorweave/backend';
import type { RandomKey, Shape, tf } from '@tensorweave/backend';
import { type AnyDistribution, Distribution, Independent, registerKL } from '@tensorweave/distributions';
import type { EventShape } from '@tensorweave/distributions';
import { InputError } from '@tensorweave/host/internal';
import { fromDict, isTensorCollection, ShapeError, TensorDict, unravelKey } from '@tensorweave/tensordict';
import type { NestedKey, Source, TensorCollection } from '@tensorweave/tensordict';
import { showShape, startsWith } from '@tensorweave/tensordict/internal';
import { describe, requireTensorDict } from '../core/describe.js';
import { missingKey, showKey, showKeys, suffixed } from '../core/keys.js';
import { compositeLpAggregate, withCompositeLpAggregate } from '../core/modes.js';
import { type ByKey, entriesOf, lookUp } from './by-key.js';
import { deterministicValue } from './interact.js';

/** A distribution class, which takes its parameters by name. */
export type DistributionClass<D = AnyDistribution> = new (args: never) => D;

export interface CompositeOptions {
  /** Where a part's value goes, if not under the key of its parameters. */
  nameMap?: ByKey<NestedKey>;
  /** Further arguments for the classes, under the same keys. */
  extraOptions?: Readonly<Record<string, object>> | ReadonlyMap<NestedKey, object>;
}

export type CompositeArgs =
  | ({ params: TensorCollection; distributionMap: ByKey<DistributionClass> } & CompositeOptions)
  | { distributions: ByKey<AnyDistribution>; batchSize?: Shape };

export const LOG_PROB = 'LogProb';

function partsOf(args: CompositeArgs): { entries: [NestedKey, AnyDistribution][]; batchSize?: Shape } {
  if ('distributions' in args) return { entries: entriesOf(args.distributions), batchSize: args.batchSize };
  const params = requireTensorDict('CompositeDistribution', args.params);
  const entries = entriesOf(args.distributionMap ?? {}).map(([key, Class]): [NestedKey, AnyDistribution] => {
    if (!params.has(key)) throw missingKey('CompositeDistribution', key, params);
    const given = {
      ...Object.fromEntries(params.getTensorDict(key).items()),
      ...lookUp<object>(args.extraOptions, key),
    };
    return [unravelKey(lookUp<NestedKey>(args.nameMap, key) ?? key), new Class(given as never)];
  });
  return { entries, batchSize: params.batchSize };
}

/** The part with exactly the batch shape `batchSize`: further batch axes join its event. */
export function perRow(part: AnyDistribution, key: NestedKey, batchSize: Shape): AnyDistribution {
  const extra = part.batchShape.length - batchSize.length;
  if (startsWith(part.batchShape, batchSize)) return extra === 0 ? part : new Independent<unknown>(part, extra);
  if (part.batchShape.length === 0) return part.expand(batchSize);
  throw new ShapeError(
    `The distribution of ${showKey(key)} has the batch shape ${showShape(part.batchShape)}, which does not start ` +
      `with the batch size ${showShape(batchSize)}. Expand it.`,
  );
}

const total = (terms: tf.Tensor[]): tf.Tensor => terms.reduce((sum, term) => ops.add(sum, term));

/**
 * Independent distributions whose values are the entries of one tensordict. Whatever the shapes of the parts, there is
 * one log-probability for each batch row.
 */
export class CompositeDistribution extends Distribution<TensorDict> {
  /** The parts, in the order of `keys`. Each has the batch shape of the whole. */
  declare readonly parts: readonly AnyDistribution[];
  readonly keys: readonly NestedKey[];

  /** `params` has a level for each key of `distributionMap`, with the arguments of that class. */
  constructor(params: TensorCollection, distributionMap: ByKey<DistributionClass>, options?: CompositeOptions);
  constructor(args: CompositeArgs);
  constructor(first: TensorCollection | CompositeArgs, distributionMap?: object, options?: CompositeOptions) {
    super();
    const args = (isTensorCollection(first) ? { params: first, distributionMap, ...options } : first) as CompositeArgs;
    let keys!: NestedKey[];
    tidy(() => {
      const { entries, batchSize } = partsOf(args);
      if (entries.length === 0) this.refuse('it needs at least one part.');
      for (const [key, part] of entries) {
        if (!(part instanceof Distribution)) this.refuse(`${showKey(key)} is ${describe(part)}, not a distribution.`);
      }
      const shapes = entries.map(([, part]) => part.batchShape).sort((a, b) => a.length - b.length);
      const rows = batchSize ?? shapes.find((shape) => shape.length > 0) ?? [];
      const parts = entries.map(([key, part]) => perRow(part, key, rows));
      this.holdPart('parts', parts);
      keys = entries.map(([key]) => key);
      return this;
    });
    this.keys = keys;
  }

  /** From distributions that exist. `batchSize` is by default the shortest of their batch shapes that is not empty. */
  static fromDistributions(
    distributions: ByKey<AnyDistribution>,
    options: { batchSize?: Shape } = {},
  ): CompositeDistribution {
    return new CompositeDistribution({ distributions, ...options });
  }

  /** The event shape of each part, in nested objects. */
  override get eventShape(): EventShape<TensorDict> {
    const shapes: Record<string, unknown> = {};
    this.keys.forEach((key, i) => {
      const path = [key].flat();
      const level = path.slice(0, -1).reduce((at, part) => (at[part] ??= {}) as typeof shapes, shapes);
      level[path[path.length - 1]] = this.parts[i].eventShape;
    });
    return shapes as EventShape<TensorDict>;
  }

  override get isReparameterized(): boolean {
    return this.parts.every((part) => part.isReparameterized);
  }

  /** The sum over the parts. Under `withCompositeLpAggregate(false, ...)` it is `logProbComposite`. */
  logProb<Result extends tf.Tensor | TensorDict = tf.Tensor>(value: Source): NoInfer<Result> {
    return (compositeLpAggregate() ? tidy(() => total(this.scores(value))) : this.logProbComposite(value)) as Result;
  }

  /** The log-probability of each part, under `<key>LogProb`. */
  logProbComposite(value: Source): TensorDict {
    return tidy(() => this.tabulate(this.scores(value), LOG_PROB));
  }

  override prob(value: Source): tf.Tensor {
    return tidy(() => ops.exp(total(this.scores(value))));
  }

  override logCdf(value: Source): tf.Tensor {
    return tidy(() => total(this.valuesIn(value).map((x, i) => this.parts[i].logCdf(x))));
  }

  override entropy(): tf.Tensor {
    return tidy(() => total(this.parts.map((part) => part.entropy())));
  }

  /** The entropy of each part, under `<key>Entropy`. */
  entropyComposite(): TensorDict {
    return this.eachPart((part) => part.entropy(), 'Entropy');
  }

  override mean(): TensorDict {
    return this.eachPart((part) => part.mean());
  }

  override median(): TensorDict {
    return this.eachPart((part) => part.median());
  }

  override mode(): TensorDict {
    return this.eachPart((part) => part.mode());
  }

  override variance(): TensorDict {
    return this.eachPart((part) => part.variance());
  }

  /** The mode of each discrete part, and the mean, or else the median, of each other. */
  deterministicSample(): TensorDict {
    return this.eachPart(deterministicValue);
  }

  protected draw(key: RandomKey, shape: Shape): TensorDict {
    const sampleShape = shape.slice(0, shape.length - this.batchShape.length);
    const draws = this.parts.map((part, i) => part.sample({ seed: random.foldIn(key, i), sampleShape }));
    return this.tabulate(draws, '', shape);
  }

  protected override drawAndScore(key: RandomKey, shape: Shape): [TensorDict, tf.Tensor] {
    const value = this.draw(key, shape);
    return [value, total(this.scores(value))];
  }

  private valuesIn(value: Source): unknown[] {
    const td = isTensorCollection(value) ? value : fromDict(value, { batchSize: [] });
    return this.keys.map((key) => {
      if (!td.has(key)) throw missingKey('CompositeDistribution', key, td);
      return td.get(key);
    });
  }

  private scores(value: Source): tf.Tensor[] {
    return withCompositeLpAggregate(true, () => this.valuesIn(value).map((x, i) => this.parts[i].logProb(x)));
  }

  private eachPart(compute: (part: AnyDistribution) => unknown, suffix = ''): TensorDict {
    return tidy(() => this.tabulate(this.parts.map(compute), suffix, this.batchShape));
  }

  private tabulate(values: unknown[], suffix: string, batchSize: Shape = (values[0] as tf.Tensor).shape): TensorDict {
    return new TensorDict(new Map(this.keys.map((key, i) => [suffixed(key, suffix), values[i]])), { batchSize });
  }
}

registerKL(CompositeDistribution, CompositeDistribution, (p, q) => {
  const positions = p.keys.map((key) => q.keys.map(showKey).indexOf(showKey(key)));
  if (positions.includes(-1) || q.keys.length !== p.keys.length) {
    throw new InputError(
      `CompositeDistribution.klDivergence: the keys ${showKeys(p.keys)} and ${showKeys(q.keys)} differ.`,
    );
  }
  return total(p.parts.map((part, i) => part.klDivergence(q.parts[positions[i]])));
});
