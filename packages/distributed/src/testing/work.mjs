import { setTimeout as sleep } from 'node:timers/promises';
import { tf } from '@tensorweave/backend';

const THREE = tf.scalar(3);

export default (chunk) => chunk.set('y', tf.mul(chunk.get('x'), THREE));

/** Earlier chunks end later. */
export async function slowFirst(chunk, { index, start, args }) {
  await sleep(index === 0 ? 50 : 0);
  return { start: Array(chunk.length).fill(start + args), order: chunk.keys().join() };
}

export function negateInPlace(chunk) {
  chunk.set_('x', tf.neg(chunk.get('x')));
}

export const countTensors = (chunk) => ({ live: tf.fill(chunk.batchSize, tf.memory().numTensors) });

export const promised = (chunk) => sleep(1).then(() => countTensors(chunk));

export const firstRow = (chunk) => chunk.at('0:1');

export function countCalls(chunk, { args }) {
  Atomics.add(args, 0, 1);
  return chunk;
}

export async function misbehave(chunk, { index, args }) {
  if (index !== 2) return chunk;
  if (args === 'throws') throw new RangeError('bad row');
  if (args === 'exits') process.exit(3);
  if (args === 'returns a number') return 7;
  while (args === 'spins');
  setTimeout(crash);
  await new Promise(() => {});
}

function crash() {
  throw new Error('from a timer');
}
