// The training examples reach their goals at full length, the VAE and the transformer in less, and leak no tensor.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { selectBackend } from '@tensorweave/backend';
import { trainFlow } from '#examples/flow.js';
import { trainHmm, TRUTH } from '#examples/hmm.js';
import { trainPpo } from '#examples/ppo.js';
import { readManual, trainText } from '#examples/text.js';
import { blackAndWhite, trainVae } from '#examples/vae.js';

const log = (): void => {};
const assertFlat = (tensorCounts: number[]): void => assert.equal(new Set(tensorCounts).size, 1, 'It leaks.');

await selectBackend('wasm');

test('PPO has a mean return of at least 450', () => {
  const { testReturn, tensorCounts } = trainPpo({ log });
  assert(testReturn >= 450, `It has ${testReturn}.`);
  assertFlat(tensorCounts);
});

test('the flow is within 0.1 nat of the true density', () => {
  const { truth, flow, tensorCounts } = trainFlow({ log });
  const gap = truth.logLikelihood - flow.logLikelihood;
  assert(Math.abs(gap) < 0.1, `It is off by ${gap}.`);
  assertFlat(tensorCounts);
});

test('the VAE beats independent pixels', () => {
  const vae = trainVae(blackAndWhite('train'), blackAndWhite('test'), { epochs: 1, log });
  assert(vae.elbo > vae.independentPixels, `It has ${vae.elbo} against ${vae.independentPixels}.`);
  assertFlat(vae.tensorCounts);
});

test('the HMM has every parameter within 0.05', () => {
  const { fitted, tensorCounts } = trainHmm({ log });
  const [found, wanted] = [fitted, TRUTH].map((parameters) => Object.values(parameters).flat(2));
  const error = Math.max(...found.map((value, i) => Math.abs(value - wanted[i])));
  assert(error < 0.05, `One is off by ${error}.`);
  assertFlat(tensorCounts);
});

test('the transformer is at least 0.3 bits under pairs of characters', async () => {
  const { pairBits, bits, tensorCounts } = await trainText(readManual(), { steps: 400, log });
  assert(pairBits - bits > 0.3, `It has ${bits} against ${pairBits}.`);
  assertFlat(tensorCounts);
});
