import { type CompiledCircuit, imageCircuit, type ImageCircuitOptions } from '@tensorweave/circuits';
import { tf } from '@tensorweave/backend';
import { RandomStream } from '@tensorweave/host';

export const SIDE = 28;
export const PIXELS = SIDE * SIDE;
export const BATCH = 256;

export type ImageModel = Pick<ImageCircuitOptions, 'regionGraph' | 'layer' | 'input'> & { units: number };

export const circuitOf = (model: ImageModel): ReturnType<typeof imageCircuit> =>
  imageCircuit({ shape: [1, SIDE, SIDE], input: 'categorical', ...model });

type Painter = (stream: RandomStream) => (pixel: number) => number;

export const noise: Painter = (stream) => () => stream.integer(256);

/** A grainy disc on black: data with enough structure for training to drive most weights toward zero. */
export const discs: Painter = (stream) => {
  const [x, y, radius, shade] = [
    8 + stream.integer(12),
    8 + stream.integer(12),
    4 + stream.integer(8),
    40 + stream.integer(200),
  ];
  return (pixel) => (Math.hypot((pixel % SIDE) - x, pixel / SIDE - y) < radius ? shade + stream.integer(8) : 0);
};

/** Eight different batches; the function gives them in turn. */
export function batches(rows: number, painter: Painter = noise, seed = 0): (call: number) => tf.Tensor {
  const stream = new RandomStream(seed);
  const all = Array.from({ length: 8 }, () => {
    const data = new Float32Array(rows * PIXELS);
    for (let row = 0; row < rows; row++) {
      const paint = painter(stream);
      for (let pixel = 0; pixel < PIXELS; pixel++) data[row * PIXELS + pixel] = paint(pixel);
    }
    return tf.tensor(data, [rows, PIXELS]);
  });
  return (call) => all[call % all.length];
}

export function score(model: CompiledCircuit, x: tf.Tensor): void {
  const logProbs = model.logProb(x);
  if (!logProbs.dataSync().every(Number.isFinite)) throw new Error('A score is not finite.');
  logProbs.dispose();
}
