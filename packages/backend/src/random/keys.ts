// Keys are plain numbers, except inside `jit` and `vmap`, where their words are tensors.
import { random as host } from '@tensorweave/host';
import type { RandomKey, Seed } from '@tensorweave/host';
import { TraceError } from '@tensorweave/host/internal';
import { threefry } from '@tensorweave/kernels/internal';
import { elementwise } from '../elementwise/evaluate.js';
import { asIntegers } from '../elementwise/packed.js';
import { tensorOf } from '../engine/host-data.js';
import { primitive } from '../engine/primitive.js';
import type { tf } from '../tf.js';

/** The int32 words of a key. */
export type KeyWords = readonly [high: tf.Tensor, low: tf.Tensor];

/** A traced key is its root and the numbers folded into it, so that it holds no tensor that a tidy could free. */
const derivations = new WeakMap<object, { root: KeyWords; folded: readonly number[] }>();

const derivationOf = (seed: Seed) => (typeof seed === 'object' ? derivations.get(seed) : undefined);

function refuseRead(): never {
  throw new TraceError(
    'The words of a random key cannot be read inside jit or vmap. ' +
      'Pass the key to a function of random from @tensorweave/backend, or draw outside and pass the draws in.',
  );
}

/** A key that stands for the words `root`, which the caller keeps alive. */
export function tracedKey(root: KeyWords, folded: readonly number[] = []): RandomKey {
  const word = { get: refuseRead };
  const traced = Object.defineProperties([], {
    0: word,
    1: word,
    [Symbol.for('tensorweave.RandomKey')]: { value: true },
  });
  derivations.set(traced, { root, folded });
  return traced as unknown as RandomKey;
}

const isTracedKey = (seed: Seed): boolean => derivationOf(seed) !== undefined;

const foldedWords = [0, 1].map((word) =>
  primitive(
    elementwise(word === 0 ? 'FoldInHigh' : 'FoldInLow', {
      dtype: 'int32',
      vector: (high, low, data) => ({
        dtype: 'int32',
        lanes: threefry(asIntegers(high), asIntegers(low), asIntegers(data))[word],
      }),
      scalar: (high, low, data) => host.foldIn([high >>> 0, low >>> 0], data)[word] | 0,
    }),
  ),
);

const wordTensor = (word: number): tf.Tensor => tensorOf(Int32Array.of(word), []);

/** The words of a seed's key, as scalars. Call it inside a tidy. */
export function wordsOf(seed: Seed): KeyWords {
  const derivation = derivationOf(seed);
  if (!derivation) return host.key(seed).map(wordTensor) as unknown as KeyWords;
  if (derivation.root[0].isDisposed)
    throw new TraceError('This random key belongs to a call of jit or vmap that has ended.');
  return derivation.folded.reduce((words: KeyWords, data): KeyWords => {
    const inputs = [...words, wordTensor(data)];
    return [foldedWords[0](inputs), foldedWords[1](inputs)];
  }, derivation.root);
}

/** The words of `foldIn(seed, n)` for each `n` of an int32 tensor. Call it inside a tidy. */
export const foldInEach = (seed: Seed, data: tf.Tensor): tf.Tensor[] =>
  foldedWords.map((word) => word([...wordsOf(seed), data]));

/** The key for `data`, a 32-bit integer such as a step or a row number, as `jax.random.fold_in` gives. */
export function foldIn(seed: Seed, data: number): RandomKey {
  const derivation = derivationOf(seed);
  // For a traced key this only checks `data`.
  const folded = host.foldIn(derivation ? 0 : seed, data);
  return derivation ? tracedKey(derivation.root, [...derivation.folded, data]) : folded;
}

/** `count` independent keys, as `jax.random.split` gives. */
export function split(seed: Seed, count = 2): RandomKey[] {
  return isTracedKey(seed) ? host.split(0, count).map((_, index) => foldIn(seed, index)) : host.split(seed, count);
}
