import { tidy } from '@tensorweave/backend';
import { InputRangeError, InputTypeError } from '@tensorweave/host/internal';
import { stack, type TensorCollection, type TensorDict } from '@tensorweave/tensordict';
import { checkInteger, checkOptions } from '../checks.js';
import { asTensorDict, structureOf, takeApart } from '../transfer/layout.js';
import { fromMessage, toMessage } from '../transfer/message.js';
import { checkMessageSize } from './collectives.js';
import { Communicator } from './communicator.js';
import { Job, type GroupOptions, type Step } from './job.js';
import { ANY_SOURCE } from './library.js';
import { MOST_TAG } from './mailbox.js';
import { prepareReduction, REDUCE_OPS, type ReduceOp } from './reduction.js';

export interface TagOptions {
  /** Keeps kinds of message apart: 0, the default, to 32766. */
  tag?: number;
}

export interface RootOptions {
  /** The rank that gives or gets the whole. Default 0. */
  root?: number;
}

export interface ReduceOptions {
  /** Default `sum`. */
  op?: ReduceOp;
}

const pack = (value: unknown, call: string): Uint8Array =>
  toMessage(takeApart(asTensorDict(value, call)), checkMessageSize);

function tagOf(call: string, options: TagOptions): number {
  checkOptions(call, options, ['tag']);
  return checkInteger('tag', options.tag ?? 0, 0, MOST_TAG);
}

/**
 * The processes of an MPI job, which exchange whole tensordicts. A receiver need not know their structure.
 *
 * A call has read its input by the time it returns its promise, so that may be changed or disposed at once. Results are
 * new tensordicts, and the caller's.
 *
 * @example
 * ```ts no-run
 * // mpiexec -n 2 node this-file.js
 * import { ProcessGroup } from '@tensorweave/distributed';
 * import { selectBackend, TensorDict } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * await using group = await ProcessGroup.init();
 * using total = await group.allReduce(new TensorDict({ rows: 10 }));
 * console.log(total.toJSON()); // => { rows: 20 }
 * ```
 */
export class ProcessGroup extends Communicator {
  /** Joins the job that `mpiexec` started. Without `mpiexec` the group has one rank. */
  static override async init(options: GroupOptions = {}): Promise<ProcessGroup> {
    return new ProcessGroup(await Job.join(options));
  }

  /** Resolves once the message has left this rank, which for a large one is when `to` receives it. */
  async send(tensordict: TensorCollection, to: number, options: TagOptions = {}): Promise<void> {
    const [rank, tag] = [this.checkRank('The receiver', to), tagOf('send', options)];
    return this.job.mailbox.send(pack(tensordict, 'send'), rank, tag);
  }

  /** The next tensordict that `from` has sent with this tag. */
  async recv<S = unknown>(from: number, options: TagOptions = {}): Promise<TensorDict<S>> {
    const { bytes } = await this.job.mailbox.receive(this.checkRank('The sender', from), tagOf('recv', options));
    return fromMessage(bytes) as TensorDict<S>;
  }

  /** The next tensordict with this tag from whichever rank has one. */
  async recvAny<S = unknown>(options: TagOptions = {}): Promise<{ from: number; tensordict: TensorDict<S> }> {
    const { from, bytes } = await this.job.mailbox.receive(ANY_SOURCE, tagOf('recvAny', options));
    return { from, tensordict: fromMessage(bytes) as TensorDict<S> };
  }

  /** `send`, for a promise that is awaited later: until then its failure is no unhandled rejection. */
  isend(tensordict: TensorCollection, to: number, options?: TagOptions): Promise<void> {
    return awaitedLater(this.send(tensordict, to, options));
  }

  /** `recv`, for a promise that is awaited later. Receives are matched in the order of their calls. */
  irecv<S = unknown>(from: number, options?: TagOptions): Promise<TensorDict<S>> {
    return awaitedLater(this.recv<S>(from, options));
  }

  /** The root's tensordict, on every rank. What the others pass is ignored. */
  broadcast<S = unknown>(tensordict?: TensorCollection<S>, options: RootOptions = {}): Promise<TensorDict<S>> {
    return this.collective('broadcast', options, ['root'], (root) => {
      const message = root === this.rank ? pack(tensordict, 'On the root, broadcast') : undefined;
      return { run: async (all) => fromMessage(await all.broadcast(message, root)) as TensorDict<S> };
    });
  }

