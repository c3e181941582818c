// Trains a hidden Chow-Liu tree on Fashion-MNIST by EM, and draws samples and half-hidden test images filled in.
// Usage: node examples/dist/fashion-circuit.js [--epochs N] [--units K] [--threads N]
import { parseArgs } from 'node:util';
import { tf } from '@tensorweave/backend';
import { compile } from '@tensorweave/circuits';
import { loadFashionMnist, PIXELS, SIDE } from './lib/fashion-mnist.js';
import { asRows, bitsOf, bitsPerPixel, pixelParents, pixelTree } from './lib/pixel-tree.js';
import { savePicture } from './lib/plot.js';
import { imageGrid } from './lib/raster.js';

const TARGET_BITS = 3.55;
const SHOWN = 16;

const { values: flags } = parseArgs({
  options: {
    epochs: { type: 'string', default: '2' },
    units: { type: 'string', default: '32' },
    threads: { type: 'string' },
  },
});
const [epochs, units] = [Number(flags.epochs), Number(flags.units)];

const train = loadFashionMnist('train').pixels;
const test = loadFashionMnist('test').pixels;

const circuit = pixelTree(pixelParents(train), units);
using model = await compile(circuit, { threads: flags.threads === undefined ? undefined : Number(flags.threads) });
console.log(`${circuit.numParameters.toLocaleString('en')} parameters on the ${model.engine} engine`);

const start = performance.now();
await model.fit(asRows(train), {
  epochs,
  batchSize: 512,
  stepSize: [0.5, 0.02],
  pseudocount: 0.001,
  onProgress({ epoch, train }) {
    const seconds = (performance.now() - start) / 1000;
    console.log(`epoch ${epoch}: ${bitsPerPixel(train).toFixed(3)} bits per dimension, ${seconds.toFixed(0)} s`);
  },
});
const bits = bitsOf(model, test);
console.log(`test: ${bits.toFixed(3)} bits per dimension`);

const images = Array.from({ length: SHOWN }, (_, image) => [...test.subarray(image * PIXELS, (image + 1) * PIXELS)]);
const isHidden = (image: number, pixel: number): boolean =>
  image % 2 ? pixel % SIDE >= SIDE / 2 : pixel >= PIXELS / 2;
const halves = images.map((greys, image) => greys.map((grey, pixel) => (isHidden(image, pixel) ? NaN : grey)));
const rows = tf.tidy(() => [
  model.sample({ seed: 1, count: SHOWN }).arraySync(),
  model.sample({ seed: 2, count: SHOWN }).arraySync(),
  images,
  halves,
  model.complete(halves, { seed: 3 }).arraySync(),
]);
savePicture('out/fashion-circuit.png', imageGrid(rows, { width: SIDE, height: SIDE, zoom: 3 }));
console.log('Its rows: samples, more samples, test images, those half hidden, and those filled in.');

if (!(bits <= TARGET_BITS)) {
  console.error(`That is over the target of ${TARGET_BITS} bits. Train for more epochs.`);
  process.exitCode = 1;
}
