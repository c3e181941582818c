import { InputTypeError } from '@tensorweave/host/internal';
import type { Field } from '@tensorweave/tensorclass';
import type { NestedKey, SchemaOf, TensorCollection, TensorDict } from '@tensorweave/tensordict';
import { describe } from '../core/describe.js';
import { missingKey } from '../core/keys.js';
import { PARTS } from '../params/weights.js';
import { type ForwardOptions, TensorDictModuleBase } from './base.js';
import { disposablesIn, freeIfUnclaimed, isClaimed } from './claims.js';

/** A class that `TensorClass` or `TypedTensorDict` made, or a subclass of one. */
export interface RecordType<Instance = TensorCollection> {
  new (...args: never[]): Instance;
  readonly fields: object;
  fromTensorDict(source: TensorCollection): unknown;
}

/** The keys of the fields, with those of nested classes spelled out. */
function keysOf(type: { fields: object }, requiredOnly: boolean): string[][] {
  return Object.entries(type.fields as Record<string, Field>).flatMap(([name, { presence, declared }]) => {
    if (requiredOnly && presence !== 'required') return [];
    return declared.class ? keysOf(declared.class, requiredOnly).map((key) => [name, ...key]) : [[name]];
  });
}

/**
 * A module from one tensorclass to another. A subclass passes the two classes to `super` and defines `forward`. The
 * layers, modules and variables in its fields are its weights.
 */
export abstract class TensorClassModuleBase<Input extends TensorCollection, Output extends TensorCollection> {
  readonly inputType: RecordType<Input>;
  readonly outputType: RecordType<Output>;

  constructor(types: { inputType: RecordType<Input>; outputType: RecordType<Output> }) {
    for (const name of ['inputType', 'outputType'] as const) {
      if (typeof types?.[name]?.fields === 'object') continue;
      throw new InputTypeError(
        `${new.target.name}: ${name} must be a tensorclass, but got ${describe(types?.[name])}.`,
      );
    }
    this.inputType = types.inputType;
    this.outputType = types.outputType;
  }

  abstract forward(input: Input, options?: Pick<ForwardOptions, 'seed'>): Output;

  /** This module for any tensordict that has the fields of the input class. The wrapper takes it over. */
  asTdModule(): TensorClassModuleWrapper<Input, Output> {
    return new TensorClassModuleWrapper(this);
  }

  /** Frees the layers, modules and variables in its fields, unless a wrapper holds it. */
  dispose(): void {
    if (!isClaimed(this)) disposablesIn(Object.values(this)).forEach(freeIfUnclaimed);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** Reads the fields of a module's input class from a tensordict, and writes those of its output class. */
export class TensorClassModuleWrapper<
  Input extends TensorCollection = TensorCollection,
  Output extends TensorCollection = TensorCollection,
> extends TensorDictModuleBase<SchemaOf<Output>> {
  private readonly fieldKeys: readonly NestedKey[];

  constructor(readonly module: TensorClassModuleBase<Input, Output>) {
    if (!(module instanceof TensorClassModuleBase)) {
      throw new InputTypeError(`TensorClassModuleWrapper takes a TensorClassModuleBase, but got ${describe(module)}.`);
    }
    const { inputType, outputType, constructor } = module;
    super({ inKeys: keysOf(inputType, true), outKeys: keysOf(outputType, false), name: constructor.name });
    this.fieldKeys = keysOf(inputType, false);
    this.hold(module);
  }

  protected override failsCleanly(): boolean {
    return true;
  }

  protected run(td: TensorDict, options: ForwardOptions): TensorDict {
    const { inputType, outputType } = this.module;
    const absent = this.inKeys.find((key) => !td.has(key));
    if (absent) throw missingKey(this.label, absent, td);
    const input = inputType.fromTensorDict(td.select(...this.fieldKeys, { strict: false })) as Input;
    const output: unknown = this.module.forward(input, options);
    if (output instanceof outputType) return td.update(output);
    throw new InputTypeError(`${this.label} must return a ${outputType.name}, but returned ${describe(output)}.`);
  }

  [PARTS](): object {
    return { module: this.module };
  }
}
