// Unseeded tfjs operations, such as dropout, take a seed from Math.random and fill an array on the host.
import type { RandomKey } from '@tensorweave/host';
import { scopeName } from '../engine/scopes.js';
import { add, mul } from '../ops/arithmetic.js';
import { normal, uniform } from '../random/index.js';
import { tf } from '../tf.js';
import { wrapMethod } from './wrap-method.js';

/** Whether the caller, such as `Math.random`, was called by a tfjs operation. */
export const isInsideOperation = (): boolean => scopeName().endsWith('__op');

/** The fields of tfjs's generators that hold an operation's arguments. */
type Generator = Record<'min' | 'range' | 'mean' | 'stdDev', number>;

const DRAWS: Record<string, (key: RandomKey, shape: number[], generator: Generator) => tf.Tensor> = {
  randomUniform__op: (key, shape, { min, range }) => add(min, mul(range, uniform(key, shape))),
  randomNormal__op: (key, shape, { mean, stdDev }) => add(mean, mul(stdDev, normal(key, shape))),
};

/** tfjs exports no generator. Each sets its field `random` right after taking its seed, and so shows itself. */
function onNextGenerator(found: (generator: Generator) => void): void {
  Object.defineProperty(Object.prototype, 'random', {
    configurable: true,
    set(this: Generator, value: unknown) {
      Reflect.deleteProperty(Object.prototype, 'random');
      found(Object.assign(this, { random: value }));
    },
  });
}

/**
 * Call it from `Math.random`. If an operation is taking its seed, its result is replaced by a draw from `nextKey()`.
 * In any other case `otherwise` is called.
 */
export function replaceDraw(nextKey: () => RandomKey, otherwise: () => void): void {
  const draw = DRAWS[scopeName()];
  if (!draw) return otherwise();
  // Both operations end by turning a buffer into their result. Only float32 ones are replaced.
  onNextGenerator((generator) => {
    const restore = wrapMethod(tf.TensorBuffer.prototype, 'toTensor', () => {
      return function toTensor(this: tf.TensorBuffer<tf.Rank, tf.DataType>) {
        restore();
        if (this.dtype === 'float32') return draw(nextKey(), this.shape, generator);
        otherwise();
        return this.toTensor();
      };
    });
  });
}
