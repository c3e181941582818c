import { InputError } from '@tensorweave/host/internal';
import { tf } from '../tf.js';
import { activeTracer } from './tracer.js';

/** A new handle on the data of `x`, unseen by the tape and by tracers. */
export function share(x: tf.Tensor, shape: readonly number[] = x.shape): tf.Tensor {
  const engine = tf.engine();
  const owner = engine.state.tensorInfo.get(x.dataId)?.backend;
  if (x.isDisposed || !owner)
    throw new InputError('The tensor is disposed. Keep it with tf.keep, or dispose it later.');
  owner.incRef(x.dataId);
  return engine.makeTensorFromTensorInfo({ dataId: x.dataId, shape: shape as number[], dtype: x.dtype });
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
