import { tf } from '@tensorweave/backend';
import { backendHolding, isStarted, tensorOver } from '@tensorweave/backend/internal';
import { byteLengthOf } from '@tensorweave/host';
import { InputTypeError, UnavailableError } from '@tensorweave/host/internal';
import { type Entry, type Leaf, numbersOf, shareEntry } from '../core/entries.js';
import { describe } from '../core/errors.js';
import { NodeWrapper, isWrapper, nodeOf, produce } from '../core/wrapper.js';
import { alias, isRecording, isTensor } from '../core/ownership.js';
import { type Path, toKey } from '../core/paths.js';
import { mapEntries } from '../core/restructure.js';
import { sizeOf } from '../core/shapes.js';
import { heldLeaves, requireEntry, wrongKind } from '../core/walk.js';
import { copyValues, isTensorDType } from '../leaves/memory.js';
import { NonTensorData, TensorAttrs } from '../leaves/non-tensor.js';
import { type NumericLeaf, tensorOf, typeOf } from '../leaves/numeric.js';
import { refuseUncastable } from '../leaves/precision.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';
import type { TensorDict } from '../tensor-dict.js';
import type { TensorCollection } from '../types/schema.js';

export type DType = 'float32' | 'int32' | 'bool' | 'complex64';

export interface CastOptions {
  dtype?: DType;
  /** The name of a backend that has been started, onto which the data is copied. */
  backend?: string;
  /** Only the leaves for which this holds are cast. */
  castFilter?: (key: string | string[], leaf: tf.Tensor) => boolean;
}

const backendOf = (leaf: NumericLeaf): string | undefined => backendHolding(isTensor(leaf) ? leaf : undefined);

function onBackend(x: tf.Tensor, name: string | undefined): tf.Tensor {
  if (name === undefined) return alias(x);
  if (!isStarted(name))
    throw new UnavailableError(
      `The backend "${name}" has not been started. Call await selectBackend('${name}') first.`,
    );
  // tfjs moves data by itself when an operation needs it, and a copy would cut the gradient.
  if (backendOf(x) === name || isRecording() || x.dtype === 'complex64') return alias(x);
  return tensorOver(copyValues(x), x.shape, x.dtype, name);
}

function castLeaf(leaf: Leaf, path: Path, { dtype, backend, castFilter }: CastOptions): Entry {
  const numbers = numbersOf(leaf);
  if (!numbers) return shareEntry(leaf);
  const casts = dtype !== undefined && (!castFilter || castFilter(toKey(path), tensorOf(numbers, path)));
  if (!casts && !isTensor(numbers)) return shareEntry(leaf);
  if (casts) refuseUncastable(numbers, dtype, path, 'Replace such values first, or exclude the entry from the cast.');
  const tensor = onBackend(tensorOf(numbers, path, casts ? dtype : numbers.dtype), backend);
  return leaf instanceof UnbatchedTensor ? new UnbatchedTensor(tensor) : tensor;
}

function checkCast(options: CastOptions): CastOptions {
  const { dtype } = options;
  if (dtype === undefined || isTensorDType(dtype) || dtype === 'complex64') return options;
  throw new InputTypeError(`A dtype is float32, int32, bool or complex64, but got ${describe(dtype)}.`);
}

/** Makes a new tensordict with an entry of plain data in place of each tensor. */
function describeLeaves(wrapper: NodeWrapper, make: (leaf: NumericLeaf) => Entry): TensorDict {
  return produce(() => {
    const result = mapEntries(nodeOf(wrapper), (leaf) => numbersOf(leaf) && make(numbersOf(leaf)!));
    result.visitNodes((level) => (level.kind = undefined));
    return result;
  });
}

/** Dtypes, backends and sizes. A cast gives a new tensordict, which is the caller's. */
export class CastingMethods extends NodeWrapper {
  /** Casts to a dtype or copies to a backend; or gives each leaf those that the result of `attrs()` records. */
  to(target: CastOptions | DType | TensorCollection): this {
    const optionsFor = (path: Path): CastOptions => {
      if (!isWrapper(target)) return checkCast(typeof target === 'string' ? { dtype: target } : target);
      const attrs = requireEntry(nodeOf(target), path);
      if (attrs instanceof TensorAttrs) return attrs.data as CastOptions;
      throw wrongKind(path, attrs, 'an entry of attrs()');
    };
    const cast = (leaf: Leaf, path: Path): Entry => castLeaf(leaf, path, numbersOf(leaf) ? optionsFor(path) : {});
    return produce(() => mapEntries(nodeOf(this), cast));
  }

  /** Casts every tensor. int32 drops fractions and refuses NaN and what it cannot hold. All but 0 is true. */
  type(dtype: DType): this {
    return this.to({ dtype });
  }

  float32(): this {
    return this.type('float32');
  }

  /** The same as `float32`. */
  float(): this {
    return this.type('float32');
  }

  int32(): this {
    return this.type('int32');
  }

  /** The same as `int32`. */
  int(): this {
    return this.type('int32');
  }

  bool(): this {
    return this.type('bool');
  }

  complex64(): this {
    return this.type('complex64');
  }

  /** The backend that holds the data of every tensor now, or undefined if they are on several. */
  get backend(): string | undefined {
    const names = new Set(heldLeaves(nodeOf(this)).map(backendOf));
    return names.size > 1 ? undefined : ([...names][0] ?? tf.getBackend());
  }

  /** The shape, dtype and backend of each tensor, as `TensorAttrs` under its key. It holds no data. */
  attrs(): TensorDict {
    return describeLeaves(
      this,
      (leaf) => new TensorAttrs({ shape: [...leaf.shape], dtype: leaf.dtype, backend: backendOf(leaf) }),
    );
  }

  /** Under each tensor's key, an object that is identical for tensors that share their data. */
  dataIds(): TensorDict {
    return describeLeaves(this, (leaf) => new NonTensorData(isTensor(leaf) ? leaf.dataId : leaf));
  }

  /** The number of elements in all the tensors. */
  paramCount(): number {
    return heldLeaves(nodeOf(this)).reduce((count, leaf) => count + sizeOf(leaf.shape), 0);
  }

  /** The size of all the tensors and storage. */
  bytes(): number {
    return heldLeaves(nodeOf(this)).reduce((count, leaf) => {
      const type = typeOf(leaf);
      return count + byteLengthOf(type === 'complex64' ? 'float64' : type, leaf.shape);
    }, 0);
  }
}
