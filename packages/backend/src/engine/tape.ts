import { tf } from '../tf.js';

/** Whether operations are being recorded for `tf.grad`, `optimizer.minimize` or the like. */
export function isRecordingGradients(): boolean {
  const { gradientDepth, kernelDepth } = tf.engine().state;
  return gradientDepth > 0 && kernelDepth === 0;
}

/**
 * A new handle on the data of `x`, through which no gradient flows. Nothing is copied.
 * The handle is the caller's, and it and `x` can be disposed in either order.
 */
export function detach<T extends tf.Tensor>(x: T): tf.Tensor<T['rankType']> {
  const tracer = activeTracer();
  const handle = share(x, x.shape);
  tracer?.detached(x, handle);
  return handle as tf.Tensor<T['rankType']>;
}

/** A new handle on the data of `x` with another shape of the same size, unseen by the tape and by tracers. */
export function share(x: tf.Tensor, shape: readonly number[]): tf.Tensor {
  const engine = tf.engine();
  const owner = engine.state.tensorInfo.get(x.dataId)?.backend;
  if (x.isDisposed || !owner) throw new Error('The tensor is disposed. Keep it with tf.keep, or dispose it later.');
  owner.incRef(x.dataId);
  return engine.makeTensorFromTensorInfo({ dataId: x.dataId, shape: shape as number[], dtype: x.dtype });
}

/** What `jit` and `vmap` need to be told, beyond the kernels that they see the engine run. */
export interface Tracer {
  detached(source: tf.Tensor, handle: tf.Tensor): void;
}

let tracer: Tracer | undefined;

export function activeTracer(): Tracer | undefined {
  return tracer;
}

/** Makes `next` the active tracer while `work` runs. */
export function withTracer<T>(next: Tracer | undefined, work: () => T): T {
  const previous = tracer;
  tracer = next;
  try {
    return work();
  } finally {
    tracer = previous;
  }
}

/**
 * Whether `jit` or `vmap` is tracing. Values cannot be read then, so code with a short cut that reads or writes a
 * backend's memory must use tfjs operations instead, as it must while gradients are recorded.
 */
export function isTracing(): boolean {
  return tracer !== undefined;
}
