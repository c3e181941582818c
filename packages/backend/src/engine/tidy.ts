import { random } from '@tensorweave/host';
import { InputError } from '@tensorweave/host/internal';
import { tf } from '../tf.js';

/** Collects what `tf.tidy` would, and also looks into Maps and Sets, and not into typed arrays. */
function collectTensors(value: unknown, found: tf.Tensor[], seen: Set<unknown>): void {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value) || seen.has(value)) return;
  if (value instanceof tf.Tensor) {
    found.push(value);
    return;
  }
  // The words of a traced key cannot be read.
  if (random.isKey(value)) return;
  seen.add(value);
  if (Array.isArray(value) || value instanceof Map || value instanceof Set) {
    for (const item of value.values()) collectTensors(item, found, seen);
  } else {
    for (const key in value) collectTensors((value as Record<string, unknown>)[key], found, seen);
  }
}

/**
 * `tf.tidy` for any result: runs `work`, and frees every tensor that it made and that the result does not hold.
 * Tensordicts, distributions, Maps and Sets survive whole.
 *
 * @example
 * ```ts
 * import { selectBackend, tf, tidy } from '@tensorweave/backend';
 *
 * await selectBackend();
 * const before = tf.memory().numTensors;
 * const kept = tidy(() => new Map([['total', tf.sum(tf.ones([4]))]]));
 * console.log(kept.get('total')?.arraySync(), tf.memory().numTensors - before); // => 4 1
 * ```
 */
export function tidy<T>(work: () => T): T {
  let result!: T;
  tf.tidy(() => {
    result = work();
    if (result instanceof tf.Tensor) return result;
    if (typeof (result as PromiseLike<unknown> | undefined)?.then === 'function') {
      throw new InputError('tidy cannot wait for a promise. Await outside it, and tidy each synchronous step.');
    }
    const kept: tf.Tensor[] = [];
    collectTensors(result, kept, new Set());
    return kept;
  });
  return result;
}
