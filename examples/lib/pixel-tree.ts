// What the examples with a hidden Chow-Liu tree over the pixels of Fashion-MNIST share.
import { tf } from '@tensorweave/backend';
import {
  chowLiuTree,
  type Circuit,
  type EpochReport,
  hiddenTreeCircuit,
  type Parents,
  type RowsData,
} from '@tensorweave/circuits';
import { loadFashionMnist, PIXELS } from './fashion-mnist.js';

export const LEVELS = 256;
const VALIDATION_IMAGES = 2000;

export function asRows(data: Uint8Array): { data: Uint8Array; rows: number; columns: number } {
  return { data, rows: data.length / PIXELS, columns: PIXELS };
}

export const bitsPerPixel = (meanLogProb: number): number => -meanLogProb / PIXELS / Math.LN2;

export const bitsOf = (model: { logProb(x: RowsData): tf.Tensor }, images: Uint8Array): number =>
  bitsPerPixel(tf.tidy(() => tf.mean(model.logProb(asRows(images))).dataSync()[0]));

export function showEpoch({ epoch, train, valid }: EpochReport): void {
  console.log(
    `  epoch ${epoch}: train ${bitsPerPixel(train).toFixed(3)}, validation ${bitsPerPixel(valid!).toFixed(3)}`,
  );
}

export function splitImages(): Record<'train' | 'valid' | 'test', Uint8Array> {
  const [{ pixels }, cut] = [loadFashionMnist('train'), -VALIDATION_IMAGES * PIXELS];
  return { train: pixels.subarray(0, cut), valid: pixels.subarray(cut), test: loadFashionMnist('test').pixels };
}

/** Eight levels of grey in a part of the images are enough to tell which pixels go together. */
export function pixelParents(images: Uint8Array): Parents {
  const coarse = images.subarray(0, 10_000 * PIXELS).map((grey) => grey >> 5);
  return chowLiuTree(asRows(coarse), { input: 'categorical', categories: 8 });
}

/** Each hidden state starts out favouring its own range of greys, which saves the epochs that EM needs to find them. */
function greyRanges(units: number): Float32Array {
  const probs = new Float32Array(units * LEVELS);
  for (let unit = 0; unit < units; unit++) {
    const centre = (unit * (LEVELS - 1)) / (units - 1);
    const bump = Array.from(
      { length: LEVELS },
      (_, grey) => 1e-3 + Math.exp((-Math.abs(grey - centre) * units) / LEVELS),
    );
    const total = bump.reduce((a, b) => a + b);
    probs.set(
      bump.map((height) => height / total),
      unit * LEVELS,
    );
  }
  return probs;
}

export function pixelTree(parents: Parents, units: number): Circuit {
  const input = { type: 'categorical', categories: LEVELS, probs: greyRanges(units) } as const;
  return hiddenTreeCircuit({ parents, units, input, parameterization: 'direct', alpha: 10 });
}
