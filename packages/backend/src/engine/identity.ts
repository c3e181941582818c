import type { tf } from '../tf.js';
import { share } from './handles.js';
import { primitive } from './primitive.js';
import { isRecordingGradients } from './tape.js';
import { isTracing } from './tracer.js';

const stopGradient = primitive({ name: 'StopGradient', batching: 'elementwise', forward: ([x]) => x });
const identity = primitive({
  name: 'Identity',
  batching: 'elementwise',
  forward: ([x]) => x,
  gradient: (dy): tf.Tensor => alias(dy),
});

/**
 * A new handle on the data of `x`, through which no gradient flows. Nothing is copied.
 * The handle is the caller's, and it and `x` can be disposed in either order.
 */
export function detach<R extends tf.Rank>(x: tf.Tensor<R>): tf.Tensor<R> {
  return (isTracing() ? stopGradient([x]) : share(x)) as tf.Tensor<R>;
}

/** `tf.clone` without the copy that it makes on wasm: a new handle on the data of `x`, through which gradients flow. */
export function alias<R extends tf.Rank>(x: tf.Tensor<R>): tf.Tensor<R> {
  return (isTracing() || isRecordingGradients() ? identity([x]) : share(x)) as tf.Tensor<R>;
}
