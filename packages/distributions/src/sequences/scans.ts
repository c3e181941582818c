// Recurrences along a first axis of time. An operation costs microseconds whatever its size, so these pair up steps
// and halve the length: T steps take about log T rounds of operations.
import { detach, ops, tf } from '@tensorweave/backend';
import { column, concatAxis, sliceAxis } from '../math/axes.js';
import { finitePart } from '../math/guarded.js';
import { lastLength } from '../math/matrices.js';
import { add, sub } from '../math/ops.js';
import { pick } from '../math/pick.js';

/** How paths are combined along an axis: summed, or the best kept. */
export type Reduce = (logs: tf.Tensor, axis: number) => tf.Tensor;

/** With more states than this, the K³ of multiplying two steps costs more than the operations that it saves. */
const MAX_PAIRED_STATES = 16;

const steps = (x: tf.Tensor, start: number, stop: number): tf.Tensor => sliceAxis(x, start, stop, 0);

/** Steps 0, 2, 4 and so on; and steps 1, 3, 5. The length must be even. */
function unzip(x: tf.Tensor): tf.Tensor[] {
  const half = [x.shape[0] / 2, ...x.shape.slice(1)];
  const pairs = tf.reshape(x, half.toSpliced(1, 0, 2));
  return [0, 1].map((i) => tf.reshape(sliceAxis(pairs, i, i + 1, 1), half));
}

function zip(even: tf.Tensor, odd: tf.Tensor): tf.Tensor {
  const pairs = concatAxis([tf.expandDims(even, 1), tf.expandDims(odd, 1)], 1);
  return tf.reshape(pairs, even.shape.with(0, 2 * even.shape[0]));
}

interface Recurrence {
  /** States after steps, for many of each at once. */
  apply(states: tf.Tensor, steps: tf.Tensor): tf.Tensor;
  /** One step that does the first and then the second. Without it, the steps run one by one. */
  compose?(first: tf.Tensor, second: tf.Tensor): tf.Tensor;
}

/** The state before every step and after the last: `[1, ...]` and `[T, ...]` give `[T + 1, ...]`. */
function scan(start: tf.Tensor, all: tf.Tensor, recurrence: Recurrence): tf.Tensor {
  const [count] = all.shape;
  if (count === 0) return start;
  if (count === 1 || !recurrence.compose) {
    const states = [start];
    for (const step of count === 1 ? [all] : tf.split(all, count))
      states.push(recurrence.apply(states[states.length - 1], step));
    return concatAxis(states, 0);
  }
  const pairs = count >> 1;
  const [first, second] = unzip(steps(all, 0, 2 * pairs));
  const even = scan(start, recurrence.compose(first, second), recurrence);
  const [before, last] = [steps(even, 0, pairs), steps(even, pairs, pairs + 1)];
  const rest = count % 2 === 1 ? [recurrence.apply(last, steps(all, count - 1, count))] : [];
  return concatAxis([zip(before, recurrence.apply(before, first)), last, ...rest], 0);
}

/** Takes a constant off the logs, so that those of a long sequence stay near 0, where float32 is precise. */
const recentred = (logs: tf.Tensor, axes: number[]): tf.Tensor =>
  sub(logs, finitePart(ops.max(detach(logs), axes, true)));

/**
 * Passes log-weights over K states, `[1, ..., K]`, through log-matrices `[T, ..., K, K]` that lead from rows to columns.
 * Each of the T + 1 results is right up to a constant.
 */
export function passMessages(start: tf.Tensor, matrices: tf.Tensor, reduce: Reduce): tf.Tensor {
  const multiply = (first: tf.Tensor, second: tf.Tensor): tf.Tensor =>
    recentred(reduce(add(column(first), tf.expandDims(second, second.rank - 2)), -2), [-2, -1]);
  return scan(start, matrices, {
    apply: (messages, steps) => recentred(reduce(add(column(messages), steps), -2), [-1]),
    compose: lastLength(start) <= MAX_PAIRED_STATES ? multiply : undefined,
  });
}

/** Follows states `[1, ...]` through tables `[T, ..., K]` that each give the next state for every state. */
export function followPointers(start: tf.Tensor, tables: tf.Tensor): tf.Tensor {
  return scan(start, tables, {
    apply: (states, steps) => pick(steps, states),
    compose: (first, second) => pick(tf.expandDims(second, second.rank - 1), first),
  });
}
