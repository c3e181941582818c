import { setMaxListeners } from 'node:events';
import { pathToFileURL } from 'node:url';
import { tf } from '@tensorweave/backend';
import { InputRangeError, InputTypeError, showShape } from '@tensorweave/host/internal';
import { cat, TensorDict, type Source, type TensorCollection } from '@tensorweave/tensordict';
import { checkInteger, checkOptions, messageOf } from '../checks.js';
import { asTensorDict } from '../transfer/layout.js';
import { fromMessage } from '../transfer/message.js';
import { ChunkSource, type ChunkInfo } from './chunks.js';
import { RUN, WorkerPool } from './pool.js';

/**
 * What a module exports for `map`. It returns a tensordict, a plain object with the chunk's batch size, or nothing. The
 * tensors that it makes are freed, as in `tidy`; of one declared `async`, only the chunk and the result are.
 */
export type MapFunction<S = unknown, Args = unknown> = (
  chunk: TensorDict<S>,
  context: ChunkInfo & { readonly args: Args },
) => Source | void | Promise<Source | void>;

export interface MapOptions {
  /** The export to call. Default `default`. */
  name?: string;
  /** Reaches the function as `context.args`, by `structuredClone`. */
  args?: unknown;
  /** The batch dim to cut. Default 0. */
  dim?: number;
  /** By default there are four chunks for each worker, or more if they would be over 16 MB. */
  chunkSize?: number;
  /** The threads to start for this call. Default: one for each core. */
  workers?: number;
  /** Threads that are there already, in place of `workers`. */
  pool?: WorkerPool;
  /** Called as each chunk ends, with positions along the dim. */
  onProgress?: (progress: { done: number; total: number }) => void;
  /** Stops the workers, even in the middle of a chunk, and rejects with its reason. */
  signal?: AbortSignal;
}

/** A worker threw, or died. `cause` is its error. */
export class WorkerError extends Error {
  override readonly name = 'WorkerError';
  readonly code = 'TW_WORKER';

  constructor(
    readonly chunk: ChunkInfo,
    cause: unknown,
  ) {
    super(`Chunk ${chunk.index} (${chunk.start}:${chunk.stop}) failed: ${messageOf(cause)}`, { cause });
  }
}

const OPTIONS = ['name', 'args', 'dim', 'chunkSize', 'workers', 'pool', 'onProgress', 'signal'];
const MOST_CHUNK_BYTES = 2 ** 24;

function urlOf(module: string | URL): string {
  const text: unknown = (module as URL | undefined)?.href ?? module;
  if (typeof text === 'string') return /^(file|data):/.test(text) ? text : pathToFileURL(text).href;
  throw new InputTypeError(
    "A function cannot go to another thread. Export it from a module, and pass that: new URL('./work.js', import.meta.url).",
  );
}

function dimOf({ batchSize }: TensorDict, { dim = 0 }: MapOptions): number {
  const rank = batchSize.length;
  if (rank === 0)
    throw new InputRangeError('A map cuts a batch dim, and there is none. Give the tensordict a batchSize.');
  return (checkInteger('dim', dim, -rank, rank - 1) + rank) % rank;
}

