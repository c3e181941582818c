import { random, tf, tidy, tree } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import { asDistribution } from '../core/adapters.js';
import { Distribution } from '../core/distribution.js';
import type { AnyDistribution, EventShape, Input, SampleOptions } from '../core/distribution.js';
import { drawAndScoreAs, drawAs } from '../core/draws.js';
import { registerKL, requireAlike } from '../core/kl-registry.js';
import { mapNest } from '../core/nests.js';
import { trailing } from '../core/shapes.js';
import type { Shape } from '../core/shapes.js';
import { toShape } from '../math/axes.js';
import { add } from '../math/ops.js';
import { mapEvents } from './events.js';

/** Distributions in arrays and objects, nested freely. */
export type Nest = AnyDistribution | readonly Nest[] | { readonly [key: string]: Nest };

/** The same nest, with the values of its distributions. */
export type ValueOf<Parts> = Nest extends Parts
  ? unknown
  : Parts extends { sample(options: SampleOptions): infer Value }
    ? Value
    : { -readonly [Key in keyof Parts]: ValueOf<Parts[Key]> };

const isEnd = (value: unknown): value is AnyDistribution =>
  !Array.isArray(value) && (!tree.isPlainObject(value) || typeof value.logProb === 'function');

/**
 * Independent distributions side by side. Values and `eventShape` nest as they do, and their batch shapes broadcast.
 *
 * @example
 * ```ts
 * import { selectBackend } from '@tensorweave/backend';
 * import { Bernoulli, Joint, Normal } from '@tensorweave/distributions';
 *
 * await selectBackend();
 * const policy = new Joint({ move: new Normal({ loc: 0, scale: 1 }), grip: new Bernoulli({ probs: 0.5 }) });
 * const action = policy.sample({ seed: 0, sampleShape: 3 });
 * console.log(action.move.shape, action.grip.dtype, policy.logProb(action).shape); // => [3] int32 [3]
 * ```
 */
export class Joint<const Parts extends Nest = Nest> extends Distribution<ValueOf<Parts>> {
  declare readonly distributions: Parts;

  constructor(distributions: Parts) {
    super();
    const adapt = (part: AnyDistribution, _: unknown, path: string): unknown =>
      asDistribution(part, `Joint: the part at "${path}"`);
    this.holdPart('distributions', mapNest(distributions, isEnd, adapt) as object);
    if (this.listParts(() => 0).length === 0) this.refuse('distributions must hold at least one.');
  }

  override get eventShape(): EventShape<ValueOf<Parts>> {
    return mapNest(this.distributions, isEnd, (part) => part.eventShape) as EventShape<ValueOf<Parts>>;
  }

  override get isReparameterized(): boolean {
    return this.listParts((part) => part.isReparameterized).every(Boolean);
  }

  protected draw(key: RandomKey, shape: Shape): ValueOf<Parts> {
    let position = 0;
    return this.eachPart((part) => drawAs(part, random.foldIn(key, position++), shape));
  }

  protected override drawAndScore(key: RandomKey, shape: Shape): [ValueOf<Parts>, tf.Tensor] {
    const logProbs: tf.Tensor[] = [];
    const value = this.eachPart((part) => {
      const [draw, logProb] = drawAndScoreAs(part, random.foldIn(key, logProbs.length), shape);
      logProbs.push(logProb);
      return draw;
    });
    return [value, total(logProbs)];
  }

  logProb(value: Input<ValueOf<Parts>>): tf.Tensor {
    return tf.tidy(() => total(this.listParts((part, x) => part.logProb(x), value)));
  }

  override logCdf(value: Input<ValueOf<Parts>>): tf.Tensor {
    return tf.tidy(() => total(this.listParts((part, x) => part.logCdf(x), value)));
  }

  override entropy(): tf.Tensor {
    return this.statistic(() => total(this.listParts((part) => part.entropy())));
  }

  override mean(): ValueOf<Parts> {
    return this.nestedStatistic('mean');
  }

  override median(): ValueOf<Parts> {
    return this.nestedStatistic('median');
  }

  override mode(): ValueOf<Parts> {
    return this.nestedStatistic('mode');
  }

  override variance(): ValueOf<Parts> {
    return this.nestedStatistic('variance');
  }

  override stddev(): ValueOf<Parts> {
    return this.nestedStatistic('stddev');
  }

  private nestedStatistic(name: 'mean' | 'median' | 'mode' | 'variance' | 'stddev'): ValueOf<Parts> {
    return tidy(() =>
      mapEvents(this, [this.eachPart((part) => part[name]())], ([x], rank) =>
        toShape(x, [...this.batchShape, ...trailing(x.shape, rank)]),
      ),
    );
  }

  private eachPart(visit: (part: AnyDistribution) => unknown): ValueOf<Parts> {
    return mapNest(this.distributions, isEnd, visit) as ValueOf<Parts>;
  }

  /** What `visit` gives for each part and, if a nest is passed, the entry at the same place in it. */
  private listParts<Result>(visit: (part: AnyDistribution, entry: unknown) => Result, ...nest: unknown[]): Result[] {
    const results: Result[] = [];
    const collect = (part: AnyDistribution, entries: unknown[], path: string): void => {
      if (entries.includes(undefined)) throw new InputError(`Joint: the argument has no entry "${path}".`);
      results.push(visit(part, entries[0]));
    };
    mapNest(this.distributions, isEnd, collect, nest);
    return results;
  }

  static {
    registerKL(Joint, Joint, (p, q) => {
      const counts = [p, q].map((joint) => joint.listParts(() => 0).length);
      requireAlike(p, q, 'number of parts', [counts[0], counts[1]]);
      return total(p.listParts((part, other) => part.klDivergence(other as AnyDistribution), q.distributions));
    });
  }
}

const total = (terms: tf.Tensor[]): tf.Tensor => terms.reduce((sum, term) => add(sum, term));
