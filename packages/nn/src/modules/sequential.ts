import { random } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import { KeyError, LazyStackedTensorDict } from '@tensorweave/tensordict';
import type { NestedKey, TensorDict } from '@tensorweave/tensordict';
import { refuseMisspelt } from '@tensorweave/tensordict/internal';
import { describe } from '../core/describe.js';
import { contains, keyList, overlap, showKey, showKeys, uniqueKeys } from '../core/keys.js';
import type { WrittenByAll } from '../core/types.js';
import { PARTS } from '../params/weights.js';
import { type AnyModule, type ForwardOptions, type ModuleOptions, TensorDictModuleBase } from './base.js';
import { requireModule, type TensorDictFunction, WrapModule } from './wrappers.js';

type Step = AnyModule | TensorDictFunction;

/** Modules in order, with or without names. A function counts as a `WrapModule`. */
export type Steps = readonly Step[] | Readonly<Record<string, Step>>;

export interface SequentialOptions extends ModuleOptions {
  /** Skip a module whose in keys are missing. In a lazy stack, it runs on the members that have them. */
  partialTolerant?: boolean;
  /** As by `selectOutKeys`. */
  selectedOutKeys?: readonly NestedKey[];
}

const overlapsAny = (keys: readonly NestedKey[], others: readonly NestedKey[]): boolean =>
  keys.some((key) => others.some((other) => overlap(key, other)));

/** The keys that some module reads before any has written them. */
function neededKeys(modules: readonly AnyModule[]): NestedKey[] {
  const written: NestedKey[] = [];
  const needed = modules.flatMap((module) => {
    const unmet = module.inKeys.filter((key) => !overlapsAny([key], written));
    written.push(...module.outKeys);
    return unmet;
  });
  return uniqueKeys(needed);
}

/** The options for the module at a position, which has a random key of its own. */
export function optionsAt(options: ForwardOptions, position: number): ForwardOptions {
  return options.seed === undefined ? options : { ...options, seed: random.foldIn(options.seed, position) };
}

/**
 * Runs modules one after another on one tensordict.
 *
 * @example
 * ```ts
 * import { mlp, TensorDictModule, TensorDictSequential } from '@tensorweave/nn';
 * import { selectBackend, TensorDict, tf } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * using net = new TensorDictSequential([
 *   new TensorDictModule(mlp([4, 3], { seed: 0 }), { inKeys: ['x'], outKeys: ['logits'] }),
 *   new TensorDictModule((logits) => tf.argMax(logits, -1), { inKeys: ['logits'], outKeys: ['label'] }),
 * ]);
 * using td = new TensorDict({ x: tf.ones([5, 4]) }, { batchSize: [5] });
 * console.log(net.inKeys, net.forward(td).get('label').shape); // => ['x'] [5]
 * ```
 */
export class TensorDictSequential<const Modules extends Steps = Steps> extends TensorDictModuleBase<
  WrittenByAll<Modules>
