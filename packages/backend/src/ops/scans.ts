import { primitive } from '../engine/primitive.js';
import type { Primitive } from '../engine/primitive.js';
import { aroundAxis, normalizeAxis } from '../shapes.js';
import { tf } from '../tf.js';
import { add, mul } from './arithmetic.js';
import { toNumbers } from './convert.js';
import type { Numeric } from './convert.js';
import { padAxis, sliceAxis } from './slicing.js';

export interface ScanAttrs {
  axis: number;
  exclusive: boolean;
  reverse: boolean;
}

export type Scan = (x: Numeric, axis?: number, exclusive?: boolean, reverse?: boolean) => tf.Tensor;

function scanWith(stock: typeof tf.cumsum, x: tf.Tensor, { axis, exclusive, reverse }: ScanAttrs): tf.Tensor {
  if (x.size === 0) return x;
  const [before, length, after] = aroundAxis(x.shape, axis);
  const grouped = tf.reshape(x, after === 1 ? [before, length] : [before, length, after]);
  return tf.reshape(stock(grouped, 1, exclusive, reverse), x.shape);
}

/** Moves values `steps` places back along `axis`, or forward if `reverse`, and fills with zeros. */
function shift(x: tf.Tensor, steps: number, { axis, reverse }: ScanAttrs): tf.Tensor {
  const rest = sliceAxis(x, axis, reverse ? 0 : steps, x.shape[axis] - steps);
  return padAxis(rest, axis, reverse ? [steps, 0] : [0, steps], 0);
}

/** Solves s[i] = dy[i] + x[i + 1] · s[i + 1] by doubling. Nothing is divided by `x`, so zeros are right. */
export function cumprodGradient(dy: tf.Tensor, x: tf.Tensor, given: ScanAttrs): tf.Tensor {
  if (x.size === 0) return tf.zerosLike(x);
  const attrs = { ...given, axis: normalizeAxis('cumprod', given.axis, x.rank) };
  let total = attrs.exclusive ? shift(dy, 1, attrs) : dy;
  let factor = shift(x, 1, attrs);
  for (let steps = 1; steps < x.shape[attrs.axis]; steps *= 2) {
    total = add(total, mul(factor, shift(total, steps, attrs)));
    factor = mul(factor, shift(factor, steps, attrs));
  }
  return mul(total, cumprod(x, attrs.axis, true, attrs.reverse));
}

function scan(name: string, run: Primitive<ScanAttrs>): Scan {
  return (x, axis = 0, exclusive = false, reverse = false) =>
    tf.tidy(() => {
      const input = toNumbers(x);
      return run([input], { axis: normalizeAxis(name, axis, input.rank), exclusive, reverse });
    });
}

/** Running sums along any `axis`. */
export const cumsum: Scan = scan(
  'cumsum',
  primitive<ScanAttrs>({
    name: 'Cumsum',
    forward: ([x], attrs) => scanWith(tf.cumsum, x, attrs),
    gradient: (dy, { attrs }) => cumsum(dy, attrs.axis, attrs.exclusive, !attrs.reverse),
  }),
);

/** Running products along any `axis`. */
export const cumprod: Scan = scan(
  'cumprod',
  primitive<ScanAttrs>({
    name: 'Cumprod',
    forward: ([x], attrs) => scanWith(tf.cumprod, x, attrs),
    gradient: (dy, { inputs: [x], attrs }) => cumprodGradient(dy, x, attrs),
  }),
);
