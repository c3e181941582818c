import type { RandomStream } from './stream.js';

/** The logarithm of a Gamma(shape, 1) draw, by Marsaglia and Tsang (2000). */
export function drawLogGamma(stream: RandomStream, shape: number): number {
  if (!(shape > 0 && shape < Infinity)) return shape === 0 ? -Infinity : shape > 0 ? Infinity : NaN;
  if (shape < 1) return drawLogGamma(stream, shape + 1) + Math.log(stream.uniform()) / shape;
  const mode = shape - 1 / 3;
  for (;;) {
    const x = stream.normal();
    const root = 1 + x / Math.sqrt(9 * mode);
    if (root <= 0) continue;
    const cube = root * root * root;
    const u = stream.uniform();
    if (u < 1 - 0.0331 * x ** 4 || Math.log(u) < (x * x) / 2 + mode * (1 - cube + Math.log(cube)))
      return Math.log(mode * cube);
  }
}
