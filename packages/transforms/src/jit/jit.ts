import { isTracing, tf, tidy, tree } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { tracedKey, wordsOf } from '@tensorweave/backend/internal';
import {
  checkInteger,
  checkOptions,
  InputError,
  InputTypeError,
  showShape,
  TraceError,
} from '@tensorweave/host/internal';
import { availableThreads } from '@tensorweave/kernels';
import { reserveKey } from '../trace/draws.js';
import { finish, trace } from '../trace/trace.js';
import type { Trace } from '../trace/trace.js';
import { checkResult, isData, putTogether, readKey, takeApart } from '../trace/trees.js';
import type { Layout } from '../trace/trees.js';
import { canFuse, Executable } from './executable.js';
import { describeTasks } from './explain.js';
import { sameSignature, signatureOf } from './signature.js';
import type { Signature } from './signature.js';

export interface JitOptions {
  /** How many traces to keep; the least recently used goes first. 32 by default. */
  maxTraces?: number;
  /** The most threads that a long loop may use. By default one for each core, in Node; the results are the same. */
  threads?: number;
  /** Lists outside state that the function reads, such as a `let`. A change to it, or inside it, traces again. */
  dependsOn?: () => unknown[];
}

export interface Jitted<Args extends unknown[], Result> {
  /** The result is the caller's, and shares no handle with the arguments. */
  (...args: Args): Result;
  /** How many traces are kept now. */
  readonly cacheSize: number;
  /** Prints the fused loops and the other operations of the latest call, and returns that text. */
  explain(options?: { print?: (text: string) => void }): string;
  /** Forgets the traces. They hold no tensors, and a later call traces again. */
  dispose(): void;
  [Symbol.dispose](): void;
}

interface Entry {
  signature: Signature;
  trace: Trace;
  executable: Executable;
  result: Layout;
  /** For each captured tensor, whether it was a trainable variable. */
  trainable: boolean[];
  /** Whether the function wrote to an object that it was given or depends on, which a replay would not do. */
  changedState: boolean;
  /** The tensors that stood for the key of unseeded draws. Each call puts others in their place. */
  drawWords: readonly tf.Tensor[];
}

const isTrainable = (tensor: tf.Tensor): boolean => tensor instanceof tf.Variable && tensor.trainable;

/** A captured tensor that is disposed has been replaced, and the function may now read another. */
const isFresh = ({ trace: { captured }, trainable, drawWords }: Entry): boolean =>
  captured.every((tensor, i) =>
    tensor.isDisposed ? drawWords.includes(tensor) : isTrainable(tensor) === trainable[i],
  );

function capturedWith({ trace: { captured }, drawWords }: Entry, key: () => RandomKey): tf.Tensor[] {
  if (!captured.includes(drawWords[0])) return captured;
  const words = wordsOf(key());
  return captured.map((tensor) => words[drawWords.indexOf(tensor)] ?? tensor);
}

/** A variable stays itself, so that the function can assign it or take its gradient. */
const isArgument = (value: unknown): value is tf.Tensor | RandomKey => isData(value) && !(value instanceof tf.Variable);

/** For each output that a variable is assigned, the input that is that variable. */
function successorsIn({ graph, assigned, captured }: Trace): Map<number, number> {
  const [results, args] = [graph.outputs.length - assigned.length, graph.inputs.length - captured.length];
  return new Map(assigned.map((variable, i) => [results + i, args + captured.indexOf(variable)]));
}

function compile(
  fn: (...args: never[]) => unknown,
  layout: Layout,
  tensors: tf.Tensor[],
  signatureNow: () => Signature,
  threads: number,
  key: RandomKey,
): Entry {
  const drawWords = wordsOf(key);
  const signature = signatureNow();
  let result!: Layout;
  let onlyWrote = false;
  const flat = (inputs: tf.Tensor[]): tf.Tensor[] => {
    const args = putTogether<never[]>(layout, [...inputs], tracedKey);
    const before = tree.leaves(args);
    const parts = takeApart(fn(...args));
    onlyWrote = parts.tensors.length === 0 && tree.leaves(args).some((leaf) => !before.includes(leaf));
    result = parts.layout;
    return parts.tensors;
  };
  const traced = trace(flat, tensors, { transform: 'jit', reused: true, drawWords });
  checkResult('jit', result);
  if (onlyWrote && traced.assigned.length === 0) {
    throw new TraceError(
      'jit gives the function copies of its arguments, so what it wrote to one would be lost. Return that argument.',
    );
  }
  return {
    signature,
    trace: traced,
    executable: new Executable(traced.graph, threads, successorsIn(traced)),
    result,
    drawWords,
    trainable: traced.captured.map(isTrainable),
    changedState: !sameSignature(signature, signatureNow()),
  };
}

