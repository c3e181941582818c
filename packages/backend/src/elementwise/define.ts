import { tensorOf } from '../engine/host-data.js';
import { primitive } from '../engine/primitive.js';
import type { PrimitiveSpec } from '../engine/primitive.js';
import { sumTo } from '../ops/broadcast.js';
import { toFloat } from '../ops/convert.js';
import type { Numeric } from '../ops/convert.js';
import { broadcastShapes, sizeOf } from '../shapes.js';
import { tf } from '../tf.js';
import { evaluateFormula } from './evaluate.js';
import type { Formula } from './lanes.js';
import { mapOnHost } from './on-host.js';

/** A partial derivative, from the inputs followed by the output. It is made of tensor operations. */
export type Derivative = (...inputsThenOutput: tf.Tensor[]) => Numeric;

export type ElementwiseSpec = (
  | { /** Runs on the host in double precision, one element at a time. */ scalar: (...values: number[]) => number }
  | { /** Runs as SIMD, which `jit` fuses, or as tensor operations on a GPU. */ formula: Formula }
) & {
  /** One for each input. Asking for a gradient that is absent here is an error. */
  derivatives?: readonly (Derivative | undefined)[];
};

/** The forward half of an elementwise primitive with a float32 result. */
export function elementwiseForward(name: string, spec: ElementwiseSpec): PrimitiveSpec<void> {
  return {
    name,
    batching: 'elementwise',
    formula: 'formula' in spec ? spec.formula : undefined,
    forward(inputs) {
      const shapes = inputs.map((input) => input.shape);
      const shape = broadcastShapes(name, shapes);
      if ('formula' in spec) return evaluateFormula(spec.formula, inputs, shape);
      return tensorOf(mapOnHost(spec.scalar, inputs, shape, new Float32Array(sizeOf(shape))), shape);
    },
  };
}

/**
 * Defines a float32 function of broadcast inputs that works on every backend and under `tf.grad`, `jit` and `vmap`.
 * Its results are the caller's.
 */
export function defineElementwise<Inputs extends Numeric[] = Numeric[]>(
  name: string,
  spec: ElementwiseSpec,
): (...inputs: Inputs) => tf.Tensor {
  const run = primitive({
    ...elementwiseForward(name, spec),
    gradient(dy, { inputs, output }, index) {
      const derivative = spec.derivatives?.[index];
      if (!derivative) throw new Error(`${name} has no gradient for argument ${index + 1}. Pass it through detach.`);
      return sumTo(mulOrZero(dy, derivative(...inputs, output)), inputs[index].shape);
    },
  });
  return (...inputs) => tf.tidy(() => run(inputs.map(toFloat)));
}

/** `a · b`, but 0 where either is 0. In the chain rule, it keeps an unused infinity or NaN out of the gradient. */
export const mulOrZero: (a: Numeric, b: Numeric) => tf.Tensor = defineElementwise('MulOrZero', {
  formula: (m, a, b) => m.select(m.or(m.eq(a, 0), m.eq(b, 0)), 0, m.mul(a, b)),
  derivatives: [(_a, b) => b, (a) => a],
});
