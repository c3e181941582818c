import { ops, random, tidy } from '@tensorweave/backend';
import type { RandomKey, Seed, tf } from '@tensorweave/backend';
import { TraceError } from '@tensorweave/host/internal';
import { ShapeError, stack } from '@tensorweave/tensordict';
import type { TensorCollection, TensorDict } from '@tensorweave/tensordict';
import { checkInteger, showShape } from '@tensorweave/tensordict/internal';
import { vmap } from '@tensorweave/transforms';
import { isTraining } from '../core/modes.js';
import { noteRun } from '../core/regularizers.js';
import { matchWeights } from '../params/convert.js';
import { initialParams } from '../params/initial.js';
import { TensorDictParams } from '../params/tensor-dict-params.js';
import { PARTS, penaltiesOf } from '../params/weights.js';
import { withParams } from '../params/with-params.js';
import { type ForwardOptions, TensorDictModuleBase, workingCopy } from './base.js';
import { requireModule } from './wrappers.js';

export interface EnsembleOptions {
  numCopies: number;
  /** Decides the weights of the copies; 0 by default. */
  seed?: Seed;
  /** With `false` the input already has a first batch dim of `numCopies`, as after another ensemble. */
  expandInput?: boolean;
  /** Gives the weights of one copy. It receives those that the layers' initializers drew, and runs inside a tidy. */
  init?: (params: TensorDict, key: RandomKey) => TensorCollection;
  /** With `false` the copies run one after another, for what `vmap` cannot map, such as dropout. */
  vectorize?: boolean;
  name?: string;
}

type Outcome = [result: TensorDict, statistics: tf.Tensor[]];
type RunCopy = (params: TensorDict, input: TensorDict, key: RandomKey) => Outcome;

/**
 * Copies of a module with weights of their own, run as one through `vmap`. `forward` gives a new tensordict, which is
 * the caller's, with the batch size `[numCopies, ...batchSize]`.
 *
 * @example
 * ```ts
 * import { EnsembleModule, mlp, TensorDictModule } from '@tensorweave/nn';
 * import { selectBackend, TensorDict, tf } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * const critic = new TensorDictModule(mlp([4, 1], { seed: 0 }), { inKeys: ['obs'], outKeys: ['value'] });
 * using critics = new EnsembleModule(critic, { numCopies: 5, seed: 0 });
 * using td = new TensorDict({ obs: tf.ones([2, 4]) }, { batchSize: [2] });
 * console.log(critics.forward(td).get('value').shape); // => [5, 2, 1]
 * ```
 */
export class EnsembleModule<Written = unknown> extends TensorDictModuleBase<Written> {
  /** The weights of all copies, with the batch size `[numCopies]`. Those of `module` are not used. */
  readonly params: TensorDictParams;
  readonly numCopies: number;
  private readonly expandInput: boolean;
  private readonly vectorize: boolean;
  /** The weights that layers write and no optimizer does, such as moving statistics. */
  private readonly statistics: string[][];

  constructor(
    readonly module: TensorDictModuleBase<Written>,
    options: EnsembleOptions,
  ) {
    const { inKeys, outKeys } = requireModule('EnsembleModule', module);
    super({ inKeys, outKeys, name: options?.name });
    this.numCopies = checkInteger('EnsembleModule: numCopies', options?.numCopies, 1);
    this.expandInput = options.expandInput ?? true;
    this.vectorize = options.vectorize ?? true;
    const { seed = 0, init = (params) => params } = options;
    const statistics: string[][] = [];
    // Kept, as the variables of a layer are, even if a tidy is open.
    this.params = tidy(() => {
      const copies = random.split(seed, this.numCopies).map((key) => {
        const [first, second] = random.split(key);
        return init(initialParams(module, { seed: first }), second) as TensorDict;
      });
      const weights = matchWeights('EnsembleModule', copies[0], module);
      const params = new TensorDictParams(stack(copies));
      for (const { path } of weights.filter(({ value }) => !(value as tf.Variable).trainable)) {
        (params.getTensor(path) as tf.Variable).trainable = false;
        statistics.push(path);
      }
      return params;
    }).keep();
    this.statistics = statistics;
    this.hold([module, this.params]);
  }

  override get isOpaque(): boolean {
    return true;
  }

  /** As of a tfjs layer: the terms that regularizers add to a loss, here for every copy. They are the caller's. */
  calculateLosses(): tf.Tensor[] {
    return tidy(() => {
      if (penaltiesOf(this.module).length === 0) return [];
      return this.params.unbind().flatMap((copy) => withParams(this.module, copy, () => penaltiesOf(this.module)));
    });
  }

  protected run(td: TensorDict, { seed }: ForwardOptions): TensorDict {
    if (!this.expandInput && td.batchSize[0] !== this.numCopies) {
      throw new ShapeError(
        `${this.label}: the batch size ${showShape(td.batchSize)} must start with ${this.numCopies}, or set expandInput.`,
      );
    }
    noteRun(this);
    const written = isTraining() ? this.statistics : [];
    const runCopy = (params: TensorDict, input: TensorDict, key: RandomKey): Outcome => {
      const copy = workingCopy(input);
      const run = (): TensorDict => this.module.forward(copy, { seed: seed === undefined ? seed : key, out: copy });
      return [withParams(this.module, params, run), written.map((path) => params.getTensor(path))];
    };
    const keys = random.split(seed ?? 0, this.numCopies);
    const [result, statistics] = this.vectorize ? this.mapped(runCopy, td, keys) : this.looped(runCopy, td, keys);
    written.forEach((path, i) => this.params.set_(path, statistics[i]));
    return this.expandInput ? result : td.update(this.module.isOpaque ? result : result.select(...this.module.outKeys));
  }

  [PARTS](): object {
    return this.params;
  }

  private mapped(runCopy: RunCopy, td: TensorDict, keys: RandomKey[]): Outcome {
    try {
      return vmap(runCopy, { inAxes: [0, this.expandInput ? null : 0, 0] })(this.params, td, keys);
    } catch (error) {
      if (!(error instanceof Error && error.message.startsWith('vmap '))) throw error;
      throw new TraceError(`${this.label}: ${error.message} Or pass { vectorize: false }.`, { cause: error });
    }
  }

  private looped(runCopy: RunCopy, td: TensorDict, keys: RandomKey[]): Outcome {
    const outcomes = keys.map((key, i) => runCopy(this.params.at(i), this.expandInput ? td : td.at(i), key));
    const statistics = outcomes[0][1].map((_, i) => ops.stack(outcomes.map(([, each]) => each[i])));
    return [stack(outcomes.map(([result]) => result)), statistics];
  }
}
