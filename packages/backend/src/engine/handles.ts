import { InputError } from '@tensorweave/host/internal';
import { engine, tf } from '../tf.js';
import { activeTracer } from './tracer.js';

/** Quicker than `instanceof tf.Tensor`, and not fooled by a `Lease`. */
export function isTensor(value: unknown): value is tf.Tensor {
  const candidate = value as Partial<tf.Tensor> | null | undefined;
  return candidate?.dataId !== undefined && typeof candidate.dataSync === 'function';
}

/** Tensor ids only grow, so one taken before some work tells the tensors that it made from those that it was given. */
export const nextTensorId = (): number => (engine as unknown as { nextTensorId(): number }).nextTensorId();

/** Every variable that is not disposed, by its name. */
export const variablesByName = (): Readonly<Record<string, tf.Variable>> => engine.registeredVariables;

/** A new handle on the data of `x`, unseen by the tape and by tracers. */
export function share(x: tf.Tensor, shape: readonly number[] = x.shape): tf.Tensor {
  const owner = engine.state.tensorInfo.get(x.dataId)?.backend;
  if (x.isDisposed || !owner)
    throw new InputError('The tensor is disposed. Keep it with tf.keep, or dispose it later.');
  owner.incRef(x.dataId);
  return engine.makeTensorFromTensorInfo({ dataId: x.dataId, shape: shape as number[], dtype: x.dtype }, owner);
}

/**
 * A kept handle on the present value of `x`. It has the id of `x`, so the tape takes the two for one tensor: that is
 * what makes second derivatives through a saved output right.
 */
export function snapshot(x: tf.Tensor): tf.Tensor {
  const handle = Object.assign(tf.keep(share(x)), { id: x.id });
  activeTracer()?.copiedHandle(x, handle);
  return handle;
}
