import { tidy } from '@tensorweave/backend';
import type { Seed, tf } from '@tensorweave/backend';
import { isTensorClass } from '@tensorweave/tensorclass';
import { DisposedError, KeyError } from '@tensorweave/tensordict';
import type { Merged, NestedKey, Selected, TensorCollection, TensorDict } from '@tensorweave/tensordict';
import { refuseMisspelt, sameShape } from '@tensorweave/tensordict/internal';
import { requireTensorDict } from '../core/describe.js';
import { contains, IGNORED, keyList, missingKey, overlap, showKey, showKeys } from '../core/keys.js';
import { skipExisting } from '../core/modes.js';
import type { WRITTEN } from '../core/types.js';
import { PARTS, trainableVariables } from '../params/weights.js';
import { claim, disposablesIn, freeIfUnclaimed, isClaimed, release } from './claims.js';

export interface ModuleOptions {
  /** For error messages. */
  name?: string;
  /** With `false`, `forward` leaves its argument alone, and gives a new tensordict with only the out keys. */
  inplace?: boolean;
}

export interface ForwardOptions {
  /** For modules that draw. Each module of a sequence gets a key of its own from it. */
  seed?: Seed;
  /** Write the out keys here instead. */
  out?: TensorCollection;
}

/** A module of any kind. */
export type AnyModule = TensorDictModuleBase<unknown>;

/** A copy that takes any key, even if `td` is locked or a tensorclass. */
export const workingCopy = (td: TensorDict): TensorDict => (isTensorClass(td) ? td.empty().update(td) : td.copy());

/**
 * Something that reads `inKeys` of a tensordict and writes `outKeys`. `Written` is the schema of what it writes.
 * A subclass passes its keys to `super` and defines `run`. The layers, modules and variables in its fields are its
 * weights, and `dispose` frees them.
 */
export abstract class TensorDictModuleBase<out Written = unknown> {
  declare readonly [WRITTEN]: Written;
  readonly inKeys: readonly NestedKey[];
  readonly inplace: boolean;
  readonly #name: string | undefined;
  readonly #allOutKeys: readonly NestedKey[];
  #selected: readonly NestedKey[] | undefined;
  #claimed: ReturnType<typeof claim> = [];
  #isView = false;
  #isDisposed = false;

  constructor(options: ModuleOptions & { inKeys: readonly NestedKey[]; outKeys: readonly NestedKey[] }) {
    refuseMisspelt(options, ['inKeys', 'outKeys', 'inplace']);
    this.inKeys = keyList(`${new.target.name}: inKeys`, options?.inKeys);
    this.#allOutKeys = keyList(`${new.target.name}: outKeys`, options.outKeys).filter((key) => key !== IGNORED);
    this.inplace = options.inplace ?? true;
    this.#name = options.name;
  }

  /** The keys that `forward` writes. */
  get outKeys(): readonly NestedKey[] {
    return this.#selected ?? this.#allOutKeys;
  }

  /** The class, the name and the keys, as errors give them. */
  get label(): string {
    const name = this.#name ? ` ${JSON.stringify(this.#name)}` : '';
    return `${this.constructor.name}${name} (${showKeys(this.inKeys)} → ${showKeys(this.#allOutKeys)})`;
  }

  /** Whether `run` may do more than write its out keys: write others, remove some, or give another tensordict. */
  get isOpaque(): boolean {
    return false;
  }

  /** The trainable variables that exist by now, lent: the list to give an optimizer. */
  get trainableVariables(): tf.Variable[] {
    return trainableVariables(this);
  }

  /** Writes the out keys into `td`, and returns it. It runs inside a tidy. */
  protected abstract run(td: TensorDict, options: ForwardOptions): TensorCollection;

  /** Whether `run` leaves `td` as it was when it throws. Otherwise it is given a copy. */
  protected failsCleanly(_td: TensorDict): boolean {
    return false;
  }

  /** Writes the out keys into `td`, and gives it back with those keys in its type. A call that throws writes none. */
  forward<S>(td: TensorCollection<S>, options?: ForwardOptions): TensorDict<Merged<S, Written>>;
  forward(td: TensorCollection, options: ForwardOptions = {}): unknown {
    const source = this.checked(td);
    refuseMisspelt(options, ['seed', 'out']);
    const { out, ...passed } = options;
    const target = out ? requireTensorDict(`${this.label}: out`, out) : this.inplace ? source : undefined;
    const skips = this.skips(source);
    let result!: TensorCollection;
    tidy(() => {
      if (target === source && !this.#selected && (skips || this.failsCleanly(source) || this.isOpaque)) {
        result = skips ? source : this.run(source, passed);
      } else result = this.commit(skips ? source : (this.run(workingCopy(source), passed) as TensorDict), target);
      return result === target ? undefined : result;
    });
    return result;
  }

  /** Keeps only these out keys from now on, so that the others are neither written nor overwritten. */
  selectOutKeys<const Keys extends readonly NestedKey[]>(
    ...keys: Keys
  ): TensorDictModuleBase<Selected<Written, Keys[number]>> & this;
  selectOutKeys(...keys: NestedKey[]): unknown {
    const selected = keyList(`${this.label}: the selected keys`, keys);
    const unknown = selected.find((key) => !this.#allOutKeys.some((own) => overlap(own, key)));
    if (unknown) throw new KeyError(`${this.label} does not write ${showKey(unknown)}. Select among its out keys.`);
    this.#selected = selected;
    return this;
  }

  /** Undoes `selectOutKeys`. */
  resetOutKeys(): this {
    this.#selected = undefined;
    return this;
  }

  /** Frees its layers and modules, but for those that another module holds too. One that is so held stays whole. */
  dispose(): void {
    if (this.#isDisposed || this.#isView || isClaimed(this)) return;
    this.#isDisposed = true;
    this.#claimed.forEach(release);
    const fields = PARTS in this ? [] : disposablesIn(Object.values(this));
    for (const part of new Set([...this.#claimed, ...fields])) freeIfUnclaimed(part);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  toString(): string {
    return this.label;
  }

  /** In a constructor: takes a share in layers and modules that others may hold too. */
  protected hold(parts: unknown): void {
    this.#claimed.push(...claim(parts));
  }

  /** Gives up its shares: it then works for as long as its parts live, and needs no `dispose`. */
  protected asView(): this {
    this.#claimed.splice(0).forEach(release);
    this.#isView = true;
    return this;
  }

  /** The entry, lent. If it is missing, the error names this module and the keys present. */
  protected read<Value = tf.Tensor>(td: TensorDict, key: NestedKey): Value {
    const value = td.get(key);
    if (value === undefined) throw missingKey(this.label, key, td);
    return value as Value;
  }

  protected checked(td: unknown): TensorDict {
    if (this.#isDisposed) throw new DisposedError(`${this.label} is disposed. Dispose it after its last use.`);
    return requireTensorDict(this.constructor.name, td, 'To pass tensors, use dispatch(module).');
  }

  private skips(td: TensorDict): boolean {
    const isDone = (key: NestedKey): boolean => td.has(key) && !this.inKeys.some((read) => contains(key, read));
    return skipExisting() && this.outKeys.length > 0 && this.outKeys.every(isDone);
  }

  private commit(result: TensorDict, target: TensorDict | undefined): TensorCollection {
    const written = this.isOpaque && !this.#selected ? result : result.select(...this.outKeys, { strict: false });
    // An ensemble adds a batch dim, which the input cannot take.
    if (!target || (this.isOpaque && !sameShape(target.batchSize, result.batchSize))) return workingCopy(written);
    return target.update(written);
  }
}
