// The function that the benchmark of `map` runs. As a program, it times that function on the whole input.
import { isMainThread } from 'node:worker_threads';
import { random, selectBackend, tf, tidy } from '@tensorweave/backend';
import { TensorDict } from '@tensorweave/tensordict';

export const [ROWS, CHUNK, WIDTH, LAYERS] = [16_384, 512, 256, 60];

export const makeInput = (): TensorDict =>
  tidy(() => new TensorDict({ x: random.normal(0, [ROWS, WIDTH]) }, { batchSize: [ROWS] }));

export default function work(chunk: TensorDict): { y: tf.Tensor } {
  const weights = tf.mul(random.normal(1, [WIDTH, WIDTH]), 0.1);
  let y = chunk.getTensor('x');
  for (let layer = 0; layer < LAYERS; layer++) y = tf.tanh(tf.matMul(y, weights));
  return { y };
}

if (isMainThread && process.argv[2] === '--time') {
  await selectBackend('wasm');
  const chunks = makeInput().split(CHUNK);
  const run = (chunk: TensorDict): number => tidy(() => work(chunk).y.dataSync()[0]);
  run(chunks[0]);
  const start = performance.now();
  chunks.forEach(run);
  console.log((performance.now() - start) / 1000);
}
