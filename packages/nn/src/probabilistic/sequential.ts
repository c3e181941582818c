import { tidy } from '@tensorweave/backend';
import type { tf } from '@tensorweave/backend';
import type { AnyDistribution } from '@tensorweave/distributions';
import { InputTypeError } from '@tensorweave/host/internal';
import type { NestedKey, TensorCollection, TensorDict } from '@tensorweave/tensordict';
import { missingKey } from '../core/keys.js';
import { type AnyModule, type ForwardOptions, workingCopy } from '../modules/base.js';
import { optionsAt, type SequentialOptions, type Steps, TensorDictSequential } from '../modules/sequential.js';
import { CompositeDistribution } from './composite.js';
import { type AnyProbabilisticModule, ProbabilisticTensorDictModule } from './module.js';

export interface ProbabilisticSequentialOptions<Composite extends boolean = boolean> extends SequentialOptions {
  /** Let `getDist` and `logProb` cover every probabilistic module, each given the values before it, not only the last. */
  returnComposite?: Composite;
}

type DistributionOf<Modules, Composite> = [Composite] extends [true]
  ? CompositeDistribution
  : Modules extends readonly [...unknown[], { getDist(td: never): infer D }]
    ? D
    : AnyDistribution;

type Seeded = Pick<ForwardOptions, 'seed'>;

const isProbabilistic = (module: unknown): module is AnyProbabilisticModule =>
  module instanceof ProbabilisticTensorDictModule;

/** The modules with nested sequences opened, each with the options that `forward` would give it. */
function flattened(module: AnyModule, options: Seeded = {}): [AnyModule, Seeded][] {
  const inner = module instanceof TensorDictSequential ? module.modules : [];
  const opened = inner.flatMap((each, i) => flattened(each, optionsAt(options, i)));
  return opened.some(([each]) => isProbabilistic(each)) ? opened : [[module, options]];
}

function whyNotProbabilistic(steps: readonly unknown[], returnComposite?: boolean): string | undefined {
  const modules = steps.flatMap((step) => flattened(step as AnyModule)).map(([module]) => module);
  if (!modules.some(isProbabilistic)) return 'needs a ProbabilisticTensorDictModule. Use TensorDictSequential.';
  if (returnComposite || isProbabilistic(modules.at(-1))) return undefined;
  return 'must end with its probabilistic module. Reorder the modules, or pass { returnComposite: true }.';
}

/**
 * A sequence that ends with a probabilistic module, or with `returnComposite` has any number of them.
 *
 * @example
 * ```ts
 * import * as nn from '@tensorweave/nn';
 * import { selectBackend, TensorDict, tf } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * const head = nn.heads.categorical(3);
 * using policy = new nn.ProbabilisticTensorDictSequential([
 *   new nn.TensorDictModule(nn.mlp([4, head.size], { seed: 0 }), { inKeys: ['obs'], outKeys: ['h'] }),
 *   new nn.ProbabilisticTensorDictModule({ head, inKeys: ['h'], outKeys: ['action'] }),
 * ]);
 * using td = new TensorDict({ obs: tf.zeros([1, 4]), action: [2] }, { batchSize: [1] });
 * console.log(policy.logProb(td).arraySync()); // => [-1.098…]
 * ```
 */
export class ProbabilisticTensorDictSequential<
  const Modules extends Steps = Steps,
  const Composite extends boolean = false,
> extends TensorDictSequential<Modules> {
  readonly returnComposite: boolean;

  constructor(modules: Modules, options: ProbabilisticSequentialOptions<Composite> = {}) {
    const problem = whyNotProbabilistic(Object.values(modules ?? {}), options.returnComposite);
    if (problem) throw new InputTypeError(`ProbabilisticTensorDictSequential ${problem}`);
    super(modules, options);
    this.returnComposite = options.returnComposite ?? false;
  }

  /**
   * The distribution given `td`, which is left as it is. An earlier probabilistic module keeps the value that `td` has
   * for it, and otherwise runs. The result is the caller's.
   */
  getDist(td: TensorCollection, options?: Seeded): DistributionOf<Modules, Composite>;
  getDist(td: TensorCollection, options?: Seeded): unknown {
    return tidy(() => this.walk(workingCopy(this.checked(td)), options, true).distribution);
  }

  /** Runs all but the last probabilistic module on `td`, which then has the parameters of the distribution. */
  getDistParams(td: TensorCollection, options?: Seeded): TensorDict {
    const source = this.checked(td);
    return tidy(() => this.undoingOnThrow(source, () => this.walk(source, options, false).td));
  }

  /** The distribution of the last probabilistic module, from parameters that `td` has already. */
  buildDistFromParams(td: TensorCollection): DistributionOf<Modules, false>;
  buildDistFromParams(td: TensorCollection): unknown {
    return this.probabilisticModules.at(-1)!.getDist(td);
  }

  /** The log-probability of the values that `td` holds, under `getDist(td)`. It is the caller's. */
  logProb<Result extends tf.Tensor | TensorDict = tf.Tensor>(td: TensorCollection, options?: Seeded): NoInfer<Result> {
    const source = this.checked(td);
    const scored = this.probabilisticModules.slice(this.returnComposite ? 0 : -1);
    const absent = scored.flatMap((module) => module.sampleKeys).find((key) => !source.has(key));
    if (absent) throw missingKey(this.label, absent, source);
    return tidy(() => {
      const dist = this.getDist(source, options) as AnyDistribution;
      return this.returnComposite ? dist.logProb(source) : scored[0].logProb(source, { dist });
    }) as Result;
  }

  protected override sequenceOf(modules: Record<string, AnyModule>, options: SequentialOptions): TensorDictSequential {
    if (whyNotProbabilistic(Object.values(modules), this.returnComposite)) return super.sequenceOf(modules, options);
    return new ProbabilisticTensorDictSequential<Steps, boolean>(modules, options);
  }

  private get probabilisticModules(): AnyProbabilisticModule[] {
    return flattened(this).flatMap(([module]) => (isProbabilistic(module) ? [module] : []));
  }

  /** Runs the modules up to the last probabilistic one. Call it inside a tidy. */
  private walk(start: TensorDict, options: Seeded | undefined, builds: boolean) {
    const steps = flattened(this, options);
    const last = steps.findLastIndex(([module]) => isProbabilistic(module));
    const parts = new Map<NestedKey, AnyDistribution>();
    let [td, distribution] = [start, undefined as AnyDistribution | undefined];
    steps.slice(0, last + 1).forEach(([module, seeded], i) => {
      if (isProbabilistic(module)) {
        if (builds && (i === last || this.returnComposite)) {
          distribution = module.getDist(td);
          for (const [key, part] of module.partsOf(distribution)) parts.set(key, part);
        }
        if (i === last || module.sampleKeys.every((key) => td.has(key))) return;
      }
      td = this.runStep(module, td, seeded);
    });
    if (!builds || !this.returnComposite) return { td, distribution };
    return { td, distribution: CompositeDistribution.fromDistributions(parts, { batchSize: td.batchSize }) };
  }
}
