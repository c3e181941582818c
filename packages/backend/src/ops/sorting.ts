import { InputRangeError } from '@tensorweave/host/internal';
import { tensorOf, valuesOf } from '../engine/host-data.js';
import { primitive } from '../engine/primitive.js';
import { normalizeAxis, range } from '../shapes.js';
import { tf } from '../tf.js';
import { toTensor } from './convert.js';
import type { Numeric } from './convert.js';
import { gather } from './gather.js';
import { sliceAxis } from './slicing.js';
import { transpose } from './transpose.js';

const compare = (a: number, b: number): number => (a < b ? -1 : a > b ? 1 : +(a !== a) - +(b !== b));

const orderOfRows = primitive<{ descending: boolean }>({
  name: 'ArgSort',
  batching: 'leading',
  forward([x], { descending }) {
    const values = valuesOf(x);
    const length = x.shape[x.rank - 1];
    const direction = descending ? -1 : 1;
    const order = new Int32Array(x.size).map((_, i) => i % length);
    for (let start = 0; start < x.size; start += length) {
      order
        .subarray(start, start + length)
        .sort((i, j) => direction * compare(values[start + i], values[start + j]) || i - j);
    }
    return tensorOf(order, x.shape);
  },
});

function onLastAxis(caller: string, x: Numeric, axis: number, work: (moved: tf.Tensor) => tf.Tensor): tf.Tensor {
  return tf.tidy(() => {
    const input = toTensor(x);
    const [along, last] = [normalizeAxis(caller, axis, input.rank), input.rank - 1];
    if (along === last) return work(input);
    const swap = range(input.rank).with(along, last).with(last, along);
    return transpose(work(transpose(input, swap)), swap);
  });
}

const pick = (x: tf.Tensor, order: tf.Tensor): tf.Tensor => gather(x, order, -1, x.rank - 1);

/** The positions that sort `x` along `axis`. Equal values keep their order, and NaN counts as the largest. */
export function argsort(x: Numeric, axis = -1, descending = false): tf.Tensor {
  return onLastAxis('argsort', x, axis, (moved) => orderOfRows([moved], { descending }));
}

/** `x` sorted along `axis`, with NaN as the largest. */
export function sort(x: Numeric, axis = -1, descending = false): tf.Tensor {
  return onLastAxis('sort', x, axis, (moved) => pick(moved, orderOfRows([moved], { descending })));
}

/** The `k` largest values along the last axis, largest first, and their positions. NaN counts as the largest. */
export function topk(x: Numeric, k = 1): { values: tf.Tensor; indices: tf.Tensor } {
  return tf.tidy(() => {
    const input = toTensor(x);
    const last = normalizeAxis('topk', -1, input.rank);
    if (!Number.isInteger(k) || k < 0 || k > input.shape[last]) {
      throw new InputRangeError(`topk: k must be a whole number from 0 to ${input.shape[last]}, but got ${k}.`);
    }
    const indices = sliceAxis(argsort(input, last, true), last, 0, k);
    return { values: pick(input, indices), indices };
  });
}
