// A variational autoencoder on Fashion-MNIST, with each pixel cut to black or white.
// npm run build && node examples/dist/vae.js
import * as tf from '@tensorflow/tfjs';
import { random, type RandomKey, selectBackend, tidy } from '@tensorweave/backend';
import { Bernoulli, Independent } from '@tensorweave/distributions';
import {
  heads,
  mlp,
  ProbabilisticTensorDictModule,
  ProbabilisticTensorDictSequential,
  TensorDictModule,
  trainStep,
} from '@tensorweave/nn';
import { fromTypedArrays, TensorDict } from '@tensorweave/tensordict';
import { loadFashionMnist, SIDE } from './lib/fashion-mnist.js';
import { savePicture } from './lib/plot.js';
import { imageGrid } from './lib/raster.js';
import { runAsScript } from './lib/script.js';

const BATCH = 100;
const SHOWN = 12;

/** Batches with the key `image`, which holds rows of zeros and ones. */
type Images = TensorDict<{ image: tf.Tensor }>;

export interface VaeResult {
  /** Means over the test images, in nats. The ELBO is a lower bound on the log-likelihood. */
  elbo: number;
  independentPixels: number;
  /** Rows of pictures: test images, their reconstructions, and then the means for draws from the prior. */
  pictures: number[][][];
  tensorCounts: number[];
}

export function trainVae(
  train: Images,
  test: Images,
  { epochs = 5, latents = 16, hidden = 200, rate = 2e-3, seed = 0, log = console.log } = {},
): VaeResult {
  const [encoderSeed, decoderSeed, noiseSeed, orderSeed] = random.split(seed, 4);
  const pixels = train.getItemShape('image')[1];
  const [code, picture] = [heads.normal(latents), heads.bernoulli(pixels)];
  using encoder = new ProbabilisticTensorDictSequential([
    new TensorDictModule(mlp([pixels, hidden, code.size], { seed: encoderSeed }), {
      inKeys: ['image'],
      outKeys: ['h'],
    }),
    new ProbabilisticTensorDictModule({ head: code, inKeys: ['h'], outKeys: ['z'] }),
  ]);
  using decoder = new ProbabilisticTensorDictSequential([
    new TensorDictModule(mlp([latents, hidden, pixels], { seed: decoderSeed }), { inKeys: ['z'], outKeys: ['logits'] }),
    new ProbabilisticTensorDictModule({ head: picture, inKeys: ['logits'], outKeys: ['image'] }),
  ]);
  using prior = tidy(() => code.distribution(tf.zeros([code.size])));

  function elbo(batch: Images, key: RandomKey): tf.Tensor {
    const posterior = encoder.getDist(batch);
    const fit = decoder.logProb(batch.set('z', posterior.sample({ seed: key })));
    return tf.sub(fit, posterior.klDivergence(prior));
  }

  const optimizer = tf.train.adam(rate);
  const params = [encoder, decoder];
  const step = trainStep((batch: Images, key: RandomKey) => tf.neg(elbo(batch, key)), { optimizer, params, jit: true });
  const tensorCounts: number[] = [];
  for (let epoch = 1; epoch <= epochs; epoch++) {
    let [total, steps] = [0, 0];
    for (using batch of train.minibatches({ size: BATCH, seed: random.foldIn(orderSeed, epoch), dropLast: true })) {
      total -= step(batch, random.foldIn(noiseSeed, tensorCounts.length)).loss;
      tensorCounts.push(tf.memory().numTensors);
      if (++steps % 200 === 0) log(`epoch ${epoch}, step ${steps}: ELBO ${(total / steps).toFixed(1)}`);
    }
  }
  optimizer.dispose();

  /** The mean over the rows of `images`, a thousand at a time. */
  const average = (images: Images, score: (rows: Images, key: RandomKey) => tf.Tensor): tf.Tensor => {
    const sums = images.split(1000).map((rows, i) => tidy(() => tf.sum(score(rows.copy(), random.key(i)), 0)));
    return tf.div(tf.addN(sums), images.length);
  };
  return tidy(() => {
    // Each pixel's frequency, as if one black and one white image had been seen too.
    const share = average(train, (rows) => rows.get('image'));
    const probs = tf.div(tf.add(tf.mul(share, train.length), 1), train.length + 2);
    const baseline = new Independent(new Bernoulli({ probs }), 1);

    const decode = (td: TensorDict): tf.Tensor => decoder.getDist(td).mean();
    const shown = test.at(`:${SHOWN}`);
    const dreamed = [1, 2, 3].map((seed) => new TensorDict({ z: prior.sample({ seed, sampleShape: SHOWN }) }));
    const rows = [shown.get('image'), decode(encoder.forward(shown)), ...dreamed.map(decode)];
    return {
      elbo: average(test, elbo).dataSync()[0],
      independentPixels: average(test, (rows) => baseline.logProb(rows.get('image'))).dataSync()[0],
      pictures: tf.mul(tf.stack(rows), 255).arraySync() as number[][][],
      tensorCounts,
    };
  });
}

export function blackAndWhite(split: 'train' | 'test'): Images {
  const { count, pixels } = loadFashionMnist(split);
  return fromTypedArrays({ image: Float32Array.from(pixels.map((grey) => grey >> 7)) }, { batchSize: [count] });
}

runAsScript(import.meta.url, async () => {
  await selectBackend();
  const { elbo, independentPixels, pictures } = trainVae(blackAndWhite('train'), blackAndWhite('test'));
  console.log(`Test ELBO ${elbo.toFixed(1)} nats; independent pixels ${independentPixels.toFixed(1)}`);
  savePicture('out/vae.png', imageGrid(pictures, { width: SIDE, height: SIDE }));
});
