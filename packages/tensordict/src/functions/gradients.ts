import { tf } from '@tensorweave/backend';
import { freeAbandonedTape, gradientsOf } from '@tensorweave/backend/internal';
import { InputTypeError } from '@tensorweave/host/internal';
import { type Entry, type Leaf, numbersOf, shareEntry } from '../core/entries.js';
import { describe } from '../core/errors.js';
import { wrapperOf, nodeOf } from '../core/wrapper.js';
import type { DictNode } from '../core/node.js';
import { alias, isTensor, scoped } from '../core/ownership.js';
import type { Path } from '../core/paths.js';
import { mapEntries } from '../core/restructure.js';
import { tensorOf } from '../leaves/numeric.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';
import type { TensorCollection } from '../types/schema.js';

export interface ValueAndGrad<T> {
  value: tf.Tensor;
  grad: T;
}

function wrapLike(leaf: Leaf, tensor: tf.Tensor): Entry {
  return leaf instanceof UnbatchedTensor ? new UnbatchedTensor(tensor) : tensor;
}

function differentiate(node: DictNode, loss: (input: DictNode) => unknown): [tf.Tensor, DictNode] {
  // Each leaf gets a handle of its own, since the tape tells tensors apart by handle. A variable stays itself, so that
  // the function may also reach it through a model.
  const sources: tf.Tensor[] = [];
  const input = mapEntries(node, (leaf: Leaf, path: Path) => {
    const numbers = numbersOf(leaf);
    if (numbers?.dtype !== 'float32') return shareEntry(leaf);
    sources.push(shareEntry(tensorOf(numbers, path)) as tf.Tensor);
    return wrapLike(leaf, sources[sources.length - 1]);
  });
  if (sources.length === 0)
    throw new InputTypeError('There is no float32 entry to differentiate by. Cast with float().');
  const model = node.copy();
  const forward = (): tf.Tensor => {
    const value = loss(input);
    if (isTensor(value) && value.dtype === 'float32') return alias(value);
    throw new InputTypeError(
      `A gradient needs a float32 tensor, but the function gave ${isTensor(value) ? value.dtype : describe(value)}.`,
    );
  };
  const { value, grads } = gradientsOf(forward, sources);
  let next = 0;
  const gradients = mapEntries(model, (leaf) => {
    const numbers = numbersOf(leaf);
    if (!numbers) return shareEntry(leaf);
    const gradient = numbers.dtype === 'float32' ? grads[next++] : undefined;
    return wrapLike(leaf, gradient ? alias(gradient) : tf.zeros(numbers.shape as number[]));
  });
  return [value, gradients];
}

/**
 * Makes a function that gives `fn(tensordict, ...rest)` and its gradient by every leaf, as a tensordict with the same
 * keys. An unused or integer leaf gets float32 zeros, and a value that is no scalar counts as its sum. Both results are
 * the caller's.
 *
 * @example
 * ```ts
 * import { selectBackend, TensorDict, tf, valueAndGrad } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * using params = new TensorDict({ w: [1, 2] });
 * const { value, grad } = valueAndGrad((p: typeof params) => tf.sum(tf.square(p.get('w'))))(params);
 * console.log(value.arraySync(), grad.toJSON()); // => 5 { w: [2, 4] }
 * ```
 */
export function valueAndGrad<T extends TensorCollection, Rest extends unknown[]>(
  fn: (tensordict: T, ...rest: Rest) => tf.Tensor,
): (tensordict: T, ...rest: Rest) => ValueAndGrad<T> {
  return (tensordict, ...rest) => {
    const node = nodeOf(tensordict);
    try {
      const [value, gradients] = scoped(() => differentiate(node, (input) => fn(wrapperOf<T>(input), ...rest)));
      return { value, grad: wrapperOf<T>(gradients) };
    } catch (error) {
      freeAbandonedTape();
      throw error;
    }
  };
}

/** Like `valueAndGrad`, for the gradient alone. */
export function grad<T extends TensorCollection, Rest extends unknown[]>(
  fn: (tensordict: T, ...rest: Rest) => tf.Tensor,
): (tensordict: T, ...rest: Rest) => T {
  const both = valueAndGrad(fn);
  return (tensordict, ...rest) => {
    const result = both(tensordict, ...rest);
    result.value.dispose();
    return result.grad;
  };
}
