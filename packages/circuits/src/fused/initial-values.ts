import { random, type RandomKey, RandomStream } from '@tensorweave/host';
import {
  canCompile,
  F32,
  F32x4,
  getHeap,
  I32,
  I32x4,
  kernel,
  KernelModule,
  loop,
  normalFromBits,
  randomBits,
} from '@tensorweave/kernels';
import { sizeOf } from '../symbolic/checks.js';
import { packedValues, type TensorSpec } from '../symbolic/tensor-spec.js';

/** A tensor's `data`, or a draw from its `init`. A circuit gives its tensor number i the key `foldIn(seed, i)`. */
export function initialValues(spec: TensorSpec, key: RandomKey, into?: Float32Array): Float32Array {
  const { init, shape } = spec;
  const given = packedValues(spec);
  const out = into ?? new Float32Array(given?.length ?? sizeOf(shape));
  if (!init) out.set(given!);
  else if (init.type === 'normal') drawNormal(key, init.mean, init.stddev, out);
  else if (init.type === 'dirichlet') drawDirichlet(new RandomStream(key), init.alpha, shape.at(-1)!, out);
  else random.fillUniform(key, out).forEach((unit, i) => (out[i] = init.low + (init.high - init.low) * unit));
  return out;
}

const CHUNK = 4096;

const normals = /* @__PURE__ */ kernel(
  { out: I32, first: I32, count: I32, high: I32, low: I32, mean: F32, stddev: F32 },
  ({ out, first, count, high, low, mean, stddev }) =>
    loop(0, count, 4, (i) => {
      const bits = randomBits(
        I32x4.splat(high),
        I32x4.splat(low),
        I32x4.splat(first.add(i)).add(I32x4.lanes(0, 1, 2, 3)),
      );
      normalFromBits(bits)
        .mul(F32x4.splat(stddev))
        .add(F32x4.splat(mean))
        .store(out.add(i.mul(4)));
    }),
);

let sampler: { module: KernelModule<'normals'>; scratch: number } | undefined;

/** Allocates now, so that a later draw cannot grow the heap under a view of it. */
export function prepareToDraw(): typeof sampler {
  if (canCompile()) sampler ??= { module: new KernelModule({ normals }), scratch: getHeap().allocate(4 * CHUNK) };
  return sampler;
}

function drawNormal(key: RandomKey, mean: number, stddev: number, out: Float32Array): void {
  const simd = prepareToDraw();
  if (!simd) return random.fillNormal(key, out).forEach((z, i) => (out[i] = mean + stddev * z));
  for (let first = 0; first < out.length; first += CHUNK) {
    const count = Math.min(CHUNK, out.length - first);
    simd.module.run.normals(simd.scratch, first, count, key[0], key[1], mean, stddev);
    out.set(getHeap().floats(simd.scratch, count), first);
  }
}

function drawDirichlet(stream: RandomStream, alpha: number, width: number, out: Float32Array): void {
  const row = new Float64Array(width);
  for (let start = 0; start < out.length; start += width) {
    let [highest, total] = [-Infinity, 0];
    for (let i = 0; i < width; i++) highest = Math.max(highest, (row[i] = drawLogGamma(stream, alpha)));
    for (let i = 0; i < width; i++) total += row[i] = Math.exp(row[i] - highest);
    for (let i = 0; i < width; i++) out[start + i] = row[i] / total;
  }
}

/** The log of a Gamma(alpha) draw, by the method of Marsaglia and Tsang (2000): a small alpha underflows otherwise. */
function drawLogGamma(stream: RandomStream, alpha: number): number {
  if (alpha === 1) return Math.log(-Math.log(stream.uniform()));
  if (alpha < 1) return drawLogGamma(stream, alpha + 1) + Math.log(stream.uniform()) / alpha;
  const d = alpha - 1 / 3;
  for (;;) {
    const z = stream.normal();
    const v = (1 + z / Math.sqrt(9 * d)) ** 3;
    if (v > 0 && Math.log(stream.uniform()) < (z * z) / 2 + d * (1 - v + Math.log(v))) return Math.log(d * v);
  }
}
