import { isTracing, tf, tidy } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { tracedKey } from '@tensorweave/backend/internal';
import { availableThreads } from '@tensorweave/kernels';
import { finish, trace } from '../trace/trace.js';
import type { Trace } from '../trace/trace.js';
import { checkResult, isData, putTogether, readKeys, takeApart } from '../trace/trees.js';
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
}

/** A variable stays itself, so that the function can assign it or take its gradient. */
const isArgument = (value: unknown): value is tf.Tensor | RandomKey => isData(value) && !(value instanceof tf.Variable);

function compile(
  fn: (...args: never[]) => unknown,
  layout: Layout,
  tensors: tf.Tensor[],
  signature: Signature,
  threads: number,
): Entry {
  let result!: Layout;
  const flat = (inputs: tf.Tensor[]): tf.Tensor[] => {
    const parts = takeApart(fn(...putTogether<never[]>(layout, [...inputs], tracedKey)));
    result = parts.layout;
    return parts.tensors;
  };
  const traced = trace(flat, tensors, { transform: 'jit', reused: true });
  checkResult('jit', result);
  return { signature, trace: traced, executable: new Executable(traced.graph, threads), result };
}

/** Why a trace is good for one call only, if it is. */
function whyNotKept({ usedMathRandom, madeVariables, keptResults, shapedByValues }: Trace): string | undefined {
  if (madeVariables) return 'it made variables. Make them outside, if it does so on every call.';
  if (keptResults) return 'it stored a result outside itself. Return the result instead, or assign a variable.';
  if (shapedByValues) return `the shape that ${shapedByValues} gives depends on the values. Call it outside.`;
  return usedMathRandom
    ? 'it used Math.random, as an unseeded tf.randomNormal or dropout does. Pass a random.key.'
    : undefined;
}

/**
 * Makes a faster version of a function of tensors. The first call with each set of shapes, dtypes and plain values
 * traces it; later calls replay the trace, with chains of elementwise operations fused into single SIMD loops.
 *
 * Arguments and results are trees. Tensors and random keys are data, and variables are read and assigned on every call.
 * Anything else that the function does or looks at, it does only while it is traced.
 */
export function jit<Args extends unknown[], Result>(
  fn: (...args: Args) => Result,
  { maxTraces = 32, threads = availableThreads() }: JitOptions = {},
): Jitted<Args, Result> {
  if (typeof fn !== 'function') throw new TypeError(`jit takes a function, but got ${typeof fn}.`);
  for (const [name, count] of Object.entries({ maxTraces, threads })) {
    if (!Number.isInteger(count) || count < 1)
      throw new RangeError(`jit: ${name} must be a whole number of 1 or more, but got ${count}.`);
  }
  const cache: Entry[] = [];
  let latest: Entry | undefined;

  function entryFor(layout: Layout, tensors: tf.Tensor[]): Entry {
    const signature = signatureOf(layout, tensors);
    const position = cache.findIndex((entry) => sameSignature(entry.signature, signature));
    const [known] = position < 0 ? [] : cache.splice(position, 1);
    // A captured tensor that is disposed has been replaced, and the function may now read another.
    const fresh = known && !known.trace.captured.some((tensor) => tensor.isDisposed);
    const entry = fresh ? known : compile(fn, layout, tensors, signature, threads);
    if (!whyNotKept(entry.trace) && cache.unshift(entry) > maxTraces) cache.pop();
    return entry;
  }

  const call = (...args: Args): Result =>
    tidy(() => {
      if (isTracing()) return fn(...args);
      const { tensors, layout } = takeApart(args, isArgument);
      tensors.forEach((tensor) => tensor.throwIfDisposed());
      const entry = (latest = entryFor(layout, tensors));
      const outputs = finish(entry.trace, entry.executable.call([...tensors, ...entry.trace.captured]));
      return putTogether<Result>(entry.result, outputs, (words) => readKeys(words)[0]);
    });

  function explain({ print = console.log }: { print?: (text: string) => void } = {}): string {
    if (!latest) throw new Error('There is nothing to explain yet. Call the function first.');
    const reason = whyNotKept(latest.trace);
    const notes = [
      ...(canFuse() ? [] : ['Nothing is fused: that takes a backend on the CPU, and WebAssembly SIMD.']),
      ...(reason ? [`This trace is not kept, since ${reason}`] : []),
    ];
    const text = describeTasks(latest.executable.tasks, notes);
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