> {
  readonly modules: readonly AnyModule[];
  /** The name of each module, which for a list is its position. */
  readonly names: readonly string[];
  protected readonly settings: SequentialOptions;
  /** The first part of each out key. */
  private readonly roots: readonly string[];

  constructor(modules: Modules, options: SequentialOptions = {}) {
    if (typeof modules !== 'object' || modules === null || modules instanceof TensorDictModuleBase) {
      throw new InputTypeError(
        `${new.target.name} takes a list or an object of modules, but got ${describe(modules)}.`,
      );
    }
    refuseMisspelt(options, ['partialTolerant', 'selectedOutKeys']);
    const steps = Object.values(modules).map((step: Step) =>
      typeof step === 'function' ? new WrapModule(step) : requireModule(new.target.name, step),
    );
    super({ ...options, inKeys: neededKeys(steps), outKeys: uniqueKeys(steps.flatMap((step) => step.outKeys)) });
    this.modules = steps;
    this.names = Object.keys(modules);
    this.settings = options;
    this.roots = [...new Set(this.outKeys.map((key) => [key].flat()[0]))];
    if (options.selectedOutKeys) this.selectOutKeys(...options.selectedOutKeys);
    this.hold(steps);
  }

  get length(): number {
    return this.modules.length;
  }

  override get isOpaque(): boolean {
    return this.modules.some((module) => module.isOpaque);
  }

  /** The module at a position, which may count from the end, or with a name. */
  at(which: number | string): AnyModule {
    const module = typeof which === 'number' ? this.modules.at(which) : this.modules[this.names.indexOf(which)];
    if (module) return module;
    throw new KeyError(`${this.label} has no module ${describe(which)}. Its modules are ${showKeys(this.names)}.`);
  }

  [Symbol.iterator](): Iterator<AnyModule> {
    return this.modules[Symbol.iterator]();
  }

  /** Some of the modules, chosen as by `Array.slice`. The result shares their weights, and needs no `dispose`. */
  slice(start?: number, end?: number): TensorDictSequential {
    return this.view([...this.modules.keys()].slice(start, end));
  }

  /**
   * The modules that can run given `inKeys`, by default all, and on which `outKeys` depend, by default all.
   * The result shares their weights, and needs no `dispose`.
   */
  selectSubsequence(
    keys: { inKeys?: readonly NestedKey[]; outKeys?: readonly NestedKey[] } = {},
  ): TensorDictSequential {
    refuseMisspelt(keys, ['inKeys', 'outKeys']);
    const available = keyList(`${this.label}: inKeys`, keys.inKeys ?? this.inKeys);
    const given = [...available];
    const runnable = [...this.modules.keys()].filter((position) => {
      const { inKeys, outKeys } = this.modules[position];
      // A module that would only compute what is given is not needed.
      const isGiven = (key: NestedKey): boolean => given.some((own) => contains(own, key));
      const isNeedless = outKeys.length > 0 && outKeys.every(isGiven) && !overlapsAny(outKeys, this.inKeys);
      if (isNeedless || !inKeys.every((key) => overlapsAny([key], available))) return false;
      available.push(...outKeys);
      return true;
    });
    const kept = keys.outKeys ? this.leadingTo(keyList(`${this.label}: outKeys`, keys.outKeys), runnable) : runnable;
    const unmet = keys.outKeys?.find((key) => !overlapsAny([key], available));
    if (kept.length > 0 && !unmet) return this.view(kept);
    throw new KeyError(
      `${this.label} cannot compute ${unmet ? showKey(unmet) : 'anything'} from ${showKeys(given)}. Give other keys.`,
    );
  }

  /** If it only adds entries at the top level, removing them undoes it, which is cheaper than a copy. */
  protected override failsCleanly(td: TensorDict): boolean {
    return !(td instanceof LazyStackedTensorDict) && this.roots.every((root) => !td.has(root));
  }

  protected run(td: TensorDict, options: ForwardOptions): TensorDict {
    const runAll = (): TensorDict =>
      this.modules.reduce((current, module, i) => this.runStep(module, current, optionsAt(options, i)), td);
    // Otherwise `td` is a copy.
    return this.isOpaque || this.failsCleanly(td) ? this.undoingOnThrow(td, runAll) : runAll();
  }

  /** Gives `work()`. If it throws, the out keys of `td` are put back as they were. Call it inside a tidy. */
  protected undoingOnThrow<Result>(td: TensorDict, work: () => Result): Result {
    const undo = this.undoFor(td);
    try {
      return work();
    } catch (error) {
      undo();
      throw error;
    }
  }

  [PARTS](): object {
    return Object.fromEntries(this.names.map((name, i) => [name, this.modules[i]]));
  }

  protected runStep(module: AnyModule, td: TensorDict, options: ForwardOptions): TensorDict {
    if (!this.settings.partialTolerant || module.inKeys.every((key) => td.has(key))) {
      return module.forward(td, { ...options, out: td });
    }
    if (td instanceof LazyStackedTensorDict) {
      td.tensorDicts.forEach((member, i) => this.runStep(module, member, optionsAt(options, i)));
    }
    return td;
  }

  /** A sequence of some of the modules. A subclass keeps its class where it can. */
  protected sequenceOf(modules: Record<string, AnyModule>, options: SequentialOptions): TensorDictSequential {
    return new TensorDictSequential<Steps>(modules, options);
  }

  private undoFor(td: TensorDict): () => void {
    if (td instanceof LazyStackedTensorDict) {
      const undos = td.tensorDicts.map((member) => this.undoFor(member));
      return () => undos.forEach((undo) => undo());
    }
    const present = this.roots.filter((root) => td.has(root));
    const saved = present.length > 0 ? td.select(...present) : undefined;
    return () => {
      for (const root of td.isLocked ? [] : this.roots) {
        if (saved?.has(root)) td.set(root, saved.getEntry(root));
        else if (td.has(root)) td.delete(root);
      }
    };
  }

  private view(positions: readonly number[]): TensorDictSequential {
    const modules = Object.fromEntries(positions.map((i) => [this.names[i], this.modules[i]]));
    return this.sequenceOf(modules, { ...this.settings, selectedOutKeys: undefined }).asView();
  }

  /** A function that states no keys stays, and so does all before it, since it may read and write anything. */
  private leadingTo(outKeys: readonly NestedKey[], positions: readonly number[]): number[] {
    let wanted: NestedKey[] | 'all' = [...outKeys];
    const needed = positions.toReversed().filter((position) => {
      const module = this.modules[position];
      if (module.isOpaque && module.outKeys.length === 0) wanted = 'all';
      if (wanted === 'all') return true;
      if (!overlapsAny(module.outKeys, wanted)) return false;
      wanted = [...wanted.filter((key) => !module.outKeys.some((own) => contains(own, key))), ...module.inKeys];
      return true;
    });
    return needed.reverse();
  }
}
