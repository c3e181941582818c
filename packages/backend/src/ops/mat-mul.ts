import { InputError } from '@tensorweave/host/internal';
import { canCompile } from '@tensorweave/kernels';
import { isOnWebgl, tensorOf } from '../engine/host-data.js';
import { primitive } from '../engine/primitive.js';
import type { Primitive } from '../engine/primitive.js';
import { isLowerable } from '../lowerings/index.js';
import { matMul as lowerMatMul } from '../lowerings/mat-mul.js';
import type { Ref } from '../plan/builder.js';
import { EagerPlans } from '../plan/eager.js';
import { broadcastShapes, showShape, sizeOf } from '../shapes.js';
import { tf } from '../tf.js';
import { mul } from './arithmetic.js';
import { broadcastTo, sum, sumTo } from './broadcast.js';
import { promote, toTensor } from './convert.js';
import type { Numeric } from './convert.js';
import { where } from './logic.js';
import { matrixTranspose } from './transpose.js';

export interface MatMulAttrs {
  transposeA: boolean;
  transposeB: boolean;
}

/**
 * WebGL packs matrices in blocks of 2 by 2, and its product reads the spare entries of an odd axis, where earlier
 * operations may have left NaN. Its division sets them to 0.
 */
function stockMatMul(a: tf.Tensor, b: tf.Tensor): tf.Tensor {
  const hasSpares = isOnWebgl() && a.shape[a.rank - 1] % 2 === 1;
  return hasSpares ? tf.matMul(tf.div(a, 1), tf.div(b, 1)) : tf.matMul(a, b);
}

const plans = new EagerPlans();

function multiply(a: tf.Tensor, b: tf.Tensor, attrs: MatMulAttrs): tf.Tensor {
  const backend = tf.getBackend();
  if ((backend === 'cpu' || backend === 'wasm') && isLowerable(a) && isLowerable(b) && canCompile()) {
    const settings = `${attrs.transposeA} ${attrs.transposeB}`;
    return plans.run(
      [a, b],
      settings,
      (plan) => lowerMatMul(plan, { a: plan.inputs[0], b: plan.inputs[1] }, attrs) as Ref,
    )!;
  }
  return multiplyOnBackend(attrs.transposeA ? matrixTranspose(a) : a, attrs.transposeB ? matrixTranspose(b) : b);
}

function multiplyOnBackend(a: tf.Tensor, b: tf.Tensor): tf.Tensor {
  const batch = broadcastShapes('matMul', [a.shape.slice(0, -2), b.shape.slice(0, -2)]);
  const [inner, columns] = b.shape.slice(-2);
  const shape = [...batch, a.shape[a.rank - 2], columns];
  if (a.size === 0 || b.size === 0) return tf.zeros(shape, a.dtype);
  if (a.dtype === 'int32') return sum(mul(tf.expandDims(a, -1), tf.expandDims(b, -3)), -2);
  const stacked = (x: tf.Tensor): tf.Tensor =>
    tf.reshape(broadcastTo(x, [...batch, ...x.shape.slice(-2)]), [sizeOf(batch), ...x.shape.slice(-2)]);
  if (b.size !== inner * columns) return tf.reshape(stockMatMul(stacked(a), stacked(b)), shape);
  // The wasm backend caches the repacked right side by its data alone, and would reuse it for another shape.
  const right = tf.getBackend() === 'wasm' ? tf.mul(b, 1) : b;
  return tf.reshape(stockMatMul(tf.reshape(a, [-1, inner]), tf.reshape(right, [inner, columns])), shape);
}

/** The gradient for a right side that the whole batch shares, as one product rather than a sum of many. */
function sharedGradient(a: tf.Tensor, dy: tf.Tensor, transposeB: boolean): tf.Tensor {
  const [left, right] = [a, dy].map((x) => tf.reshape(x, [sizeOf(x.shape.slice(0, -1)), x.shape[x.rank - 1]]));
  return transposeB ? matMul(right, left, true) : matMul(left, right, true);
}

const matMulPrimitive: Primitive<MatMulAttrs> = primitive<MatMulAttrs>({
  name: 'BatchMatMul',
  batching: 'matrices',
  forward: ([a, b], attrs) => multiply(a, b, attrs),
  gradient(dy, { inputs: [a, b], attrs: { transposeA, transposeB } }, index) {
    if (index === 0) {
      return sumTo(transposeA ? matMul(b, dy, transposeB, true) : matMul(dy, b, false, !transposeB), a.shape);
    }
    if (b.rank === 2 && !transposeA) return sharedGradient(a, dy, transposeB);
    return sumTo(transposeB ? matMul(dy, a, true, transposeA) : matMul(a, dy, !transposeA), b.shape);
  },
});

/** `[..., n, k]` times `[..., k, m]`, with batch axes that broadcast, for float32 and int32. */
export function matMul(a: Numeric, b: Numeric, transposeA = false, transposeB = false): tf.Tensor {
  return tf.tidy(() => {
    const [left, right] = promote(a, b);
    const matches = left.shape.at(transposeA ? -2 : -1) === right.shape.at(transposeB ? -1 : -2);
    if (left.rank < 2 || right.rank < 2 || !matches) {
      const shapes = `${showShape(left.shape)} by ${showShape(right.shape)}`;
      throw new InputError(
        `matMul: cannot multiply ${shapes}. It takes [..., n, k] and [..., k, m], after transposing.`,
      );
    }
    return matMulPrimitive([left, right], { transposeA, transposeB });
  });
}

/** Keeps `below` diagonals under the main one and `above` over it, and zeroes the rest. A negative count keeps all. */
export function bandPart(x: Numeric, below: number, above: number): tf.Tensor {
  return tf.tidy(() => {
    const input = toTensor(x);
    if (input.rank < 2) throw new InputError(`bandPart: ${showShape(input.shape)} is not a matrix or a batch of them.`);
    const [rows, columns] = input.shape.slice(-2);
    const inBand = Uint8Array.from({ length: rows * columns }, (_, i) => {
      const offset = (i % columns) - Math.floor(i / columns);
      return +((below < 0 || -offset <= below) && (above < 0 || offset <= above));
    });
    return where(tensorOf(inBand, [rows, columns]), input, input.dtype === 'bool' ? false : 0);
  });
}
