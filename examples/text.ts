// A small transformer that learns to predict the next character, with AdamW, a schedule and a checkpoint.
// npm run build && node examples/dist/text.js [FILE]    Without a file it reads this project's manual.
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import * as tf from '@tensorflow/tfjs';
import { ops, random, type Seed, selectBackend, tidy } from '@tensorweave/backend';
import { load, save } from '@tensorweave/io';
import { AdamW, isTraining, schedules, TensorDictParams, trainStep, withParams } from '@tensorweave/nn';
import { runAsScript } from './lib/script.js';

const [CONTEXT, WIDTH, HEADS, BLOCKS] = [32, 64, 4, 2];
const BATCH = 32;

function initialWeights(symbols: number): TensorDictParams {
  let seed = 0;
  const draw = (rows: number, columns: number, scale = rows ** -0.5) =>
    tf.mul(random.normal(seed++, [rows, columns]), scale);
  const block = () => ({
    attend: draw(WIDTH, 3 * WIDTH),
    merge: draw(WIDTH, WIDTH),
    widen: draw(WIDTH, 4 * WIDTH),
    narrow: tf.zeros([4 * WIDTH, WIDTH]),
  });
  return tidy(() => {
    const blocks = Object.fromEntries(Array.from({ length: BLOCKS }, (_, i) => [`block${i}`, block()]));
    const ends = {
      symbol: draw(symbols, WIDTH, 0.2),
      place: draw(CONTEXT, WIDTH, 0.2),
      out: draw(WIDTH, symbols),
    };
    return new TensorDictParams({ ...ends, ...blocks, bias: tf.zeros([symbols]) });
  });
}

const normalized = (x: tf.Tensor): tf.Tensor => tf.mul(x, tf.rsqrt(tf.add(tf.mean(tf.square(x), -1, true), 1e-5)));
const thinned = (x: tf.Tensor): tf.Tensor => (isTraining() ? tf.dropout(x, 0.05) : x);

/** Each place of `[rows, CONTEXT, 3 · WIDTH]` looks at itself and at those before it. */
function attention(projected: tf.Tensor): tf.Tensor {
  const byHead = (x: tf.Tensor) => tf.transpose(tf.reshape(x, [-1, CONTEXT, HEADS, WIDTH / HEADS]), [0, 2, 1, 3]);
  const [queries, keys, values] = tf.split(projected, 3, 2).map(byHead);
  const scores = tf.mul(ops.matMul(queries, keys, false, true), (WIDTH / HEADS) ** -0.5);
  const places = tf.range(0, CONTEXT);
  const weights = ops.softmax(ops.where(ops.lessEqual(places, tf.expandDims(places, 1)), scores, -Infinity));
  return tf.reshape(tf.transpose(ops.matMul(weights, values), [0, 2, 1, 3]), [-1, CONTEXT, WIDTH]);
}

/** For int32 symbols `[rows, CONTEXT]`, the log-probabilities of the symbol after each. */
function predict(weights: TensorDictParams, symbols: tf.Tensor): tf.Tensor {
  const times = (x: tf.Tensor, ...key: string[]): tf.Tensor => ops.matMul(x, weights.getTensor(key));
  let x = tf.add(ops.gather(weights.getTensor('symbol'), symbols), weights.getTensor('place'));
  for (let i = 0; i < BLOCKS; i++) {
    const block = `block${i}`;
    x = tf.add(x, thinned(times(attention(times(normalized(x), block, 'attend')), block, 'merge')));
    x = tf.add(x, thinned(times(tf.relu(times(normalized(x), block, 'widen')), block, 'narrow')));
  }
  return ops.logSoftmax(tf.add(times(normalized(x), 'out'), weights.getTensor('bias')));
}

/** Stretches of `CONTEXT + 1` symbols from random places. */
function stretches(symbols: Int32Array, count: number, seed: Seed): tf.Tensor {
  const rows = Array.from(random.bits(seed, [count]), (bits) => bits % (symbols.length - CONTEXT));
  return tf.tensor(
    rows.map((start) => [...symbols.subarray(start, start + CONTEXT + 1)]),
    undefined,
    'int32',
  );
}

/** Bits for each character of `test`, by how often each pair of neighbours is in `train`. */
function pairBits(train: Int32Array, test: Int32Array, size: number): number {
  const [pairs, firsts] = [new Float64Array(size * size).fill(0.1), new Float64Array(size).fill(0.1 * size)];
  train.subarray(1).forEach((next, i) => (pairs[train[i] * size + next]++, firsts[train[i]]++));
  return (
    [...test.subarray(1)].reduce(
      (bits, next, i) => bits - Math.log2(pairs[test[i] * size + next] / firsts[test[i]]),
      0,
    ) /
    (test.length - 1)
  );
}