/** Why a trace is good for one call only, if it is. */
function whyNotKept({ trace: traced, changedState }: Entry): string | undefined {
  const { usedMathRandom, madeVariables, keptResults, shapedByValues } = traced;
  if (madeVariables) return 'it made variables. Make them outside, if it does so on every call.';
  if (keptResults) return 'it stored a result outside itself. Return the result instead, or assign a variable.';
  if (changedState) return 'it changed an object that it was given or depends on. Make that change outside.';
  if (shapedByValues) return `the shape that ${shapedByValues} gives depends on the values. Call it outside.`;
  return usedMathRandom
    ? 'it used Math.random, as an unseeded tf.multinomial does, or read a draw. Pass a random.key.'
    : undefined;
}

/**
 * Makes a faster version of a function of tensors. The first call with each set of shapes, dtypes and plain values
 * traces it; later calls replay the trace, as one plan of fused loops and matrix products.
 *
 * Arguments and results are trees. Tensors and random keys are data, and variables are read and assigned on every call.
 * Anything else that the function does or looks at, it does only while it is traced.
 *
 * @example
 * ```ts
 * import { selectBackend, tf } from '@tensorweave/backend';
 * import { jit } from '@tensorweave/transforms';
 *
 * await selectBackend();
 * const energy = jit((x: tf.Tensor) => tf.sum(tf.square(x)));
 * energy(tf.tensor([1, 2])); // traces
 * console.log(energy(tf.tensor([3, 4])).arraySync(), energy.cacheSize); // => 25 1
 * ```
 */
export function jit<Args extends unknown[], Result>(
  fn: (...args: Args) => Result,
  options: JitOptions = {},
): Jitted<Args, Result> {
  if (typeof fn !== 'function') throw new InputTypeError(`jit takes a function, but got ${typeof fn}.`);
  checkOptions('jit', options, ['maxTraces', 'threads', 'dependsOn']);
  const { maxTraces = 32, threads = availableThreads(), dependsOn = () => [] } = options;
  if (typeof dependsOn !== 'function')
    throw new InputTypeError('jit: dependsOn must be a function, as in () => [state].');
  checkInteger('jit: maxTraces', maxTraces, 1);
  checkInteger('jit: threads', threads, 1);
  const cache: Entry[] = [];
  let latest: Entry | undefined;

  function entryFor(layout: Layout, tensors: tf.Tensor[], key: () => RandomKey): Entry {
    const signatureNow = (): Signature => signatureOf(layout, tensors, [dependsOn()].flat());
    const signature = signatureNow();
    const position = cache.findIndex((entry) => sameSignature(entry.signature, signature));
    const [known] = position < 0 ? [] : cache.splice(position, 1);
    const entry = known && isFresh(known) ? known : compile(fn, layout, tensors, signatureNow, threads, key());
    if (!whyNotKept(entry) && cache.unshift(entry) > maxTraces) cache.pop();
    return entry;
  }

  const call = (...args: Args): Result =>
    tidy(() => {
      if (isTracing()) return fn(...args);
      const { tensors, layout } = takeApart(args, isArgument);
      tensors.forEach((tensor) => tensor.throwIfDisposed());
      const key = reserveKey();
      const entry = (latest = entryFor(layout, tensors, key));
      const outputs = finish(entry.trace, entry.executable.call([...tensors, ...capturedWith(entry, key)]));
      return putTogether<Result>(entry.result, outputs, readKey);
    });

  function explain({ print = console.log }: { print?: (text: string) => void } = {}): string {
    if (!latest) throw new InputError('There is nothing to explain yet. Call the function first.');
    const reason = whyNotKept(latest);
    const fixed = latest.trace.captured.filter(
      (tensor) => !(tensor instanceof tf.Variable) && !latest!.drawWords.includes(tensor),
    );
    const shapes = fixed.map(({ shape }) => showShape(shape)).join(', ');
    const notes = [
      ...(canFuse() ? [] : ['Nothing is fused: that takes a backend on the CPU, and WebAssembly SIMD.']),
      ...(shapes ? [`It uses these outside tensors again until they are disposed: ${shapes}.`] : []),
      ...(reason ? [`This trace is not kept, since ${reason}`] : []),
    ];
    const text = describeTasks(latest.executable.lowered, notes);
    print(text);
    return text;
  }

  function dispose(): void {
    cache.length = 0;
    latest = undefined;
  }

  const jitted = Object.assign(call, { explain, dispose, [Symbol.dispose]: dispose });
  return Object.defineProperty(jitted, 'cacheSize', { get: () => cache.length }) as Jitted<Args, Result>;
}