  /** The root passes one tensordict for each rank, of any structures, and each rank gets its own. */
  scatter<S = unknown>(parts?: readonly TensorCollection<S>[], options: RootOptions = {}): Promise<TensorDict<S>> {
    return this.collective('scatter', options, ['root'], (root) => {
      if (root === this.rank && !(Array.isArray(parts) && parts.length === this.size)) {
        const remedy = 'such as tensordict.tensorSplit(group.size)';
        throw new InputTypeError(`On the root, scatter takes an array of ${this.size} tensordicts, ${remedy}.`);
      }
      const messages = root === this.rank ? parts!.map((part) => pack(part, 'scatter')) : undefined;
      checkMessageSize(messages?.reduce((sum, { length }) => sum + length, 0) ?? 0);
      return { run: async (all) => fromMessage(await all.scatter(messages, root)) as TensorDict<S> };
    });
  }

  /** On the root, every rank's tensordict, of any structures. */
  gather<S>(
    tensordict: TensorCollection<S>,
    options: RootOptions & { asList: true },
  ): Promise<TensorDict<S>[] | undefined>;
  /** On the root, the ranks' tensordicts stacked along a new first dim. */
  gather<T extends TensorCollection>(tensordict: T, options?: RootOptions & { asList?: false }): Promise<T | undefined>;
  gather(tensordict: TensorCollection, options: RootOptions & { asList?: boolean } = {}): Promise<unknown> {
    return this.collective('gather', options, ['root', 'asList'], (root) =>
      prepareGather(asTensorDict(tensordict, 'gather'), options.asList, root),
    );
  }

  /** Every rank's tensordict, of any structures. */
  allGather<S>(tensordict: TensorCollection<S>, options: { asList: true }): Promise<TensorDict<S>[]>;
  /** The ranks' tensordicts stacked along a new first dim. */
  allGather<T extends TensorCollection>(tensordict: T, options?: { asList?: false }): Promise<T>;
  allGather(tensordict: TensorCollection, options: { asList?: boolean } = {}): Promise<unknown> {
    return this.collective('allGather', options, ['asList'], () =>
      prepareGather(asTensorDict(tensordict, 'allGather'), options.asList),
    );
  }

  /** `allReduce`, with the result on the root alone. */
  reduce<T extends TensorCollection>(tensordict: T, options: ReduceOptions & RootOptions = {}): Promise<T | undefined> {
    return this.collective('reduce', options, ['op', 'root'], (root, op) =>
      prepareReduction(asTensorDict(tensordict, 'reduce'), op, root),
    ) as Promise<T | undefined>;
  }

  /** The entrywise sum, or other reduction, over the ranks, in each leaf's own type. Non-tensor data stays this rank's. */
  allReduce<T extends TensorCollection>(tensordict: T, options: ReduceOptions = {}): Promise<T> {
    return this.collective('allReduce', options, ['op'], (_, op) =>
      prepareReduction(asTensorDict(tensordict, 'allReduce'), op),
    ) as Promise<unknown> as Promise<T>;
  }

  private collective<T>(
    call: string,
    options: RootOptions & ReduceOptions & { asList?: boolean },
    known: readonly string[],
    prepare: (root: number, op: ReduceOp) => Step<T>,
  ): Promise<T> {
    return this.job.together(call, () => {
      checkOptions(call, options, known);
      const { root = 0, op = 'sum', asList = false } = options;
      if (!REDUCE_OPS.includes(op))
        throw new InputRangeError(`op must be one of ${REDUCE_OPS.join(', ')}, but is "${op}".`);
      const step = prepare(this.checkRank('root', root), op);
      return { ...step, facts: { root: String(root), op, asList: String(asList), ...step.facts } };
    });
  }

  private checkRank(name: string, rank: number): number {
    return checkInteger(name, rank, 0, this.size - 1);
  }
}

function awaitedLater<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => undefined);
  return promise;
}

function prepareGather(tensordict: TensorDict, asList: boolean | undefined, root?: number): Step<unknown> {
  const pieces = takeApart(tensordict);
  const message = toMessage(pieces, checkMessageSize);
  return {
    facts: asList ? {} : structureOf(pieces.layout),
    async run(collectives) {
      const messages = await collectives.gather(message, root);
      if (!messages) return undefined;
      return tidy(() => {
        const list = messages.map((bytes) => fromMessage(bytes, asList ? undefined : pieces.classes));
        return asList ? list : stack(list);
      });
    },
  };
}
