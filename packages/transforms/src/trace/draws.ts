// The keys from which unseeded tfjs operations, such as dropout, draw. A trace needs a new one on every call.
import { random } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { isInsideOperation, wrapMethod } from '@tensorweave/backend/internal';

let seeded: { key: () => RandomKey; taken: number } | undefined;

/** Gives a new key when asked. Under `withSeededOperations`, which one is settled now. */
export function reserveKey(): () => RandomKey {
  let drawn: RandomKey | undefined;
  if (!seeded) return () => (drawn ??= random.key(Math.floor(Math.random() * 2 ** 53)));
  const [{ key }, index] = [seeded, seeded.taken++];
  return () => random.foldIn(key(), index);
}

/** Gives `work()`, during which `key()` decides what unseeded tfjs operations draw, eagerly and under `jit`. */
export function withSeededOperations<T>(key: () => RandomKey, work: () => T): T {
  const outer = seeded;
  seeded = { key, taken: 0 };
  const restore = wrapMethod(Math, 'random', (original) => () => {
    if (!isInsideOperation()) return original();
    return (random.bits(reserveKey()(), [1])[0] + 0.5) / 2 ** 32;
  });
  try {
    return work();
  } finally {
    restore();
    seeded = outer;
  }
}
