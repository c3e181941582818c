import { tidy } from '@tensorweave/backend';
import { type CreateOptions, isTensorCollection, type RecordMark, TensorDict } from '@tensorweave/tensordict';
import { describe, InputTypeError, isPlainObject } from '@tensorweave/tensordict/internal';
import { defineClass, type Family } from './define.js';
import { inferClass } from './infer.js';
import type { AnyClass, CheckedNames, ClassFactory, ClassOptions, FieldSpecs, RecordConstructor } from './types.js';
import { instantiate } from './values.js';

/** A function that makes classes, and that their instances are an `instanceof`. */
function classFactory<Mark>(name: string, open: boolean): ClassFactory<Mark> {
  function factory(fields: unknown, options?: ClassOptions): AnyClass {
    if (!new.target) return defineClass(factory, open, fields, options);
    throw new InputTypeError(`${name} makes classes. Write class Batch extends ${name}({image: tensor()}) {}.`);
  }
  Object.setPrototypeOf(factory.prototype, TensorDict.prototype);
  factory.fromTensorDict = (source: unknown): TensorDict => {
    if (!isTensorCollection(source)) throw new InputTypeError(`Expected a tensordict, but got ${describe(source)}.`);
    return tidy(() => {
      const entries = source.keys().map((key): [string, unknown] => [key, source.getEntry(key)]);
      return instantiate(inferClass(factory, open, entries), source);
    });
  };
  return Object.defineProperty(factory, 'name', { value: name }) as unknown as ClassFactory<Mark>;
}

/**
 * Makes a base class with the declared fields as properties, and every tensordict method. Those methods give instances
 * of the subclass without running its constructor, so keep all state in fields.
 *
 * @example
 * ```ts
 * import { tensor, TensorClass } from '@tensorweave/tensorclass';
 * import { selectBackend, tf } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * class Batch extends TensorClass({ image: tensor(), label: tensor('int32') }) {}
 * using batch = new Batch({ image: tf.ones([2, 8, 8]), label: [3, 7] }, { batchSize: [2] });
 * console.log(batch.at(1).label.arraySync()); // => 7
 * ```
 */
export const TensorClass: ClassFactory<RecordMark> = classFactory('TensorClass', false);

/**
 * Like `TensorClass`, but an instance also takes keys that are not declared, as any tensordict does.
 *
 * @example
 * ```ts
 * import { tensor, TypedTensorDict } from '@tensorweave/tensorclass';
 * import { selectBackend } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * class Step extends TypedTensorDict({ reward: tensor() }) {}
 * using step = new Step({ reward: [0, 1] }, { batchSize: [2] });
 * console.log(step.set('value', [2, 3]).keys()); // => ['reward', 'value']
 * ```
 */
export const TypedTensorDict: ClassFactory<unknown> = classFactory('TypedTensorDict', true);

/** Whether the value is a tensorclass, or an instance of one. */
export function isTensorClass(value: unknown): boolean {
  return (typeof value === 'function' ? value.prototype : value) instanceof TensorClass;
}

/** A tensorclass with the name, methods and static members of a plain class, whose constructor it does not use. */
export function tensorclass<T extends object, const F extends FieldSpecs, const O extends ClassOptions = object>(
  model: abstract new (...args: never[]) => T,
  fields: F & CheckedNames<F, O>,
  options?: O,
): RecordConstructor<F, O, RecordMark & Omit<T, keyof F>>;
/** The same as `TensorClass(fields, options)`. */
export function tensorclass<const F extends FieldSpecs, const O extends ClassOptions = object>(
  fields: F & CheckedNames<F, O>,
  options?: O,
): RecordConstructor<F, O>;
export function tensorclass(first: unknown, second?: object, third?: ClassOptions): unknown {
  if (typeof first !== 'function') return defineClass(TensorClass, false, first, second);
  if (first.prototype instanceof TensorDict)
    throw new InputTypeError(`${first.name} has fields already. Use its extend.`);
  return defineClass(TensorClass, false, second, third, first);
}

/**
 * An instance of a tensorclass with the properties and methods of any object. Tensors and arrays of numbers become
 * tensor fields, tensordicts and objects of tensors nested ones, and all else non-tensor data.
 */
export function fromInstance<T extends object>(object: T, options?: CreateOptions): TensorDict & RecordMark & T {
  if (typeof object !== 'object' || object === null || Array.isArray(object) || isTensorCollection(object)) {
    throw new InputTypeError(`fromInstance takes an object with properties, but got ${describe(object)}.`);
  }
  const values = Object.entries(object);
  const model = isPlainObject(object) ? undefined : (object.constructor as Family);
  return instantiate(inferClass(TensorClass, false, values, model), new Map(values), options) as never;
}
