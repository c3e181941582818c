import { ops, tf, tree } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import type { Distribution } from './distribution.js';
import { leading, padShape, sameShape, sizeOf, trailing } from './shapes.js';
import type { Shape } from './shapes.js';

/**
 * Calls `sample` so that the result starts with `shape`, to which `batchShape` must broadcast. Where the batch is
 * stretched the draws are independent too, which broadcasting one draw would not give.
 */
function stretched<Result>(batchShape: Shape, shape: Shape, sample: (sampleShape: Shape) => Result): Result {
  if (sameShape(trailing(shape, batchShape.length), batchShape)) return sample(leading(shape, batchShape.length));
  const padded = padShape(batchShape, shape.length);
  const axes = [...shape.keys()];
  const [drawn, own] = [axes.filter((axis) => padded[axis] === 1), axes.filter((axis) => padded[axis] !== 1)];
  const order = [...drawn, ...own];
  return tree.map(sample(drawn.map((axis) => shape[axis])), (leaf) => {
    const event = leaf.shape.slice(drawn.length + batchShape.length);
    const grouped = tf.reshape(leaf, [...order.map((axis) => shape[axis]), sizeOf(event)]);
    const arranged = ops.transpose(grouped, [...axes.map((axis) => order.indexOf(axis)), shape.length]);
    return tf.reshape(arranged, [...shape, ...event]);
  });
}

/** Independent draws of shape `[...shape, ...eventShape]`, for a wrapper whose batch may be larger than the part's. */
export function drawAs<Value>(part: Distribution<Value>, seed: RandomKey, shape: Shape): Value {
  return stretched(part.batchShape, shape, (sampleShape) => part.sample({ seed, sampleShape }));
}

/** The same draws, with their log-probabilities. */
export function drawAndScoreAs<Value>(part: Distribution<Value>, seed: RandomKey, shape: Shape): [Value, tf.Tensor] {
  return stretched(part.batchShape, shape, (sampleShape) => part.sampleAndLogProb({ seed, sampleShape }));
}
