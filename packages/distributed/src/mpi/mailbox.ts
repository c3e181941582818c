import { GroupError } from './errors.js';
import { ANY_SOURCE, ANY_TAG, BYTE, STATUS, WORLD, type Mpi } from './library.js';
import type { Poller } from './poller.js';

/** The last message from a rank that closes has the highest tag that every MPI allows. */
const FAREWELL = 32767;
export const MOST_TAG = FAREWELL - 1;

/** While it sends, a rank takes in this many bytes that nobody has asked for, so that an exchange cannot deadlock. */
const MOST_UNASKED_BYTES = 2 ** 28;

export interface Letter {
  readonly from: number;
  readonly tag: number;
  readonly bytes: Uint8Array;
  readonly hasArrived: () => boolean;
}

interface Receiver {
  readonly from: number;
  readonly tag: number;
  letter?: Letter;
}

const wants = ({ from, tag }: Receiver, letter: Letter): boolean =>
  tag === letter.tag && (from === ANY_SOURCE || from === letter.from);

/** Messages between two ranks. Those of one sender and tag arrive in the order in which they were sent. */
export class Mailbox {
  private readonly unasked: Letter[] = [];
  private readonly receivers = new Set<Receiver>();
  private readonly departed = new Set<number>();
  private openCalls = 0;
  private unaskedBytes = 0;
  private readonly word = new Int32Array(1);
  private readonly status = new Int32Array(STATUS.words);

  constructor(
    private readonly mpi: Mpi,
    private readonly poller: Poller,
    private readonly size: number,
  ) {}

  send(bytes: Uint8Array, to: number, tag: number): Promise<void> {
    const isSent = this.poller.start('Isend', bytes, bytes.length, BYTE, to, tag, WORLD);
    const isDone = (): boolean => {
      if (isSent()) return true;
      if (this.unaskedBytes < MOST_UNASKED_BYTES) this.collect(ANY_SOURCE);
      return false;
    };
    return this.whileOpen(this.poller.until(isDone, { what: `rank ${to} to receive a message`, isTransfer: true }));
  }

  receive(from: number, tag: number): Promise<Letter> {
    return this.whileOpen(this.awaitLetter(from, tag));
  }

  private async awaitLetter(from: number, tag: number): Promise<Letter> {
    const receiver: Receiver = { from, tag };
    const sender = from === ANY_SOURCE ? 'any rank' : `rank ${from}`;
    const what = `a message from ${sender}${tag ? ` with tag ${tag}` : ''}`;
    const held = this.unasked.findIndex((letter) => wants(receiver, letter));
    if (held >= 0) {
      [receiver.letter] = this.unasked.splice(held, 1);
      this.unaskedBytes -= receiver.letter.bytes.length;
    } else {
      const isGone = (): boolean =>
        from === ANY_SOURCE ? this.departed.size >= this.size - 1 : this.departed.has(from);
      const isSettled = (): boolean => {
        if (!receiver.letter) this.collect(from);
        return receiver.letter !== undefined || isGone();
      };
      this.receivers.add(receiver);
      await this.poller.until(isSettled, { what }).finally(() => this.receivers.delete(receiver));
    }
    if (!receiver.letter) {
      const who = from === ANY_SOURCE ? 'every other rank' : 'that rank';
      throw new GroupError(`This rank waits for ${what}, but ${who} has closed the group without sending one.`);
    }
    await this.poller.until(receiver.letter.hasArrived, { what, isTransfer: true });
    return receiver.letter;
  }

  /** Tells every rank that no more will come, takes in what they still send, and gives the letters left unread. */
  async close(): Promise<readonly Letter[]> {
    const farewells = Array.from({ length: this.size }, (_, to) =>
      this.poller.start('Isend', null, 0, BYTE, to, FAREWELL, WORLD),
    );
    const isQuiet = (): boolean => {
      while (this.collect(ANY_SOURCE));
      const isSettled = this.departed.size === this.size && this.openCalls === 0;
      return isSettled && farewells.every((isSent) => isSent()) && this.unasked.every((letter) => letter.hasArrived());
    };
    await this.poller.until(isQuiet, { what: 'the others to close', timeout: Infinity });
    return this.unasked;
  }

  private whileOpen<T>(call: Promise<T>): Promise<T> {
    this.openCalls++;
    return call.finally(() => this.openCalls--);
  }

  /** Starts to receive the next message from a rank, if there is one. */
  private collect(source: number): boolean {
    const { mpi, word, status } = this;
    mpi.call('Iprobe', source, ANY_TAG, WORLD, word, status);
    if (!word[0]) return false;
    mpi.call('Get_count', status, BYTE, word);
    const [from, tag, bytes] = [status[STATUS.source], status[STATUS.tag], new Uint8Array(word[0])];
    const hasArrived = this.poller.start('Irecv', bytes, bytes.length, BYTE, from, tag, WORLD);
    const letter = { from, tag, bytes, hasArrived };
    const receiver = [...this.receivers].find((other) => !other.letter && wants(other, letter));
    if (tag === FAREWELL) {
      // An empty message is complete once it is probed; the test frees its request.
      hasArrived();
      this.departed.add(from);
    } else if (receiver) receiver.letter = letter;
    else {
      this.unasked.push(letter);
      this.unaskedBytes += bytes.length;
    }
    return true;
  }
}
