import { valuesOf } from '../engine/host-data.js';
import type { HostValues } from '../engine/host-data.js';
import { broadcastStrides } from '../shapes.js';
import type { Shape } from '../shapes.js';
import type { tf } from '../tf.js';

/** Fills `out`, which has `shape`, with `scalar` of the broadcast inputs, one element at a time. */
export function mapOnHost<T extends HostValues>(
  scalar: (...values: number[]) => number,
  inputs: readonly tf.Tensor[],
  shape: Shape,
  out: T,
): T {
  const data = inputs.map(valuesOf);
  if (data.length === 1 && data[0].length === out.length) {
    const [values] = data;
    for (let i = 0; i < out.length; i++) out[i] = scalar(values[i]);
    return out;
  }
  const strides = inputs.map((input) => broadcastStrides(input.shape, shape));
  const offsets = inputs.map(() => 0);
  const index = shape.map(() => 0);
  const values = inputs.map(() => 0.5);
  for (let i = 0; i < out.length; i++) {
    for (let k = 0; k < data.length; k++) values[k] = data[k][offsets[k]];
    out[i] = scalar(...values);
    for (let axis = shape.length - 1; axis >= 0; axis--) {
      const wraps = ++index[axis] === shape[axis];
      for (let k = 0; k < data.length; k++) offsets[k] += strides[k][axis] * (wraps ? 1 - shape[axis] : 1);
      if (!wraps) break;
      index[axis] = 0;
    }
  }
  return out;
}
