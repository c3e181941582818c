import type { FusedModel } from '@tensorweave/circuit-core/internal';
import type { GpuModel } from '@tensorweave/webgpu/internal';
import type { CodeStore } from './code-store.js';
import type { FitGroup } from './options.js';

/** Some rows of a store. */
export interface RowList {
  store: CodeStore;
  rows: Int32Array;
}

const SCORED_AT_ONCE = 4096;

/** The part of `count` items that falls to this process. */
export function shareOf(count: number, group: FitGroup | undefined): [start: number, end: number] {
  const { rank = 0, size = 1 } = group ?? {};
  return [Math.floor((rank * count) / size), Math.floor(((rank + 1) * count) / size)];
}

/** Allocating a message for each mini-batch would cost as much as sending it. */
const lastMessages = new WeakMap<FitGroup, Float64Array>();

/** Expected counts and a total score, summed over the group in one message. The counts are good until the next call. */
export async function sumOverGroup(
  own: { counts: Float64Array; sumLogProb: number },
  group: FitGroup | undefined,
): Promise<{ counts: Float64Array; sumLogProb: number }> {
  if (!group) return own;
  const last = lastMessages.get(group);
  const message = last?.length === own.counts.length + 1 ? last : new Float64Array(own.counts.length + 1);
  lastMessages.set(group, message);
  message.fill(own.sumLogProb, -1).set(own.counts);
  const total = await group.sum(message);
  return { counts: total.subarray(0, -1), sumLogProb: total[own.counts.length] };
}

export async function expectedCounts(
  engine: FusedModel | GpuModel,
  { store, rows }: RowList,
  group: FitGroup | undefined,
): Promise<{ counts: Float64Array; sumLogProb: number }> {
  const own = store.gather(rows.subarray(...shareOf(rows.length, group)));
  return sumOverGroup(await engine.expectedCounts(own, { observedOnly: true }), group);
}

/** The circuit's log-probability of each row. */
export async function scoresOf(
  engine: FusedModel | GpuModel,
  { store, rows }: RowList,
  group: FitGroup | undefined,
): Promise<Float64Array> {
  const scores = new Float64Array(rows.length);
  const [first, end] = shareOf(rows.length, group);
  for (let start = first; start < end; start += SCORED_AT_ONCE) {
    const part = store.gather(rows.subarray(start, Math.min(start + SCORED_AT_ONCE, end)));
    scores.set(await engine.logProb(part), start);
  }
  return group ? (await group.sum(scores)).slice() : scores;
}
