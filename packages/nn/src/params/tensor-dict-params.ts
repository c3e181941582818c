import { tf, tidy } from '@tensorweave/backend';
import { TensorDict } from '@tensorweave/tensordict';
import type { Schema, Source, TensorDictOptions } from '@tensorweave/tensordict';
import { standIns } from './weights.js';

export interface TensorDictParamsOptions extends TensorDictOptions {
  /** Make the new variables untrainable, as for statistics. */
  noConvert?: boolean;
  /** Refuse new, removed and replaced entries. */
  lock?: boolean;
}

/**
 * A tensordict whose float32 entries are variables, also those that `set` and `update` add later. It frees the ones
 * that it made. What its methods compute is a plain tensordict, through which gradients reach the variables.
 */
export interface TensorDictParams<out S = unknown> extends TensorDict<S> {}

export interface TensorDictParamsConstructor {
  new <Src extends Source = object>(source?: Src, options?: TensorDictParamsOptions): TensorDictParams<Schema<Src>>;
  readonly prototype: TensorDictParams;
}

const untrainable = new WeakSet<object>();

/** Variables that were given stay as they are, frozen or not. */
function makeVariables(params: TensorDict): void {
  tidy(() => {
    const plain = params
      .items({ includeNested: true, leavesOnly: true })
      .filter(([, leaf]) => leaf.dtype === 'float32' && !(leaf instanceof tf.Variable) && !standIns.has(leaf));
    const made = new TensorDict(new Map(plain)).requiresGrad_().requiresGrad_(!untrainable.has(params));
    for (const [key] of plain) TensorDict.prototype.set.call(params, key, made.getTensor(key));
  });
}

export const TensorDictParams = class TensorDictParams extends TensorDict<object> {
  constructor(source: Source = {}, { noConvert = false, lock = false, ...options }: TensorDictParamsOptions = {}) {
    super(source, options);
    if (noConvert) untrainable.add(this);
    makeVariables(this);
    if (lock) this.lock_();
  }
} as unknown as TensorDictParamsConstructor;

for (const name of ['set', 'update'] as const) {
  const write = TensorDict.prototype[name] as (this: TensorDict, ...args: unknown[]) => unknown;
  function value(this: TensorDict, ...args: unknown[]): unknown {
    write.apply(this, args);
    makeVariables(this);
    return this;
  }
  Object.defineProperty(TensorDictParams.prototype, name, { value, writable: true, configurable: true });
}

Object.defineProperty(TensorDictParams.prototype, 'setDefault', {
  value(this: TensorDict, key: string, value: unknown): unknown {
    return (this.has(key) ? this : this.set(key, value)).get(key);
  },
  writable: true,
  configurable: true,
});
