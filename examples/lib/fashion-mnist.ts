import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

export const SIDE = 28;
export const PIXELS = SIDE * SIDE;

const folder = (): string => process.env.FASHION_MNIST ?? '/usr/share/datasets/fashion-mnist';
const pathOf = (split: 'train' | 'test', kind: string): string =>
  join(folder(), `${split === 'train' ? 'train' : 't10k'}-${kind}-ubyte.gz`);

/** The bytes of a gzipped IDX file, whose header is a type code and then the length of each axis. */
function readIdx(path: string, axes: number): Uint8Array {
  if (!existsSync(path)) {
    throw new Error(
      `${path} is missing. Install Debian's dataset-fashion-mnist, or set FASHION_MNIST to the folder of its four files.`,
    );
  }
  const file = gunzipSync(readFileSync(path));
  const data = new Uint8Array(file.subarray(4 + 4 * axes));
  let size = 1;
  for (let axis = 0; axis < axes; axis++) size *= file.readUInt32BE(4 + 4 * axis);
  if (file.readUInt32BE(0) !== 0x800 + axes || data.length !== size) {
    throw new Error(`${path} is not a whole IDX file of bytes with ${axes} axes. Download it again.`);
  }
  return data;
}

/** Zalando's Fashion-MNIST: `count` images of 28 × 28 grey levels from 0 to 255, one after another. */
export function loadFashionMnist(split: 'train' | 'test'): { count: number; pixels: Uint8Array; labels: Uint8Array } {
  const pixels = readIdx(pathOf(split, 'images-idx3'), 3);
  return { count: pixels.length / PIXELS, pixels, labels: readIdx(pathOf(split, 'labels-idx1'), 1) };
}
