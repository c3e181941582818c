import { isTracing, ops, type tf, tidy, tree } from '@tensorweave/backend';
import { tracedKey } from '@tensorweave/backend/internal';
import { checkInteger, checkOptions, InputTypeError, showShape, TraceError } from '@tensorweave/host/internal';
import { putTogether, readKey, takeApart } from '../trace/trees.js';
import type { Layout } from '../trace/trees.js';
import { recur, rowAt, scanOnce } from './recurrence.js';

export interface ScanOptions {
  /** The number of steps, needed when `xs` holds no tensor. */
  length?: number;
  /** Go from the last row to the first. The results stay in the order of the rows. */
  reverse?: boolean;
}

function lengthOf(xs: readonly tf.Tensor[], given: number | undefined): number {
  const length = given ?? xs[0]?.shape[0];
  const misfit = xs.find(({ shape }) => shape.length === 0 || shape[0] !== length);
  if (misfit) {
    throw new TraceError(
      `scan: each tensor of xs needs a first axis of length ${length ?? 'T'}, but one has the shape ${showShape(misfit.shape)}.`,
    );
  }
  checkInteger('scan: the length', length, 1);
  return length;
}

const describeTypes = (tensors: readonly tf.Tensor[]): string =>
  tensors.map(({ dtype, shape }) => dtype + showShape(shape)).join(', ');

/**
 * Runs `[carry, y] = step(carry, x)` for each row `x` of `xs`, and gives the last carry and every `y`, stacked. All are
 * trees, and time is their first axis. Under `jit` and `vmap` the step is traced once, however many rows there are.
 * The results are the caller's.
 *
 * @example
 * ```ts
 * import { selectBackend, tf } from '@tensorweave/backend';
 * import { scan } from '@tensorweave/transforms';
 *
 * await selectBackend();
 * const step = (total: tf.Tensor, x: tf.Tensor) => [tf.add(total, x), total] as const;
 * const [total, earlier] = scan(step, tf.zeros([]), tf.tensor([1, 2, 3]));
 * console.log(total.arraySync(), earlier.arraySync()); // => 6 [0, 1, 3]
 * ```
 */
export function scan<Carry, X, Y>(
  step: (carry: Carry, x: X) => readonly [Carry, Y],
  initial: Carry,
  xs: X,
  options: ScanOptions = {},
): [Carry, Y] {
  if (typeof step !== 'function') throw new InputTypeError(`scan takes a function, but got ${typeof step}.`);
  const { reverse = false } = checkOptions('scan', options, ['length', 'reverse']);
  return tidy(() => {
    const [state, rows] = [takeApart(initial), takeApart(xs)];
    if (rows.layout.keys.includes(true))
      throw new InputTypeError('scan: xs holds a random key. Carry one, and split it.');
    const length = lengthOf(rows.tensors, options.length);
    const keyOf = isTracing() ? tracedKey : readKey;
    const time = { axis: 0, size: length };
    let emitted!: Layout;

    const flatStep = (carry: tf.Tensor[], row: tf.Tensor[]): tf.Tensor[] => {
      const result = step(
        putTogether(state.layout, [...carry], keyOf),
        putTogether(rows.layout, [...row], keyOf, { kind: 'removed', ...time }),
      );
      if (!Array.isArray(result) || result.length !== 2)
        throw new InputTypeError('scan: the step must give [carry, y].');
      const [next, y] = [takeApart(result[0]), takeApart(result[1])];
      const [before, after] = [carry, next.tensors].map(describeTypes);
      if (before !== after || !tree.sameStructure(state.layout.structure, next.layout.structure)) {
        throw new TraceError(
          `scan: the step must give a carry built like the one that it got: (${before}), not (${after}).`,
        );
      }
      if (y.layout.keys.includes(true)) throw new InputTypeError('scan: y holds a random key. Give its draws instead.');
      emitted = y.layout;
      return [...next.tensors, ...y.tensors];
    };

    const iterations = { length, reverse };
    const outputs = isTracing()
      ? scanOnce(flatStep, state.tensors, rows.tensors, iterations)
      : recur(iterations, state.tensors.map(ops.alias), (carry, t) =>
          flatStep(
            carry,
            rows.tensors.map((x) => rowAt(x, t)),
          ),
        );
    const last = putTogether<Carry>(state.layout, outputs, keyOf);
    return [last, putTogether<Y>(emitted, outputs, keyOf, { kind: 'added', ...time })];
  });
}
