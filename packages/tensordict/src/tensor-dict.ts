import { TensorDictBase } from './base.js';
import { attach, prototypes, RECORD_RULES, type RecordClass, toRaw } from './core/wrapper.js';
import { scoped } from './core/ownership.js';
import {
  createNode,
  fromAny,
  fromDict,
  fromKeys,
  fromList,
  fromSchema,
  fromTree,
  fromTuple,
  fromTypedArrays,
  type TensorDictOptions,
} from './functions/creating.js';
import { fromRecords } from './functions/records.js';
import { cat, lazyStack, maybeDenseStack, stack } from './functions/stacking.js';
import { densify } from './layout/join-nodes.js';
import type { Schema, Source } from './types/schema.js';

/**
 * A nested dictionary of tensors that share leading batch dims, and behaves like one tensor. `S` lists its keys, as in
 * `TensorDict<{obs: tf.Tensor; next: {done: tf.Tensor}; label: string}>`; without it they are known only at run time.
 *
 * @example
 * ```ts
 * import { selectBackend, TensorDict, tf } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * using steps = new TensorDict({ obs: tf.zeros([3, 4]), next: { reward: [0, 1, 2] } }, { batchSize: [3] });
 * using last = steps.at('1:');
 * console.log(last.get('obs').shape, last.get(['next', 'reward']).arraySync()); // => [2, 4] [1, 2]
 * ```
 */
export interface TensorDict<out S = unknown> extends TensorDictBase<S> {}

const statics = {
  fromAny,
  fromDict,
  fromKeys,
  fromList,
  fromRecords,
  fromSchema,
  fromTree,
  fromTuple,
  fromTypedArrays,
  stack,
  cat,
  lazyStack,
  maybeDenseStack,
};

type Statics = typeof statics;

export interface TensorDictConstructor extends Statics {
  /**
   * From a plain object, a Map or another tensordict. Numbers become float32 tensors, booleans bool tensors, plain
   * objects nested tensordicts, and strings non-tensor data. The tensordict takes handles of its own on the tensors,
   * without copying them, so those that were passed stay the caller's.
   */
  new <Src extends Source = object>(source?: Src, options?: TensorDictOptions): TensorDict<Schema<Src>>;
  readonly prototype: TensorDict;
}

// A constant, since only a construct signature can turn the type of the source into a schema.
export const TensorDict = class TensorDict extends TensorDictBase {
  constructor(source: Source = {}, options?: TensorDictOptions) {
    super();
    const rules = (new.target as Partial<RecordClass>)[RECORD_RULES];
    const node = scoped(() => {
      const made = rules ? createNode(...rules.complete(source, options)) : createNode(source, options);
      if (rules) for (const key of made.keys()) rules.checkWrite(key, toRaw(made.entry(key)!), made.batchSize);
      return made.isLazy ? densify(made) : made;
    });
    node.kind = rules && (new.target as unknown as RecordClass);
    attach(this, node);
  }
} as unknown as TensorDictConstructor;

Object.assign(TensorDict, statics);
prototypes.dense = TensorDict.prototype;
