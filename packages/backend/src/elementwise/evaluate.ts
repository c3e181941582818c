import { canCompile } from '@tensorweave/kernels';
import { isOnHost, tensorOf } from '../engine/host-data.js';
import type { PrimitiveSpec } from '../engine/primitive.js';
import { broadcastShapes, broadcastStrides, sizeOf } from '../shapes.js';
import type { Shape } from '../shapes.js';
import type { Element } from '../simd/emit-loop.js';
import { Loop } from '../simd/loop.js';
import { vectorRuleOf } from '../simd/packed.js';
import type { VectorRule } from '../simd/packed.js';
import { tf } from '../tf.js';
import { numberLanes } from './lanes.js';
import type { Formula } from './lanes.js';
import { mapOnHost } from './on-host.js';
import { tensorLanes } from './tensor-lanes.js';

/** The ways to compute one elementwise function. The first that the host allows is used. */
export interface Implementations {
  /** For a GPU. */
  onDevice?: (...inputs: tf.Tensor[]) => tf.Tensor;
  vector?: VectorRule;
  scalar: (...values: number[]) => number;
  /** Of the result; float32 by default. */
  dtype?: 'float32' | 'int32';
}

export function implementationsOf(formula: Formula): Implementations {
  return {
    onDevice: (...inputs) =>
      formula(tensorLanes, ...inputs.map((x) => (x.dtype === 'float32' ? x : tf.cast(x, 'float32')))),
    vector: vectorRuleOf(formula),
    scalar: (...values) => formula(numberLanes, ...values),
  };
}

/** Runs `loop` over inputs that broadcast to `shape`. */
export function runLoop(loop: Loop, inputs: readonly tf.Tensor[], shape: Shape, element: Element): tf.Tensor {
  const reads = inputs.map((x) => ({ element: x.dtype as Element, strides: broadcastStrides(x.shape, shape) }));
  return loop.plan(shape, reads, [{ element, shape }])(inputs)[0];
}

/** The forward half of an elementwise primitive. */
export function elementwise(name: string, implementations: Implementations): PrimitiveSpec<void> {
  const { onDevice, vector, scalar, dtype = 'float32' } = implementations;
  const loop = vector && new Loop((inputs) => [vector(...inputs)]);
  return {
    name,
    batching: 'elementwise',
    vector,
    forward(inputs) {
      const shape = broadcastShapes(
        name,
        inputs.map((input) => input.shape),
      );
      const size = sizeOf(shape);
      if (size === 0) return tf.zeros(shape, dtype);
      if (onDevice && !isOnHost()) return onDevice(...inputs);
      if (loop && canCompile()) return runLoop(loop, inputs, shape, dtype);
      return tensorOf(
        mapOnHost(scalar, inputs, shape, dtype === 'int32' ? new Int32Array(size) : new Float32Array(size)),
        shape,
      );
    },
  };
}
