// MPI hangs, or mixes up the data, when ranks make different calls. So each call starts by comparing them.
import { createHash } from 'node:crypto';
import type { Collectives } from './collectives.js';
import { DATATYPES, IN_PLACE, OPERATIONS, WORLD } from './library.js';

/** What a rank is about to do. */
export interface Intent {
  /** The call, with the options that must be the same everywhere. */
  readonly call: string;
  /** What must be the same everywhere, by name. */
  readonly facts?: Readonly<Record<string, string>>;
  /** Why this rank cannot go on. */
  readonly failure?: string;
}

export const CLOSE = 'close';

const byName = ([a]: [string, string], [b]: [string, string]): number => (a < b ? -1 : 1);

function explain(intents: readonly Intent[]): string {
  const failed = intents.findIndex(({ failure }) => failure !== undefined);
  if (failed >= 0) return `Rank ${failed} failed: ${intents[failed].failure}`;
  const [first] = intents;
  const astray = intents.findIndex(({ call }) => call !== first.call);
  if (astray >= 0) {
    const doing = ({ call }: Intent): string => (call === CLOSE ? 'has closed the group' : `calls ${call}`);
    return `Rank 0 ${doing(first)}, but rank ${astray} ${doing(intents[astray])}. All must make the same calls, in the same order.`;
  }
  for (const [rank, { facts }] of intents.entries()) {
    for (const name of Object.keys({ ...first.facts, ...facts })) {
      const [ours, theirs] = [first.facts?.[name] ?? 'absent', facts?.[name] ?? 'absent'];
      if (ours === theirs) continue;
      return `The ranks differ: ${name} is ${ours} on rank 0, but ${theirs} on rank ${rank}. Make them the same.`;
    }
  }
  return `The ranks differ in their arguments to ${first.call}.`;
}

/** Resolves on every rank to the same description of how they differ, or to `undefined` if they do not. */
export async function findDisagreement(collectives: Collectives, intent: Intent): Promise<string | undefined> {
  const { call, facts = {}, failure } = intent;
  const digest = createHash('sha256')
    .update(JSON.stringify([call, Object.entries(facts).sort(byName)]))
    .digest();
  const [high, low] = [digest.readInt32LE(0), digest.readInt32LE(4)];
  // The largest of the complements gives the smallest word, so one reduction shows whether all are equal.
  const words = Int32Array.of(high, ~high, low, ~low, Number(failure !== undefined));
  const { poller } = collectives;
  const isDone = poller.start('Iallreduce', IN_PLACE, words, words.length, DATATYPES.int32, OPERATIONS.max, WORLD);
  // The others may have long work left when this rank closes.
  await poller.until(isDone, { what: `the others to call ${call}`, timeout: call === CLOSE ? Infinity : undefined });
  if (words[0] === ~words[1] && words[2] === ~words[3] && !words[4]) return undefined;

  const all = await collectives.gather(Buffer.from(JSON.stringify(intent)));
  return explain(all!.map((bytes) => JSON.parse(Buffer.from(bytes).toString()) as Intent));
}
