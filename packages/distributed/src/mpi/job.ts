import { writeSync } from 'node:fs';
import { checkOptions, checkTimeout, messageOf } from '../checks.js';
import { CLOSE, findDisagreement, type Intent } from './agreement.js';
import { Collectives } from './collectives.js';
import { GroupError } from './errors.js';
import { finalize } from './finalize.js';
import { loadMpi, type Mpi } from './library.js';
import { Mailbox } from './mailbox.js';
import { Poller } from './poller.js';
import { joinJob } from './start.js';

export interface GroupOptions {
  /** The most milliseconds that a call waits for other ranks. Default 30 minutes. */
  timeout?: number;
  /** The milliseconds within which every rank must join, or else the job is killed. Default 1 minute. */
  startTimeout?: number;
  /** The path of libmpi. Default: `TENSORWEAVE_MPI_LIBRARY`, or else the system's MPICH. */
  library?: string;
}

/** A collective call, with its input copied or held, so that the caller is free to change that. */
export interface Step<T> {
  readonly facts?: Intent['facts'];
  run(collectives: Collectives): Promise<T> | T;
  release?(): void;
}

let hasJoined = false;

/** This process's part in an MPI job: it joins once, keeps its collective calls in order, and leaves. */
export class Job {
  private readonly collectives: Collectives;
  private readonly letters: Mailbox;
  private lastStep: Promise<unknown> = Promise.resolve();
  private closing: Promise<void> | undefined;

  private constructor(
    private readonly mpi: Mpi,
    private readonly poller: Poller,
    readonly rank: number,
    readonly size: number,
  ) {
    this.collectives = new Collectives(poller, rank, size);
    this.letters = new Mailbox(mpi, poller, size);
    process.once('beforeExit', this.closeAtEnd).once('exit', this.reportDesertion);
  }

  static async join(options: GroupOptions): Promise<Job> {
    checkOptions('init', options, ['timeout', 'startTimeout', 'library']);
    const timeout = checkTimeout('timeout', options.timeout ?? 30 * 60_000);
    const startTimeout = checkTimeout('startTimeout', options.startTimeout ?? 60_000);
    const mpi = await loadMpi(options.library ?? process.env.TENSORWEAVE_MPI_LIBRARY);
    if (hasJoined) throw new GroupError('MPI starts once in a process. Call init once, and pass the group around.');
    hasJoined = true;
    const { rank, size } = await joinJob(mpi, startTimeout);
    return new Job(mpi, new Poller(mpi, timeout), rank, size);
  }

  get mailbox(): Mailbox {
    this.assertOpen();
    return this.letters;
  }

  /**
   * Runs a step once all the ranks are known to make the same call. `prepare` runs at once; if it throws, the other
   * ranks get that message in place of waiting.
   */
  async together<T>(call: string, prepare: () => Step<T>): Promise<T> {
    this.assertOpen();
    let step: Step<T>;
    try {
      step = prepare();
    } catch (error) {
      await this.inTurn(() => findDisagreement(this.collectives, { call, failure: messageOf(error) }));
      throw error;
    }
    return this.inTurn(async () => {
      const disagreement = await findDisagreement(this.collectives, { call, facts: step.facts });
      if (disagreement) throw new GroupError(disagreement, { isOnEveryRank: true });
      return step.run(this.collectives);
    }).finally(() => step.release?.());
  }

  close(): Promise<void> {
    return (this.closing ??= this.leave());
  }

  private async leave(): Promise<void> {
    // There is no orderly way out then. Ending without MPI_Finalize makes mpiexec stop the others.
    if (this.poller.failure) return;
    const awaitOthers = async (): Promise<void> => {
      // Each round answers a call of a rank that is still at work with an error.
      while (await findDisagreement(this.collectives, { call: CLOSE }));
    };
    const [[unread]] = await Promise.all([this.letters.close(), this.inTurn(awaitOthers)]);
    await finalize(this.mpi, this.collectives);
    process.off('beforeExit', this.closeAtEnd).off('exit', this.reportDesertion);
    if (!unread) return;
    const message = `a message${unread.tag ? ` with tag ${unread.tag}` : ''} from rank ${unread.from}`;
    throw new GroupError(`Rank ${this.rank} closed the group without receiving ${message}.`);
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const turn = this.lastStep.then(work);
    this.lastStep = turn.catch(() => undefined);
    return turn;
  }

  private assertOpen(): void {
    if (this.closing) throw new GroupError('The group is closed.');
  }

  private readonly closeAtEnd = (): void => void this.close();

  private readonly reportDesertion = (status: number): void => {
    if (this.size === 1) return;
    writeSync(2, `Rank ${this.rank} of ${this.size} exits without having closed its group, which ends the job.\n`);
    if (status === 0) process.exitCode = 1;
  };
}
