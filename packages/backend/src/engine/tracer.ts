import type { tf } from '../tf.js';
import type { Operation } from './primitive.js';

/** What `jit` and `vmap` need to be told, beyond the kernels that they see the engine run. */
export interface Tracer {
  /** One of our own operations has run. */
  ran(operation: Operation<unknown>, inputs: readonly tf.Tensor[], attrs: unknown, outputs: readonly tf.Tensor[]): void;
  /** `handle` stands for `source`, as it is now, in every respect. */
  copiedHandle(source: tf.Tensor, handle: tf.Tensor): void;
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
 * backend's memory must use tensor operations instead, as it must while gradients are recorded.
 */
export function isTracing(): boolean {
  return tracer !== undefined;
}
