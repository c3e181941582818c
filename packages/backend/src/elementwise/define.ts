import { InputError } from '@tensorweave/host/internal';
import { isTensor } from '../engine/handles.js';
import { isOnHost } from '../engine/host-data.js';
import { primitive } from '../engine/primitive.js';
import { isRecordingGradients } from '../engine/tape.js';
import { isTracing } from '../engine/tracer.js';
import { sumTo } from '../ops/broadcast.js';
import { toFloat } from '../ops/convert.js';
import type { Numeric } from '../ops/convert.js';
import { tf } from '../tf.js';
import { elementwise, implementationsOf } from './evaluate.js';
import type { Formula } from './lanes.js';

/** A partial derivative, from the inputs followed by the output. It is made of tensor operations. */
export type Derivative = (...inputsThenOutput: tf.Tensor[]) => Numeric;

export type ElementwiseSpec = (
  | { /** Runs on the host in double precision, one element at a time. */ scalar: (...values: number[]) => number }
  | { /** Runs as SIMD, which `jit` fuses, or as tensor operations on a GPU. */ formula: Formula }
) & {
  /** One for each input. Asking for a gradient that is absent here is an error. */
  derivatives?: readonly (Derivative | undefined)[];
};

export const isLiveFloat = (x: Numeric): x is tf.Tensor => isTensor(x) && x.dtype === 'float32' && !x.isDisposed;

/**
 * Defines a float32 function of broadcast inputs that works on every backend and under `tf.grad`, `jit` and `vmap`.
 * Its results are the caller's.
 *
 * @example
 * ```ts
 * import { defineElementwise, selectBackend, tf } from '@tensorweave/backend';
 *
 * await selectBackend();
 * const cube = defineElementwise<[tf.Tensor]>('Cube', {
 *   formula: (m, x) => m.mul(x, m.mul(x, x)),
 *   derivatives: [(x) => tf.mul(3, tf.square(x))],
 * });
 * console.log(cube(tf.scalar(2)).arraySync(), tf.grad(cube)(tf.scalar(2)).arraySync()); // => 8 12
 * ```
 */
export function defineElementwise<Inputs extends Numeric[] = Numeric[]>(
  name: string,
  spec: ElementwiseSpec,
): (...inputs: Inputs) => tf.Tensor {
  const operation = elementwise(name, 'formula' in spec ? implementationsOf(spec.formula) : spec);
  const run = primitive({
    ...operation,
    gradient(dy, { inputs, output }, index) {
      const derivative = spec.derivatives?.[index];
      if (!derivative)
        throw new InputError(`${name} has no gradient for argument ${index + 1}. Pass it through detach.`);
      const slope = derivative(...inputs, output);
      return sumTo(slope === 1 ? dy : mulOrZero(dy, slope), inputs[index].shape);
    },
  });
  return (...inputs) => {
    if (!inputs.every(isLiveFloat)) return tf.tidy(() => run(inputs.map(toFloat)));
    // On the host it makes no tensor but its result, so that it needs no scope while nobody is watching.
    return isOnHost() && !isTracing() && !isRecordingGradients() ? operation.forward(inputs) : run(inputs);
  };
}

/** `a · b`, but 0 where either is 0. In the chain rule, it keeps an unused infinity or NaN out of the gradient. */
export const mulOrZero: (a: Numeric, b: Numeric) => tf.Tensor = defineElementwise('MulOrZero', {
  formula: (m, a, b) => m.select(m.or(m.eq(a, 0), m.eq(b, 0)), 0, m.mul(a, b)),
  derivatives: [(_a, b) => b, (a) => a],
});
