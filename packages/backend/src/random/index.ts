import { random as host } from '@tensorweave/host';

export { foldIn, split } from './keys.js';
export { binomial, gamma, loggamma, poisson, vonMises } from './parameterised.js';
export { exponential, gumbel, normal, openUniform, uniform } from './transformed-bits.js';

/** The key of a seed. An integer gives its 64 bits as `[high, low]`, and a key gives itself. */
export const key = host.key;

/** True for what `key`, `split` and `foldIn` return, and false for a plain pair. */
export const isKey = host.isKey;

/** The words of `jax.random.bits(seed, shape)`, flat. */
export const bits = host.bits;
