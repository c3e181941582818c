import { ops, tidy, tree } from '@tensorweave/backend';
import type { Seed, Shape, tf } from '@tensorweave/backend';
import { type AnyDistribution, Deterministic, Distribution } from '@tensorweave/distributions';
import { InputError, InputTypeError } from '@tensorweave/host/internal';
import { isTensorCollection, TensorDict } from '@tensorweave/tensordict';
import type { Merged, NestedKey, TensorCollection } from '@tensorweave/tensordict';
import { refuseMisspelt } from '@tensorweave/tensordict/internal';
import { describe } from '../core/describe.js';
import { type InKeys, keyList, lastPart, readInKeys, showKeys, suffixed } from '../core/keys.js';
import { checkInteractionType, compositeLpAggregate, InteractionType } from '../core/modes.js';
import { interactionType, skipExisting, withCompositeLpAggregate } from '../core/modes.js';
import type { NoEntries, Writes } from '../core/types.js';
import { asHead, type HeadLike } from '../heads/circuit.js';
import { type ForwardOptions, type ModuleOptions, TensorDictModuleBase } from '../modules/base.js';
import { writeEntries } from '../modules/outputs.js';
import { PARTS, type WeightOwner } from '../params/weights.js';
import { CompositeDistribution, type DistributionClass, LOG_PROB } from './composite.js';
import { deterministicValue, ifKnown } from './interact.js';

export interface ProbabilisticOptions<Out, D, Scores, ScoreKey> extends ModuleOptions {
  /** The parameters: a list, in which the last part of each key is the parameter's name, or an object of names. */
  inKeys: InKeys;
  /** Where the value goes. A composite's parts go to several keys in order, or as a level to one. */
  outKeys: Out;
  /** Made from the parameters and `distributionOptions`. By default `Deterministic`. */
  distributionClass?: DistributionClass<D>;
  distributionOptions?: object;
  /** Instead of a class: a function of the parameters, by name. */
  distribution?: (params: Record<string, tf.Tensor>) => D;
  /** Instead of a class: a head or a compiled circuit, which gets the entries of `inKeys` in order. */
  head?: HeadLike<D>;
  /** What holds outside `withInteractionType`; `'deterministic'` by default. */
  defaultInteractionType?: InteractionType;
  /** Also write the log-probability of the value. */
  returnLogProb?: Scores;
  /** By default `<out key>LogProb`, or `sampleLogProb` for several out keys. */
  logProbKey?: ScoreKey;
  /** Lets the type `'mean'` average this many draws where there is no formula. */
  nEmpiricalEstimate?: number;
  /** The layers, modules or `TensorDictParams` that `distribution` reads. */
  uses?: WeightOwner;
}

type DefaultScoreKey<Out> = Out extends readonly [infer Key]
  ? Key extends string
    ? `${Key}LogProb`
    : Key extends readonly [...infer Above extends string[], infer Last extends string]
      ? readonly [...Above, `${Last}LogProb`]
      : never
  : 'sampleLogProb';

type ValueOf<D> = D extends { sample(options: never): infer Value } ? Value : unknown;

type Written<Out extends readonly NestedKey[], D, Scores, ScoreKey> = Merged<
  Writes<Out, Out['length'] extends 1 ? ValueOf<D> : unknown>,
  [Scores] extends [true] ? Writes<[ScoreKey extends NestedKey ? ScoreKey : DefaultScoreKey<Out>]> : NoEntries
>;

type Settings = ProbabilisticOptions<readonly NestedKey[], AnyDistribution, boolean, NestedKey | undefined>;

const OPTIONS: (keyof Settings)[] = [
  'inKeys',
  'outKeys',
  'distributionClass',
  'distributionOptions',
  'defaultInteractionType',
  'returnLogProb',
  'logProbKey',
  'nEmpiricalEstimate',
];

/** A probabilistic module of any kind. */
export type AnyProbabilisticModule = ProbabilisticTensorDictModule<readonly NestedKey[], AnyDistribution>;

/** The function from the entries of the in keys to the distribution, and the head if there is one. */
function makerFor(options: Settings, names: readonly string[]): [(inputs: tf.Tensor[]) => unknown, object?] {
  const { distribution, distributionClass, distributionOptions } = options;
  if ([distribution, distributionClass, options.head].filter(Boolean).length > 1) {
    throw new InputTypeError(
      'ProbabilisticTensorDictModule takes only one of distributionClass, distribution and head.',
    );
  }
  if (options.head) {
    const head = asHead(options.head);
    return [([output, ...others]) => head.distribution(output, ...others), head];
  }
  if (new Set(names).size < names.length) {
    throw new InputTypeError(`The parameters ${showKeys(names)} repeat a name. Give inKeys as an object of names.`);
  }
  const byName = (inputs: tf.Tensor[]): Record<string, tf.Tensor> =>
    Object.fromEntries(names.map((name, i) => [name, inputs[i]]));
  if (distribution) return [(inputs) => distribution(byName(inputs))];
  if (!distributionClass) return [([loc]) => new Deterministic({ loc, ...distributionOptions })];
  return [(inputs) => new distributionClass({ ...byName(inputs), ...distributionOptions } as never)];
}

