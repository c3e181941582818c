import { canCompile } from '@tensorweave/kernels';
import { isOnHost, tensorOf } from '../engine/host-data.js';
import type { PrimitiveSpec } from '../engine/primitive.js';
import { broadcastShapes, broadcastStrides, sameShape, sizeOf } from '../shapes.js';
import type { Shape } from '../shapes.js';
import type { Element } from '../simd/emit-loop.js';
import { Loop } from '../simd/loop.js';
import type { PlannedLoop } from '../simd/loop.js';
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

interface Planned {
  backend: tf.KernelBackend;
  element: Element;
  shape: Shape;
  inputs: { shape: Shape; dtype: tf.DataType }[];
  run: PlannedLoop;
}

/** Planning costs more than a small loop, and calls come in runs of one shape, as over a tensordict's leaves. */
const lastPlans = new WeakMap<Loop, Planned>();

function fits(plan: Planned, inputs: readonly tf.Tensor[], shape: Shape, element: Element): boolean {
  return (
    plan.backend === tf.backend() &&
    plan.element === element &&
    sameShape(plan.shape, shape) &&
    plan.inputs.length === inputs.length &&
    plan.inputs.every((like, i) => like.dtype === inputs[i].dtype && sameShape(like.shape, inputs[i].shape))
  );
}

/** Runs `loop` over inputs that broadcast to `shape`. */
export function runLoop(loop: Loop, inputs: readonly tf.Tensor[], shape: Shape, element: Element): tf.Tensor {
  const last = lastPlans.get(loop);
  if (last && fits(last, inputs, shape, element)) return last.run(inputs)[0];
  const own = [...shape];
  const reads = inputs.map((x) => ({ element: x.dtype as Element, strides: broadcastStrides(x.shape, shape) }));
  const run = loop.plan(own, reads, [{ element, shape: own }]);
  const likes = inputs.map((x) => ({ shape: x.shape, dtype: x.dtype }));
  lastPlans.set(loop, { backend: tf.backend(), element, shape: own, inputs: likes, run });
  return run(inputs)[0];
}

/** GPU kernels stop at a low rank, as WebGL's select does at 4. */
function runOnDevice(
  run: Required<Implementations>['onDevice'],
  inputs: readonly tf.Tensor[],
  shape: Shape,
): tf.Tensor {
  if (shape.length <= 4) return run(...inputs);
  const flatten = (x: tf.Tensor): tf.Tensor =>
    x.size === 1 ? tf.reshape(x, []) : tf.reshape(tf.broadcastTo(x, [...shape]), [-1]);
  return tf.reshape(run(...inputs.map(flatten)), [...shape]);
}

function commonShape(caller: string, inputs: readonly tf.Tensor[]): number[] {
  const { shape } = inputs[0];
  for (let i = 1; i < inputs.length; i++) {
    if (!sameShape(inputs[i].shape, shape))
      return broadcastShapes(
        caller,
        inputs.map((input) => input.shape),
      );
  }
  return shape;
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
      const shape = commonShape(name, inputs);
      const size = sizeOf(shape);
      if (size === 0) return tf.zeros(shape, dtype);
      if (onDevice && !isOnHost()) return runOnDevice(onDevice, inputs, shape);
      if (loop && canCompile()) return runLoop(loop, inputs, shape, dtype);
      return tensorOf(
        mapOnHost(scalar, inputs, shape, dtype === 'int32' ? new Int32Array(size) : new Float32Array(size)),
        shape,
      );
    },
  };
}
