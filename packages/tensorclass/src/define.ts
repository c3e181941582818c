// Makes a class from a declaration of fields.
import { TensorDict } from '@tensorweave/tensordict';
import {
  checkOptions,
  describe,
  InputTypeError,
  isPlainObject,
  RECORD_RULES,
  showKey,
} from '@tensorweave/tensordict/internal';
import { Field, nested } from './fields.js';
import { ClassRules, type Declaration } from './rules.js';
import { statics } from './statics.js';
import type { AnyClass, ClassOptions, NestedClass } from './types.js';

/** `TensorClass` or `TypedTensorDict`. */
export interface Family {
  readonly name: string;
  readonly prototype: object;
}

function toField(key: string, spec: unknown): Field {
  if (spec instanceof Field) return spec;
  if (typeof spec === 'function' && 'fields' in spec) return nested(spec as unknown as NestedClass);
  throw new InputTypeError(
    `The field ${showKey([key])} is declared as ${describe(spec)}. Use tensor(), nonTensor(), nested() or a tensorclass.`,
  );
}

function defineProperty(prototype: object, key: string): void {
  Object.defineProperty(prototype, key, {
    configurable: true,
    get(this: TensorDict) {
      return this.get(key);
    },
    set(this: TensorDict, value: unknown) {
      if (value !== undefined) this.set(key, value);
      else if (this.has(key)) this.delete(key);
    },
  });
}

/** Gives a new class its own fields, after those of the class that it extends. */
function declare(made: AnyClass, specs: unknown, options: ClassOptions, inherited: Declaration): AnyClass {
  if (!isPlainObject(specs)) {
    throw new InputTypeError(`Fields are declared in an object such as {image: tensor()}, but got ${describe(specs)}.`);
  }
  const { frozen = inherited.frozen, allowMethodNames } = checkOptions('A class', options, [
    'frozen',
    'allowMethodNames',
  ]);
  if (inherited.frozen && !frozen) throw new InputTypeError('A subclass of a frozen class is frozen too.');
  const fields = new Map(inherited.fields);
  for (const [key, spec] of Object.entries(specs)) {
    if (fields.has(key)) throw new InputTypeError(`The field ${showKey([key])} is inherited already. Leave it out.`);
    fields.set(key, toField(key, spec));
    if (!(key in made.prototype)) defineProperty(made.prototype, key);
    else if (!allowMethodNames) {
      throw new InputTypeError(
        `The field ${showKey([key])} would hide the method or property of that name. Rename the field, or pass ` +
          `{allowMethodNames: true} and read it with get(${showKey([key])}).`,
      );
    }
  }
  const declaration = { fields, frozen, open: inherited.open };
  // Each subclass gets rules of its own, so that errors have its name.
  const known = new WeakMap<AnyClass, ClassRules>();
  return Object.defineProperties(made, {
    fields: { value: Object.freeze(Object.fromEntries(fields)) },
    [RECORD_RULES]: {
      get(this: AnyClass) {
        if (!known.has(this)) known.set(this, new ClassRules(declaration, this.name));
        return known.get(this);
      },
    },
  });
}

function subclassOf(parent: unknown, name: string): AnyClass {
  const made = class extends (parent as new () => object) {};
  return Object.defineProperty(made, 'name', { value: name }) as unknown as AnyClass;
}

function extend(this: AnyClass & { [RECORD_RULES]: ClassRules }, specs: unknown, options: ClassOptions = {}): AnyClass {
  return declare(subclassOf(this, this.name), specs, options, this[RECORD_RULES].declaration);
}

/** Copies the members that `source` has or inherits, short of those of every object and function. */
function copyMembers(target: object, source: object | null, skipped: readonly PropertyKey[]): void {
  if (source === null || source === Function.prototype || Object.getPrototypeOf(source) === null) return;
  copyMembers(target, Object.getPrototypeOf(source), skipped);
  for (const name of Reflect.ownKeys(source).filter((key) => !skipped.includes(key))) {
    Object.defineProperty(target, name, Object.getOwnPropertyDescriptor(source, name)!);
  }
}

/** `model` is a plain class whose name, methods and static members the new one takes. */
export function defineClass(
  family: Family,
  open: boolean,
  specs: unknown,
  options: ClassOptions = {},
  model?: Family,
): AnyClass {
  const made = subclassOf(TensorDict, model?.name || family.name);
  Object.setPrototypeOf(made.prototype, family.prototype);
  for (const [name, value] of Object.entries({ ...statics, extend })) {
    Object.defineProperty(made, name, { value, writable: true, configurable: true });
  }
  if (model) {
    copyMembers(made.prototype, model.prototype, ['constructor']);
    copyMembers(made, model, ['prototype', 'name', 'length', 'fields', 'arguments', 'caller']);
  }
  return declare(made, specs, options, { fields: new Map(), frozen: false, open });
}