/** The result of each chunk, in order, with at most two chunks for each worker under way or waiting to be taken. */
async function* runChunks(
  tensordict: TensorDict,
  module: string | URL,
  options: MapOptions,
): AsyncGenerator<[TensorDict, ChunkInfo]> {
  const { name = 'default', args, signal, onProgress } = options;
  const task = { module: urlOf(module), name, args, backend: tf.getBackend() || undefined };
  const dim = dimOf(tensordict, options);
  const total = tensordict.batchSize[dim];
  if (options.chunkSize !== undefined) checkInteger('chunkSize', options.chunkSize, 1);
  if (options.pool && options.workers !== undefined) throw new InputTypeError('Give "pool" or "workers", not both.');
  signal?.throwIfAborted();

  const pool = options.pool ?? new WorkerPool({ workers: options.workers });
  const source = new ChunkSource(tensordict, dim);
  const chunks = Math.max(4 * pool.workers, source.bytes / MOST_CHUNK_BYTES);
  const size = options.chunkSize ?? Math.max(Math.ceil(total / chunks), 1);
  // An empty tensordict is one empty chunk, so that the result has its keys.
  const count = Math.max(Math.ceil(total / size), 1);
  const stopper = new AbortController();
  const abort = (): void => stopper.abort(signal?.reason);
  setMaxListeners(0, stopper.signal);
  signal?.addEventListener('abort', abort);

  let done = 0;
  const run = async (info: ChunkInfo): Promise<Uint8Array | undefined> => {
    const message = await pool[RUN]({ ...task, chunk: source.pack(info) }, stopper.signal).catch((cause: unknown) => {
      throw new WorkerError(info, cause);
    });
    source.markChanged();
    onProgress?.({ done: (done += info.stop - info.start), total });
    return message;
  };
  const infoOf = (index: number): ChunkInfo => ({
    index,
    start: index * size,
    stop: Math.min((index + 1) * size, total),
  });
  const running: Promise<Uint8Array | void>[] = [];
  try {
    for (let taken = 0, started = 0; taken < count; taken++) {
      while (started < count && running.length < 2 * pool.workers && !stopper.signal.aborted) {
        running.push(run(infoOf(started++)).catch((error: unknown) => stopper.abort(error)));
      }
      const message = await running.shift();
      stopper.signal.throwIfAborted();
      if (message) yield [fromMessage(message), infoOf(taken)];
    }
  } finally {
    signal?.removeEventListener('abort', abort);
    stopper.abort();
    await Promise.all(running);
    if (!options.pool) await pool.close();
    source.markChanged();
    source.dispose();
  }
}

/**
 * Runs a function that `module` exports on chunks of a tensordict, in worker threads, and yields the results in order.
 * Each is the caller's. The workers wait while results are not taken, and stop if the loop is left.
 */
export async function* mapIter<S = unknown>(
  tensordict: TensorCollection,
  module: string | URL,
  options: MapOptions = {},
): AsyncGenerator<TensorDict<S>, void> {
  checkOptions('mapIter', options, OPTIONS);
  for await (const [result] of runChunks(asTensorDict(tensordict, 'mapIter'), module, options)) {
    yield result as TensorDict<S>;
  }
}

/**
 * The results of `mapIter` joined along the dim, as a tensordict that is the caller's; it has no entries if the function
 * returns nothing. With `out`, such as a memory map, each result is written to its rows there as it comes.
 *
 * @example
 * ```ts
 * import { writeFile } from 'node:fs/promises';
 * import { map } from '@tensorweave/distributed';
 * import { selectBackend, TensorDict } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * await writeFile('double.mjs', 'export default (chunk) => chunk.mul(2);');
 * using rows = new TensorDict({ x: [1, 2, 3] }, { batchSize: [3] });
 * console.log((await map(rows, './double.mjs', { workers: 1 })).toJSON()); // => { x: [2, 4, 6] }
 * ```
 */
export async function map<S = unknown>(
  tensordict: TensorCollection,
  module: string | URL,
  options: MapOptions & { out?: TensorCollection<S> } = {},
): Promise<TensorDict<S>> {
  checkOptions('map', options, [...OPTIONS, 'out']);
  const input = asTensorDict(tensordict, 'map');
  const [{ batchSize }, dim] = [input, dimOf(input, options)];
  const out = options.out && asTensorDict(options.out, 'The option "out"');
  if (out && out.batchSize[dim] !== batchSize[dim]) {
    throw new InputRangeError(`"out" must have size ${batchSize[dim]} in dim ${dim}, but has ${out.batchSize[dim]}.`);
  }
  const results: TensorDict[] = [];
  try {
    for await (const [result, { start, stop }] of runChunks(input, module, options)) {
      results.push(result);
      if (!out) continue;
      // One row would otherwise be broadcast over the whole chunk.
      if (result.batchSize[dim] !== stop - start) {
        const problem = `the chunk ${start}:${stop} gave the batch size ${showShape(result.batchSize)}`;
        throw new InputRangeError(`With "out", each result needs its chunk's size in dim ${dim}, but ${problem}.`);
      }
      out.updateAt_(result, ...Array<':'>(dim).fill(':'), `${start}:${stop}`);
      results.pop()?.dispose();
    }
    return (out ?? (results.length > 0 ? cat(results, dim) : new TensorDict({}, { batchSize }))) as TensorDict<S>;
  } finally {
    for (const result of results) result.dispose();
  }
}
