import { tf } from '../tf.js';
import { allocate, spanOf } from './direct-memory.js';

/** Writes every value of a float32 variable. It must not make tensors, which could move the memory under `into`. */
export type Fill = (into: Float32Array) => void;

interface Pending {
  readonly dataId: tf.TensorInfo['dataId'];
  readonly fill: Fill;
}

/** Backends that keep the array that they are given, and first look at it when the tensor is used. */
const SHARING_BACKENDS = ['cpu', 'tensorflow'];

const pendingFills = /* @__PURE__ */ new WeakMap<tf.Variable, Pending>();

/** A tensor and the way to its unwritten memory, or, on a backend that has no such way, one that `fill` has written. */
function unwritten(shape: readonly number[], fill: Fill): { tensor: tf.Tensor; memory?: () => Float32Array } {
  if (tf.getBackend() === 'wasm') {
    const tensor = allocate(shape, 'float32');
    const memory = (): Float32Array => {
      const { data, start } = spanOf(tensor);
      return data.subarray(start, start + tensor.size) as Float32Array;
    };
    return { tensor, memory };
  }
  const values = new Float32Array(tf.util.sizeFromShape([...shape]));
  const shares = SHARING_BACKENDS.includes(tf.getBackend());
  if (!shares) fill(values);
  return { tensor: tf.tensor(values, [...shape]), memory: shares ? () => values : undefined };
}

function settle(variable: tf.Variable, dataId: Pending['dataId']): void {
  pendingFills.delete(variable);
  Object.defineProperty(variable, 'dataId', { value: dataId, writable: true, enumerable: true, configurable: true });
}

/** Every use of a tensor's values starts by reading its `dataId`, so that is where the fill can wait. */
function postpone(variable: tf.Variable, memory: () => Float32Array, fill: Fill): void {
  const pending: Pending = { dataId: variable.dataId, fill };
  pendingFills.set(variable, pending);
  Object.defineProperty(variable, 'dataId', {
    get() {
      pending.fill(memory());
      settle(variable, pending.dataId);
      return pending.dataId;
    },
    set: (dataId: Pending['dataId']) => settle(variable, dataId),
  });
}

function cancelFill(variable: tf.Variable): void {
  const pending = pendingFills.get(variable);
  if (pending) settle(variable, pending.dataId);
}

/** A float32 variable whose values `fill` writes, straight into the backend's memory, when they are first used. */
export function lazyVariable(shape: readonly number[], fill: Fill, trainable = true): tf.Variable {
  const { tensor, memory } = unwritten(shape, fill);
  const variable = tf.variable(tensor, trainable);
  tensor.dispose();
  if (memory) postpone(variable, memory, fill);
  return variable;
}

/**
 * Assigns to a float32 variable without copying yet: `fill` runs when the values are next used, and never if another
 * lazy assignment comes first. Until then it must stay able to give these same values.
 */
export function assignLazily(variable: tf.Variable, fill: Fill): void {
  const { tensor, memory } = unwritten(variable.shape, fill);
  cancelFill(variable);
  variable.assign(tensor);
  tensor.dispose();
  if (memory) postpone(variable, memory, fill);
}

/** An object that every assignment to the variable replaces. Asking for it does not run a waiting fill. */
export function variableVersion(variable: tf.Variable): object {
  return pendingFills.get(variable)?.dataId ?? variable.dataId;
}

/** Runs a waiting fill, while it can still give its values. */
export const fillNow = (variable: tf.Variable): void => void variable.dataId;

/** Disposes a variable without running a waiting fill. */
export function discardVariable(variable: tf.Variable): void {
  cancelFill(variable);
  variable.dispose();
}
