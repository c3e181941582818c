// Variables that `requiresGrad_` made belong to the containers that hold them, and end with the last one.
import { tf } from '@tensorweave/backend';
import { Lease } from './ownership.js';

const claimCounts = new WeakMap<tf.Tensor, number>();

/** A variable that lives as long as the innermost scope, or as any container that takes it. */
export function makeOwnedVariable(initial: tf.Tensor): tf.Variable {
  const variable = tf.variable(initial);
  claimCounts.set(variable, 0);
  claim(variable);
  return variable;
}

/** Keeps an owned variable alive. A caller's variable needs no claim. */
export function claim(variable: tf.Tensor): Lease | undefined {
  const count = claimCounts.get(variable);
  if (count === undefined) return undefined;
  claimCounts.set(variable, count + 1);
  return new Lease(() => {
    const left = claimCounts.get(variable);
    if (left === 1 && !variable.isDisposed) variable.dispose();
    if (left !== undefined) claimCounts.set(variable, left - 1);
  });
}

/** Makes the variable the caller's to free. */
export function disown(variable: tf.Tensor): void {
  claimCounts.delete(variable);
}
