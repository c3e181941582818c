import { InputTypeError } from '@tensorweave/host/internal';
import { isTensorCollection } from '@tensorweave/tensordict';
import type { NestedKey, TensorCollection, TensorDict } from '@tensorweave/tensordict';
import { describe } from '../core/describe.js';
import { PARTS, type WeightOwner } from '../params/weights.js';
import { type AnyModule, type ForwardOptions, TensorDictModuleBase } from './base.js';

/** A function of a whole tensordict. It writes into it, or returns another. */
export type TensorDictFunction = (td: TensorDict, options: ForwardOptions) => TensorCollection | void;

export interface WrapModuleOptions {
  /** What the function reads and writes, so that a sequence can know. They are not checked. */
  inKeys?: readonly NestedKey[];
  outKeys?: readonly NestedKey[];
  /** Copy the entries of a new tensordict that the function returns into the input, and give the input. */
  inplace?: boolean;
  /** The layers, modules or `TensorDictParams` that the function reads. */
  uses?: WeightOwner;
  name?: string;
}

export function requireModule(caller: string, module: unknown): AnyModule {
  if (module instanceof TensorDictModuleBase) return module;
  throw new InputTypeError(`${caller} takes a module, but got ${describe(module)}. Wrap it in a TensorDictModule.`);
}

/** A module made of a function that sees the whole tensordict. */
export class WrapModule extends TensorDictModuleBase {
  private readonly copiesBack: boolean;
  private readonly uses: WeightOwner | undefined;

  constructor(
    private readonly fn: TensorDictFunction,
    { inKeys = [], outKeys = [], inplace = false, uses, name }: WrapModuleOptions = {},
  ) {
    super({ inKeys, outKeys, name: name ?? fn?.name });
    if (typeof fn !== 'function') throw new InputTypeError(`WrapModule takes a function, but got ${describe(fn)}.`);
    this.copiesBack = inplace;
    this.hold((this.uses = uses));
  }

  override get isOpaque(): boolean {
    return true;
  }

  protected run(td: TensorDict, options: ForwardOptions): TensorCollection {
    const result: unknown = this.fn(td, options) ?? td;
    if (!isTensorCollection(result)) {
      throw new InputTypeError(`${this.label} must return a tensordict or nothing, but returned ${describe(result)}.`);
    }
    return this.copiesBack && result !== td ? td.update(result) : result;
  }

  [PARTS](): object {
    return { uses: this.uses };
  }
}

/** A module that does what another does, with its keys and weights. Subclass it and override `run` to add to that. */
export class TensorDictModuleWrapper<Written = unknown> extends TensorDictModuleBase<Written> {
  constructor(readonly tdModule: TensorDictModuleBase<Written>) {
    const { inKeys, outKeys, inplace } = requireModule('TensorDictModuleWrapper', tdModule);
    super({ inKeys, outKeys, inplace });
    this.hold(tdModule);
  }

  override get isOpaque(): boolean {
    return this.tdModule.isOpaque;
  }

  protected run(td: TensorDict, options: ForwardOptions): TensorCollection {
    return this.tdModule.forward(td, { ...options, out: td });
  }
}
