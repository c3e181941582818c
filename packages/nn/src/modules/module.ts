import { tf, tree } from '@tensorweave/backend';
import { InputError, InputTypeError } from '@tensorweave/host/internal';
import { ShapeError } from '@tensorweave/tensordict';
import type { NestedKey, TensorDict } from '@tensorweave/tensordict';
import { refuseMisspelt } from '@tensorweave/tensordict/internal';
import { describe } from '../core/describe.js';
import { IGNORED, type InKeys, keyList, readInKeys, showKey, showKeys } from '../core/keys.js';
import type { Writes } from '../core/types.js';
import { buildIfPossible, callLayer, isLayer, isModel, type Layer, namesOf } from '../networks/layers.js';
import { PARTS, type WeightOwner } from '../params/weights.js';
import { type ModuleOptions, TensorDictModuleBase } from './base.js';
import { valuesFor, writeEntries } from './outputs.js';

/** An object that maps tensors to tensors, and keeps its weights in its fields. */
export interface Network {
  apply(...inputs: tf.Tensor[]): tf.Tensor | tf.Tensor[];
  /** Tells it from a function, which has an `apply` too. */
  bind?: never;
}

type TensorFunction<Result = unknown> = (...inputs: tf.Tensor[]) => Result;
type Stage = TensorFunction | Layer | Network;

export interface TensorDictModuleOptions<In extends InKeys, Out extends readonly NestedKey[]> extends ModuleOptions {
  /** A list gives the arguments in order. An object gives one argument with those names, or a model's named inputs. */
  inKeys: In;
  /** A key for each result. `'_'` drops one. */
  outKeys: Out;
  /** The layers, modules or `TensorDictParams` that a function reads, so that they count as this module's weights. */
  uses?: WeightOwner;
}

type Listed<Out extends readonly NestedKey[]> = TensorDictModuleOptions<readonly NestedKey[], Out>;

/**
 * Applies a function, a tfjs layer or a model to entries of a tensordict, under any number of batch dims.
 *
 * @example
 * ```ts
 * import { TensorDictModule } from '@tensorweave/nn';
 * import { selectBackend, TensorDict, tf } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * using total = new TensorDictModule((a, b) => tf.add(a, b), { inKeys: ['a', 'b'], outKeys: ['sum'] });
 * using td = new TensorDict({ a: [1, 2], b: [10, 20] }, { batchSize: [2] });
 * console.log(total.forward(td).get('sum').arraySync()); // => [11, 22]
 * ```
 */
export class TensorDictModule<
  const Out extends readonly NestedKey[] = readonly NestedKey[],
  const Result = unknown,
> extends TensorDictModuleBase<Writes<Out, Result>> {
  /** What was wrapped. */
  readonly module: Stage | readonly Stage[];
  private readonly stages: readonly Stage[];
  private readonly uses: WeightOwner | undefined;
  private readonly argumentNames: readonly string[] | undefined;
  private readonly resultKeys: readonly NestedKey[];

  /** The module takes over a layer or a model, and frees it. A list is applied in order, each to the last's results. */
  constructor(module: Layer | Network | readonly Stage[], options: TensorDictModuleOptions<InKeys, Out>);
  constructor(module: TensorFunction<Result>, options: Listed<Out>);
  constructor(
    module: (inputs: Record<string, tf.Tensor>) => Result,
    options: TensorDictModuleOptions<Readonly<Record<string, NestedKey>>, Out>,
  );
  /** For a function that reads nested tensordicts or non-tensor data. */
  constructor(module: (...inputs: never[]) => Result, options: TensorDictModuleOptions<InKeys, Out>);
  constructor(module: unknown, options: TensorDictModuleOptions<InKeys, Out>) {
    refuseMisspelt(options, ['inKeys', 'outKeys']);
    const { keys, names } = readInKeys('TensorDictModule: inKeys', options?.inKeys);
    const stages = [module].flat() as Stage[];
    super({ ...options, inKeys: keys, name: options.name ?? (stages[0] as { name?: string } | undefined)?.name });
    if (stages.length === 0 || stages.some((stage) => typeof stage?.apply !== 'function')) {
      throw new InputTypeError(`TensorDictModule takes a function, a layer or a model, but got ${describe(module)}.`);
    }
    this.module = module as Stage;
    this.stages = stages;
    this.uses = options.uses;
    this.argumentNames = names;
    this.resultKeys = keyList('outKeys', options.outKeys);
    if (names && isLayer(stages[0])) this.requireInputNames(stages[0], names);
    stages.filter(isLayer).forEach(buildIfPossible);
    this.hold([stages, this.uses]);
  }

  protected override failsCleanly(): boolean {
    return true;
  }

  protected run(td: TensorDict): TensorDict {
    let result: unknown = this.arrange(this.inKeys.map((key) => this.read<unknown>(td, key)));
    for (const stage of this.stages) result = this.call(stage, Array.isArray(result) ? result : [result], td);
    const values = valuesFor(this.resultKeys, result, td, this);
    const entries = this.resultKeys.map((key, i): [NestedKey, unknown] => [key, values[i]]);
    return writeEntries(
      td,
      entries.filter(([key]) => key !== IGNORED),
      this,
    );
  }

  [PARTS](): object {
    return { module: this.module, uses: this.uses };
  }

  private requireInputNames(layer: Layer, names: readonly string[]): void {
    const wanted = isModel(layer) ? namesOf(layer, 'inputs') : [];
    if (wanted.length === names.length && wanted.every((name) => names.includes(name))) return;
    throw new InputTypeError(
      `${this.label}: the named inputs are ${showKeys(wanted)}, but inKeys has ${showKeys(names)}.`,
    );
  }

  /** The arguments of the first stage. */
  private arrange(values: unknown[]): unknown[] {
    const [names, [first]] = [this.argumentNames, this.stages];
    if (!names) return values;
    if (isModel(first)) return namesOf(first, 'inputs').map((name) => values[names.indexOf(name)]);
    return [Object.fromEntries(names.map((name, i) => [name, values[i]]))];
  }

  private call(stage: Stage, inputs: tf.Tensor[], td: TensorDict): unknown {
    if (typeof stage === 'function') return stage(...inputs);
    if (!isLayer(stage)) return stage.apply(...inputs);
    const misfit = inputs.findIndex((input) => !(input instanceof tf.Tensor));
    if (misfit >= 0) {
      const what = stage === this.stages[0] && !this.argumentNames ? showKey(this.inKeys[misfit]) : 'an input';
      const kind = tree.isPlainObject(inputs[misfit]) ? 'an object' : describe(inputs[misfit]);
      throw new InputTypeError(
        `${this.label}: a layer takes tensors, but ${what} is ${kind}. Name its tensors one by one.`,
      );
    }
    try {
      return callLayer(stage, inputs, td.batchSize.length);
    } catch (error) {
      const message = `${this.label}: ${(error as Error).message}`;
      throw error instanceof ShapeError ? new ShapeError(message) : new InputError(message, { cause: error });
    }
  }
}

/** Gives a function that makes a module of a function: `asTensorDictModule({ inKeys, outKeys })(fn)`. */
export function asTensorDictModule<const Out extends readonly NestedKey[]>(
  options: Listed<Out>,
): <Result>(fn: TensorFunction<Result>) => TensorDictModule<Out, Result> {
  return (fn) => new TensorDictModule(fn, options);
}