export interface TextResult {
  /** For each character of the last tenth of the text, which is held out: by the model, and by counting pairs. */
  bits: number;
  pairBits: number;
  sample: string;
  tensorCounts: number[];
}

/** With `checkpoint`, a path, it saves every 200 steps and goes on from what it finds there. */
export async function trainText(
  text: string,
  { steps = 1000, checkpoint = '', log = console.log } = {},
): Promise<TextResult> {
  const alphabet = [...new Set(text)].sort();
  const codes = new Map(alphabet.map((character, code) => [character, code]));
  const symbols = Int32Array.from(text, (character) => codes.get(character)!);
  if (symbols.length < 20 * CONTEXT) throw new Error(`The text needs at least ${20 * CONTEXT} characters.`);
  const cut = Math.floor(0.9 * symbols.length);
  const [train, test] = [symbols.subarray(0, cut), symbols.subarray(cut)];

  using weights = initialWeights(alphabet.length);
  function surprise(rows: tf.Tensor): tf.Tensor {
    const [given, next] = [0, 1].map((first) => tf.slice(rows, [0, first], [-1, CONTEXT]));
    return tf.neg(tf.sum(tf.mul(predict(weights, given), ops.oneHot(next, alphabet.length, 1, 0, 'float32')), -1));
  }
  const optimizer = new AdamW({ learningRate: 0.01, weightDecay: 0.1 });
  using step = trainStep(surprise, {
    optimizer,
    params: weights,
    groups: [{ where: (variable) => variable.rank < 2, weightDecay: 0 }],
    schedule: schedules.cosine({ steps, warmUp: Math.floor(steps / 20), floor: 0.05 }),
    maxGradNorm: 1,
    average: 0.95,
    seed: 0,
    jit: true,
  });
  if (checkpoint && existsSync(checkpoint)) {
    using state = await load(checkpoint);
    step.loadStateDict(state);
    log(`Going on from step ${step.updates} of ${checkpoint}. Delete it to start anew.`);
  }

  const tensorCounts: number[] = [];
  while (step.updates < steps) {
    const { loss } = tidy(() => step(stretches(train, BATCH, step.updates)));
    tensorCounts.push(tf.memory().numTensors);
    if (step.updates % 200 !== 0) continue;
    log(`step ${step.updates}: ${(loss / Math.LN2).toFixed(2)} bits for each character`);
    using state = step.stateDict();
    if (checkpoint) await save(state, checkpoint);
  }
  optimizer.dispose();

  function write(length: number): string {
    const written = [...test.subarray(0, CONTEXT)];
    for (let i = 0; i < length; i++) {
      tidy(() => {
        const last = tf.slice(predict(weights, tf.tensor([written.slice(-CONTEXT)], undefined, 'int32')), [
          0,
          CONTEXT - 1,
        ]);
        written.push(tf.argMax(tf.add(tf.mul(last, 1.5), random.gumbel(i, last.shape)), -1).dataSync()[0]);
      });
    }
    return written.map((code) => alphabet[code]).join('');
  }
  return tidy(() =>
    withParams(weights, step.averaged(), () => ({
      bits: tf.mean(surprise(stretches(test, 256, 0))).dataSync()[0] / Math.LN2,
      pairBits: pairBits(train, test, alphabet.length),
      sample: write(200),
      tensorCounts,
    })),
  );
}

/** The pages of the manual, without the padding of their tables. */
export function readManual(): string {
  const folder = new URL('../../docs/', import.meta.url);
  const pages = readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .sort();
  return pages.map((name) => readFileSync(new URL(name, folder), 'utf8').replace(/([ -])\1+/g, '$1')).join('\n');
}

runAsScript(import.meta.url, async () => {
  await selectBackend();
  const file = process.argv[2];
  mkdirSync('out', { recursive: true });
  const result = await trainText(file ? readFileSync(file, 'utf8') : readManual(), {
    checkpoint: `out/${basename(file ?? 'manual')}.safetensors`,
  });
  console.log(
    `Held-out text: ${result.bits.toFixed(2)} bits for each character; pairs alone ${result.pairBits.toFixed(2)}`,
  );
  console.log(result.sample);
});
