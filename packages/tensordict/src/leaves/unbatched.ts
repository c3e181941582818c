import type { tf } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import { describe } from '../core/errors.js';
import { isTensor } from '../core/ownership.js';

/**
 * Marks a tensor that the whole batch shares, whatever its shape. Indexing, reshaping and stacking pass it on
 * unchanged; casts, pointwise maths and gradients reach it. `get` gives the tensor.
 */
export class UnbatchedTensor {
  constructor(readonly data: tf.Tensor) {
    if (!isTensor(data)) throw new InputTypeError(`UnbatchedTensor wraps a tensor, but got ${describe(data)}.`);
  }

  get shape(): number[] {
    return this.data.shape;
  }

  get dtype(): tf.DataType {
    return this.data.dtype;
  }
}
