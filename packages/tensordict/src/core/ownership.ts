// Every container holds handles of its own, which sit in tfjs scopes like any tensor. docs/guides/memory.md states the
// rules that follow.
import { ops, tf } from '@tensorweave/backend';
import { hasFlatMemory, isRecording, share } from '@tensorweave/backend/internal';
import type { Shape } from './shapes.js';

export {
  currentMoment,
  type Handle,
  homeScope,
  isRecording,
  isTemporary,
  isTensor,
  Lease,
  moveToScope,
  scoped,
  transient,
} from '@tensorweave/backend/internal';

export function isVariable(tensor: tf.Tensor): tensor is tf.Variable {
  return (tensor as Partial<tf.Variable>).trainable !== undefined;
}

/** A new handle on the present data of `x`, through which gradients flow. Nothing is copied. */
export function alias(x: tf.Tensor, shape: Shape = x.shape): tf.Tensor {
  if (isRecording()) return shape === x.shape ? ops.alias(x) : tf.reshape(x, shape as number[]);
  // Other backends keep a shape with the data, so there one buffer cannot have two.
  if (shape !== x.shape && !hasFlatMemory()) return tf.reshape(x, shape as number[]);
  return share(x, shape);
}
