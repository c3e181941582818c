import { PNG } from 'pngjs';

export type Rgb = readonly [red: number, green: number, blue: number];

/** A PNG file whose pixel at column x and row y, from the top left, is `colourAt(x, y)`. */
export function encodePng(width: number, height: number, colourAt: (x: number, y: number) => Rgb): Buffer {
  const png = new PNG({ width, height });
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) png.data.set([...colourAt(x, y).map(Math.round), 255], 4 * (y * width + x));
  }
  return PNG.sync.write(png);
}

const GUTTER = 2;
const WHITE: Rgb = [255, 255, 255];
const HIDDEN: Rgb = [214, 96, 77];

/** A PNG of rows of grey images. Each is row-major with values from 0 to 255; NaN, a hidden pixel, shows in red. */
export function imageGrid(
  rows: readonly (readonly ArrayLike<number>[])[],
  { width, height, zoom = 2 }: { width: number; height: number; zoom?: number },
): Buffer {
  const [cellWidth, cellHeight] = [width + GUTTER, height + GUTTER];
  const columns = Math.max(...rows.map((row) => row.length));
  return encodePng((columns * cellWidth - GUTTER) * zoom, (rows.length * cellHeight - GUTTER) * zoom, (left, top) => {
    const [x, y] = [Math.floor(left / zoom), Math.floor(top / zoom)];
    const image = rows[Math.floor(y / cellHeight)][Math.floor(x / cellWidth)];
    if (!image || x % cellWidth >= width || y % cellHeight >= height) return WHITE;
    const grey = image[(y % cellHeight) * width + (x % cellWidth)];
    return Number.isNaN(grey) ? HIDDEN : [grey, grey, grey];
  });
}
