// Runs the training examples at full length, the VAE and the transformer for less, and fails unless each reaches its goal.
import { selectBackend } from '@tensorweave/backend';
import { trainFlow } from '../flow.js';
import { trainHmm, TRUTH } from '../hmm.js';
import { trainPpo } from '../ppo.js';
import { readManual, trainText } from '../text.js';
import { blackAndWhite, trainVae } from '../vae.js';

const log = (): void => {};
const outcomes: boolean[] = [];

function judge(goal: string, figure: number, isMet: boolean, tensorCounts: number[]): void {
  const isFlat = new Set(tensorCounts).size === 1;
  outcomes.push(isMet && isFlat);
  console.log(`${isMet && isFlat ? 'ok  ' : 'FAIL'} ${goal}: ${figure.toFixed(3)}${isFlat ? '' : ', and it leaks'}`);
}

await selectBackend('wasm');

const ppo = trainPpo({ log });
judge('PPO, mean return of at least 450', ppo.testReturn, ppo.testReturn >= 450, ppo.tensorCounts);

const flow = trainFlow({ log });
const gap = flow.truth.logLikelihood - flow.flow.logLikelihood;
judge('flow, within 0.1 nat of the true density', gap, Math.abs(gap) < 0.1, flow.tensorCounts);

const vae = trainVae(blackAndWhite('train'), blackAndWhite('test'), { epochs: 1, log });
const lead = vae.elbo - vae.independentPixels;
judge('VAE, nats above independent pixels', lead, lead > 0, vae.tensorCounts);

const hmm = trainHmm({ log });
const [found, wanted] = [hmm.fitted, TRUTH].map((parameters) => Object.values(parameters).flat(2));
const error = Math.max(...found.map((value, i) => Math.abs(value - wanted[i])));
judge('HMM, every parameter within 0.05', error, error < 0.05, hmm.tensorCounts);

const text = await trainText(readManual(), { steps: 400, log });
const saved = text.pairBits - text.bits;
judge('transformer, at least 0.3 bits under pairs of characters', saved, saved > 0.3, text.tensorCounts);

const failed = outcomes.filter((isMet) => !isMet).length;
console.log(`${outcomes.length - failed} passed, ${failed} failed`);
process.exitCode = failed ? 1 : 0;
