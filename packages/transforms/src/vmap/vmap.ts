import { ops, tf, tidy, tree } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { moveAxis, tracedKey } from '@tensorweave/backend/internal';
import { checkOptions, InputTypeError, TraceError } from '@tensorweave/host/internal';
import { finish, trace } from '../trace/trace.js';
import type { Trace } from '../trace/trace.js';
import { checkResult, putTogether, readKey, readKeys, takeApart } from '../trace/trees.js';
import type { Layout } from '../trace/trees.js';
import { divide, isKeyList, requireMappable } from './axes.js';
import type { AxisSpec, Division, Part } from './axes.js';
import { firstExample, runBatched } from './run-batched.js';

export interface VmapOptions {
  /** The axis to map over: one for all arguments, or a list with one for each. 0 by default. */
  inAxes?: AxisSpec;
  /** Where the mapped axis goes in the result. `null` is for a result that all examples share. 0 by default. */
  outAxes?: AxisSpec;
}

/** What stands for an argument of one example: the same type, or a list of keys for a key. */
export type Mapped<T> = T extends RandomKey ? T | readonly Mapped<T>[] : T;

/** A part as tensors that have the examples on their first axis. */
interface Stacked {
  part: Part;
  layout: Layout;
  tensors: tf.Tensor[];
}

function resolveAxis({ axis, path, value }: Part, rank: number, option: string): number {
  if (axis! < 0 && !(value instanceof tf.Tensor) && tree.partsOf(value)) {
    throw new TraceError(`vmap: ${option} for ${path} must not be negative, since its tensors may differ in rank.`);
  }
  if (axis! < -rank || axis! >= rank) {
    throw new TraceError(
      `vmap: ${option} names axis ${axis} of ${path}, which has ${rank} axes. Use null to leave it unmapped.`,
    );
  }
  return axis! < 0 ? axis! + rank : axis!;
}

/** A distribution's parameters broadcast, so that one axis number can mean different batch axes until they are expanded. */
const expanded = (value: unknown): unknown => tree.partsOf(value)?.expanded?.() ?? value;

/** An event axis of a distribution is an axis of its tensors too, and mapping it would give another distribution. */
function requireBatchAxis({ value, axis, path }: Part, option: 'inAxes' | 'outAxes'): void {
  const rank = tree.partsOf(value)?.batchRank?.();
  if (rank === undefined || axis === null || tree.leaves(value).length === 0) return;
  if (axis < (option === 'inAxes' ? rank : rank + 1)) return;
  throw new TraceError(
    `vmap: ${option} names axis ${axis} of ${path}, which has ${rank} batch axes. Use a batch axis, or null.`,
  );
}

function stackArgument(part: Part): Stacked {
  requireBatchAxis(part, 'inAxes');
  if (isKeyList(part.value)) {
    resolveAxis({ ...part, value: undefined }, 1, 'inAxes');
    const examples = part.value.map((example) => takeApart(example));
    const tensors = examples[0].tensors.map((_, i) => ops.stack(examples.map((example) => example.tensors[i])));
    return { part, layout: examples[0].layout, tensors };
  }
  const { tensors, layout } = takeApart(expanded(part.value));
  if (layout.keys.includes(true)) {
    throw new TraceError(
      `vmap: ${part.path} has a single random key. Map over random.split(key, count), or give it the axis null.`,
    );
  }
  return { part, layout, tensors: tensors.map((x) => moveAxis(x, resolveAxis(part, x.rank, 'inAxes'), 0)) };
}

function commonSize(stacked: Stacked[]): number {
  const lengths = stacked.flatMap(({ part, tensors }) =>
    tensors.map(({ shape }) => ({ path: part.path, size: shape[0] })),
  );
  if (lengths.length === 0)
    throw new TraceError('vmap has nothing to map over. Pass a tensor whose axis in inAxes is not null.');
  const [first] = lengths;
  const other = lengths.find(({ size }) => size !== first.size);
  if (other)
    throw new TraceError(
      `vmap: the mapped axes must be equally long, but ${first.path} has ${first.size} examples and ${other.path} has ${other.size}.`,
    );
  return first.size;
}

