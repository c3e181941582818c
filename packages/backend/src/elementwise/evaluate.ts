import { tensorOf } from '../engine/host-data.js';
import { sizeOf } from '../shapes.js';
import type { Shape } from '../shapes.js';
import type { tf } from '../tf.js';
import { numberLanes } from './lanes.js';
import type { Formula } from './lanes.js';
import { mapOnHost } from './on-host.js';

/** The float32 values of `formula` over inputs that broadcast to `shape`. */
export function evaluateFormula(formula: Formula, inputs: readonly tf.Tensor[], shape: Shape): tf.Tensor {
  const scalar = (...values: number[]): number => formula(numberLanes, ...values);
  return tensorOf(mapOnHost(scalar, inputs, shape, new Float32Array(sizeOf(shape))), shape);
}
