import { ops, tf, tidy, tree } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import { isTensorCollection, KeyError, TensorDict } from '@tensorweave/tensordict';
import type { NestedKey, TensorCollection } from '@tensorweave/tensordict';
import { keyList, missingKey, showKeys } from '../core/keys.js';
import { type AnyModule, type ForwardOptions, TensorDictModuleBase } from './base.js';
import { type TensorDictFunction, WrapModule } from './wrappers.js';

export interface DispatchOptions {
  /** The keys of the arguments; by default the module's in keys. */
  source?: readonly NestedKey[];
  /** The keys of the results; by default the module's out keys. */
  dest?: readonly NestedKey[];
  /** Joins the parts of a nested key to an argument's name; `'_'` by default. */
  separator?: string;
  /** By default 1 if the arguments share their first axis and one has a second, and otherwise 0. */
  batchDims?: number;
}

/** `Result` is a tensor for one out key, and a list of them for several. It is the caller's. */
export interface Dispatched<Result> {
  (td: TensorCollection, options?: ForwardOptions): TensorDict;
  (...inputs: tf.Tensor[]): Result;
  (named: Record<string, tf.Tensor>, options?: Pick<ForwardOptions, 'seed'>): Result;
}

function batchOf(inputs: readonly unknown[], batchDims: number | undefined): number[] {
  const shapes = inputs.filter((input) => input instanceof tf.Tensor).map(({ shape }) => shape);
  const isBatched = shapes.some(({ length }) => length > 1) && shapes.every(([rows]) => rows === shapes[0][0]);
  return shapes[0]?.slice(0, batchDims ?? Number(isBatched)) ?? [];
}

/** A module, or a function of a tensordict, as a function of tensors, given in order or by name. */
export function dispatch<Result extends tf.Tensor | tf.Tensor[] = tf.Tensor>(
  target: AnyModule | TensorDictFunction,
  options: DispatchOptions = {},
): Dispatched<Result> {
  const module = target instanceof TensorDictModuleBase ? target : new WrapModule(target);
  if (module !== target && !(options.source && options.dest)) {
    throw new InputTypeError('dispatch needs { source, dest } for a function, since it has no keys of its own.');
  }
  const source = keyList('dispatch: source', options.source ?? module.inKeys);
  const names = source.map((key) => [key].flat().join(options.separator ?? '_'));

  function call(...args: unknown[]): unknown {
    const [first, second] = args;
    if (isTensorCollection(first)) return module.forward(first, second as ForwardOptions);
    const named = tree.isPlainObject(first) ? first : undefined;
    const inputs = named ? names.map((name) => named[name]) : args;
    if ((named ? Object.keys(named) : args).length !== names.length || inputs.includes(undefined)) {
      const got = named ? showKeys(Object.keys(named)) : `${args.length}`;
      throw new KeyError(`${module.label} takes the arguments ${showKeys(names)}, but got ${got}.`);
    }
    return tidy(() => {
      const entries = new Map(source.map((key, i) => [key, inputs[i]]));
      const td = new TensorDict(entries, { batchSize: batchOf(inputs, options.batchDims) });
      const result = module.forward(td, named ? (second as ForwardOptions) : undefined);
      const outputs = (options.dest ?? module.outKeys).map((key) => {
        const value: unknown = result.get(key);
        if (value === undefined) throw missingKey('dispatch', key, result);
        return value instanceof tf.Tensor ? ops.alias(value) : isTensorCollection(value) ? value.copy() : value;
      });
      return outputs.length === 1 ? outputs[0] : outputs;
    });
  }
  return call as Dispatched<Result>;
}