/** A trace for one example. Layers draw their weights on their first call, so that one does not count. */
function traceExample(fn: (inputs: tf.Tensor[]) => tf.Tensor[], examples: tf.Tensor[]): Trace {
  const first = trace(fn, examples, { transform: 'vmap' });
  const traced = first.madeVariables && first.usedMathRandom ? trace(fn, examples, { transform: 'vmap' }) : first;
  if (traced.usedMathRandom) {
    throw new TraceError(
      'vmap cannot map Math.random, which an unseeded tf.randomNormal or dropout uses: every example would get the same draws. Map over random.split(key, count) instead.',
    );
  }
  if (traced.shapedByValues) {
    throw new TraceError(
      `vmap has no batching rule for ${traced.shapedByValues}, whose shape may differ between examples. Compute it outside vmap, or loop over the examples.`,
    );
  }
  return traced;
}

type Output = ReturnType<typeof runBatched>[number];

function unstackResult({ part, layout }: Stacked, outputs: Output[], size: number): unknown {
  if (part.axis === null) {
    if (outputs.some(({ isBatched }) => isBatched))
      throw new TraceError(`vmap: ${part.path} differs between examples, so outAxes cannot be null for it.`);
    return putTogether(
      layout,
      outputs.map(({ tensor }) => tensor),
      readKey,
    );
  }
  const tensors = outputs.map(({ tensor, isBatched }) => {
    const full = isBatched ? tensor : ops.broadcastTo(tensor, [size, ...tensor.shape]);
    return moveAxis(full, 0, resolveAxis(part, full.rank, 'outAxes'));
  });
  return putTogether(layout, tensors, readKeys, { kind: 'added', axis: part.axis, size });
}

/**
 * Makes a function of one example work on a batch. It is traced on the first example, and each operation is then
 * replaced by its batched form. Arguments and results are trees, and the result is the caller's.
 *
 * A list of random keys is mapped along its length. An argument whose axis is `null` is passed as it is.
 *
 * @example
 * ```ts
 * import { selectBackend, tf } from '@tensorweave/backend';
 * import { vmap } from '@tensorweave/transforms';
 *
 * await selectBackend();
 * const dotEachRow = vmap((w: tf.Tensor, x: tf.Tensor) => tf.dot(w, x), { inAxes: [null, 0] });
 * console.log(dotEachRow(tf.tensor([1, 10]), tf.tensor([[1, 2], [3, 4]])).arraySync()); // => [21, 43]
 * ```
 */
export function vmap<Args extends unknown[], Result>(
  fn: (...args: Args) => Result,
  options: VmapOptions = {},
): (...args: { [I in keyof Args]: Mapped<Args[I]> }) => Result {
  if (typeof fn !== 'function') throw new InputTypeError(`vmap takes a function, but got ${typeof fn}.`);
  checkOptions('vmap', options, ['inAxes', 'outAxes']);
  const { inAxes = 0, outAxes = 0 } = options;
  return (...args) =>
    tidy(() => {
      const given = divide(args, inAxes, 'inAxes', 'arguments');
      requireMappable(args, inAxes);
      const stacked = given.parts.filter(({ axis }) => axis !== null).map(stackArgument);
      const size = commonSize(stacked);
      const inputs = stacked.flatMap(({ tensors }) => tensors);

      let result!: Division;
      let returned!: Stacked[];
      const traced = traceExample((examples) => {
        const [queue, layouts] = [[...examples], stacked.map(({ layout }) => layout)];
        const values = given.parts.map(({ value, axis }) =>
          axis === null ? value : putTogether(layouts.shift()!, queue, tracedKey, { kind: 'removed', axis, size }),
        );
        result = divide(fn(...(given.join(values) as Args)), outAxes, 'outAxes', 'the result');
        result.parts.forEach((part) => part.axis && requireBatchAxis(part, 'outAxes'));
        returned = result.parts.map((part) => ({ part, ...takeApart(part.axis ? expanded(part.value) : part.value) }));
        return returned.flatMap(({ tensors }) => tensors);
      }, inputs.map(firstExample));
      returned.forEach(({ layout }) => checkResult('vmap', layout));

      const outputs = runBatched(
        traced.graph,
        [...inputs, ...traced.captured],
        inputs.map(() => true),
        size,
      );
      const values = returned.map((each) => unstackResult(each, outputs.splice(0, each.tensors.length), size));
      if (outputs.some(({ isBatched }) => isBatched)) {
        throw new TraceError(
          'vmap cannot assign a variable a value that differs between examples. Return the values, and assign outside.',
        );
      }
      finish(
        traced,
        outputs.map(({ tensor }) => tensor),
      );
      return result.join(values) as Result;
    });
}