/**
 * Makes a distribution from entries of a tensordict, and writes a draw or a statistic of it.
 *
 * @example
 * ```ts
 * import { Normal } from '@tensorweave/distributions';
 * import { ProbabilisticTensorDictModule } from '@tensorweave/nn';
 * import { selectBackend, TensorDict } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * const keys = { inKeys: ['loc', 'scale'], outKeys: ['z'] } as const;
 * using latent = new ProbabilisticTensorDictModule({ distributionClass: Normal, ...keys });
 * using td = new TensorDict({ loc: [1, 2], scale: [1, 1] }, { batchSize: [2] });
 * console.log(latent.forward(td).get('z').arraySync()); // => [1, 2]
 * ```
 */
export class ProbabilisticTensorDictModule<
  const Out extends readonly NestedKey[] = readonly NestedKey[],
  D extends AnyDistribution = Distribution,
  const Scores extends boolean = false,
  const ScoreKey extends NestedKey | undefined = undefined,
> extends TensorDictModuleBase<Written<Out, D, Scores, ScoreKey>> {
  /** The keys of the value: `outKeys` without the log-probability. */
  readonly sampleKeys: readonly NestedKey[];
  readonly logProbKey: NestedKey;
  readonly returnLogProb: boolean;
  readonly defaultInteractionType: InteractionType;
  private readonly makeDistribution: (inputs: tf.Tensor[]) => unknown;
  private readonly nEmpiricalEstimate: number | undefined;
  private readonly weights: object;

  constructor(options: ProbabilisticOptions<Out, D, Scores, ScoreKey>) {
    refuseMisspelt(options, OPTIONS);
    const { keys, names = keys.map(lastPart) } = readInKeys(`${new.target.name}: inKeys`, options?.inKeys);
    const sampleKeys = keyList(`${new.target.name}: outKeys`, options.outKeys);
    if (sampleKeys.length === 0) throw new InputTypeError(`${new.target.name} needs at least one out key.`);
    const { returnLogProb = false, defaultInteractionType = InteractionType.DETERMINISTIC, uses } = options;
    const logProbKey = options.logProbKey ?? suffixed(sampleKeys.length === 1 ? sampleKeys[0] : 'sample', LOG_PROB);
    super({ ...options, inKeys: keys, outKeys: returnLogProb ? [...sampleKeys, logProbKey] : sampleKeys });
    this.sampleKeys = sampleKeys;
    this.logProbKey = logProbKey;
    this.returnLogProb = returnLogProb;
    this.defaultInteractionType = checkInteractionType('defaultInteractionType', defaultInteractionType);
    this.nEmpiricalEstimate = options.nEmpiricalEstimate;
    const [make, head] = makerFor(options, names);
    this.makeDistribution = make;
    this.weights = { head, uses };
    this.hold(uses);
  }

  /** The parts' own log-probabilities are written under keys that `outKeys` does not list. */
  override get isOpaque(): boolean {
    return this.returnLogProb && !compositeLpAggregate();
  }

  /** The distribution that the entries of `td` describe. It is the caller's. */
  getDist(td: TensorCollection): D {
    const source = this.checked(td);
    return tidy(() => {
      const distribution = this.makeDistribution(this.inKeys.map((key) => this.read(source, key)));
      if (distribution instanceof Distribution) return distribution as D;
      throw new InputTypeError(`${this.label} needs a Distribution, but made ${describe(distribution)}.`);
    });
  }

  /** The log-probability of the value that `td` holds, under `dist` or else `getDist(td)`. It is the caller's. */
  logProb<Result extends tf.Tensor | TensorDict = tf.Tensor>(
    td: TensorCollection,
    { dist }: { dist?: D } = {},
  ): NoInfer<Result> {
    return tidy(() => {
      const [source, distribution] = [this.checked(td), dist ?? this.getDist(td)];
      return distribution.logProb(this.storedValue(source, distribution));
    }) as Result;
  }

  /** Each of `sampleKeys` with the distribution of its entry. They are lent by `distribution`. */
  partsOf(distribution: AnyDistribution): [NestedKey, AnyDistribution][] {
    if (!(distribution instanceof CompositeDistribution) || !this.spreads(distribution)) {
      return [[this.sampleKeys[0], distribution]];
    }
    return this.partKeys(distribution).map((key, i) => [key, distribution.parts[i]]);
  }

  protected override failsCleanly(): boolean {
    return true;
  }

  protected run(td: TensorDict, { seed }: ForwardOptions): TensorDict {
    const distribution = this.getDist(td);
    const isStored = this.returnLogProb && skipExisting() && this.sampleKeys.every((key) => td.has(key));
    const [value, logProb] = isStored
      ? [this.storedValue(td, distribution)]
      : this.interact(distribution, td.batchSize, seed);
    const entries = isStored ? [] : this.entriesFor(value, distribution);
    if (!this.returnLogProb) return writeEntries(td, entries, this);
    const score = logProb ?? withCompositeLpAggregate(true, () => distribution.logProb(value));
    writeEntries(td, [...entries, [this.logProbKey, score]], this);
    if (distribution instanceof CompositeDistribution && !compositeLpAggregate()) {
      const { keys } = distribution;
      const scores = distribution.logProbComposite(value as TensorDict);
      const inLevel = (key: NestedKey): NestedKey => [this.sampleKeys[0], key].flat();
      (this.spreads(distribution) ? this.partKeys(distribution) : keys.map(inLevel)).forEach((key, i) =>
        td.set(suffixed(key, LOG_PROB), scores.get(suffixed(keys[i], LOG_PROB))),
      );
    }
    return td;
  }

  [PARTS](): object {
    return this.weights;
  }

  /** The value, and its log-probability where drawing gives that too. */
  private interact(distribution: AnyDistribution, batchSize: Shape, seed?: Seed): [unknown, tf.Tensor?] {
    const type = interactionType() ?? this.defaultInteractionType;
    // A distribution that all rows share still gives each row a value.
    const sampleShape = distribution.batchShape.length === 0 ? batchSize : [];
    const seeded = (): Seed => {
      if (seed !== undefined) return seed;
      throw new InputError(`${this.label} draws at random, so it needs a seed: forward(td, { seed }).`);
    };
    if (type === InteractionType.RANDOM) {
      const options = { seed: seeded(), sampleShape };
      return this.returnLogProb ? distribution.sampleAndLogProb(options) : [distribution.sample(options)];
    }
    const count = this.nEmpiricalEstimate;
    const estimate = (): unknown => {
      const draws = distribution.sample({ seed: seeded(), sampleShape: count });
      return isTensorCollection(draws) ? draws.float().mean(0) : ops.mean(ops.cast(draws as tf.Tensor, 'float32'), 0);
    };
    let value: unknown;
    if (type === InteractionType.DETERMINISTIC) value = deterministicValue(distribution);
    else if (type === InteractionType.MEAN && count) value = ifKnown(distribution, 'mean') ?? estimate();
    else value = distribution[type]();
    if (sampleShape.length === 0) return [value];
    if (isTensorCollection(value)) return [value.expand(sampleShape)];
    return [tree.map(value, (leaf) => ops.broadcastTo(leaf, [...sampleShape, ...leaf.shape]))];
  }

  /** Whether the parts of a composite go to the out keys one by one. */
  private spreads({ keys }: CompositeDistribution): boolean {
    return this.sampleKeys.length > 1 || showKeys(keys) === showKeys(this.sampleKeys);
  }

  /** The out key of each part: its own name if all are listed, and otherwise the key at its position. */
  private partKeys({ keys }: CompositeDistribution): readonly NestedKey[] {
    if (keys.length !== this.sampleKeys.length) {
      throw new InputError(
        `${this.label} needs an out key for each of the parts ${showKeys(keys)}, or one for them all.`,
      );
    }
    const listed = this.sampleKeys.map((key) => showKeys([key]));
    return keys.every((key) => listed.includes(showKeys([key]))) ? keys : this.sampleKeys;
  }

  private entriesFor(value: unknown, distribution: AnyDistribution): [NestedKey, unknown][] {
    if (distribution instanceof CompositeDistribution && this.spreads(distribution)) {
      return this.partKeys(distribution).map((key, i) => [key, (value as TensorDict).get(distribution.keys[i])]);
    }
    if (this.sampleKeys.length === 1) return [[this.sampleKeys[0], value]];
    throw new InputError(`${this.label} has several out keys, which only a CompositeDistribution can fill.`);
  }

  private storedValue(td: TensorDict, distribution: AnyDistribution): unknown {
    if (!(distribution instanceof CompositeDistribution) || !this.spreads(distribution)) {
      const value = this.read<unknown>(td, this.sampleKeys[0]);
      return isTensorCollection(value) && !(distribution instanceof CompositeDistribution) ? value.toDict() : value;
    }
    const values = this.partKeys(distribution).map((key) => this.read<unknown>(td, key));
    return new TensorDict(new Map(distribution.keys.map((key, i) => [key, values[i]])));
  }
}
