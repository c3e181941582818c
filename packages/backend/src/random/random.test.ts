import { BACKENDS, describeOnBackends, expectClose, expectNoLeak } from '../../../../tools/testing/tensors.js';
import { ops, random, selectBackend, special, tf } from '../index.js';

const COUNT = 5003;

/** Each sampler, with points and SciPy's distribution function at them. */
const SAMPLERS: Record<string, [draw: (seed: number, shape: number[]) => tf.Tensor, at: number[], cdf: number[]]> = {
  uniform: [random.uniform, [0.1, 0.5, 0.95], [0.1, 0.5, 0.95]],
  normal: [random.normal, [-2, 0, 1], [0.0228, 0.5, 0.8413]],
  exponential: [random.exponential, [0.1, 1, 3], [0.0952, 0.6321, 0.9502]],
  gumbel: [random.gumbel, [-1, 0, 2], [0.066, 0.3679, 0.8734]],
  'gamma(0.2)': [(seed, shape) => random.gamma(seed, 0.2, shape), [1e-4, 0.02, 0.6], [0.1726, 0.4964, 0.8991]],
  'gamma(9)': [(seed, shape) => random.gamma(seed, 9, shape), [5, 9, 13], [0.0681, 0.5443, 0.9002]],
  'poisson(3)': [(seed, shape) => random.poisson(seed, 3, shape), [0, 2, 5], [0.0498, 0.4232, 0.9161]],
  'poisson(80)': [(seed, shape) => random.poisson(seed, 80, shape), [70, 80, 92], [0.1434, 0.5297, 0.9164]],
  'binomial(20, 0.8)': [(seed, shape) => random.binomial(seed, 20, 0.8, shape), [13, 16, 18], [0.0867, 0.5886, 0.9308]],
  'binomial(900, 0.3)': [
    (seed, shape) => random.binomial(seed, 900, 0.3, shape),
    [255, 270, 290],
    [0.1456, 0.5164, 0.9313],
  ],
  'vonMises(2)': [(seed, shape) => random.vonMises(seed, 2, shape), [-1, 0.2, 1.5], [0.1104, 0.6018, 0.9572]],
};

describeOnBackends('random', () => {
  it('draws what JAX draws for the seed 42', () => {
    // Five of the draws, then the sum and the least of all.
    const summary = (x: tf.Tensor) => [ops.gather(x, [0, 1, 17, 4099, 5002]), ops.sum(x), ops.min(x)];
    expectClose(
      summary(random.uniform(42, [COUNT])),
      [0.48870957, 0.67979717, 0.58669722, 0.6587851, 0.53752995, 2481.2803, 0.0009342432],
      { rtol: 2e-7, atol: 0 },
    );
    expectClose(
      summary(random.normal(42, [COUNT])),
      [-0.028304616, 0.46713185, 0.21905719, 0.40914983, 0.094212882, -92.587458, -3.1103697],
    );
  });

  it.each(Object.entries(SAMPLERS))('follows the law of %s', (_name, [draw, at, cdf]) => {
    const draws = Array.from(draw(1, [COUNT]).dataSync());
    const shares = at.map((point) => draws.filter((x) => x <= point).length / COUNT);
    // Four standard errors.
    expectClose(shares, cdf, { rtol: 0, atol: 2 / Math.sqrt(COUNT) });
    expectNoLeak(() => draw(1, [2]));
  });

  it('moves a gamma draw with its concentration so that its quantile stays', () => {
    const shapes = tf.tensor([0.3, 1, 4, 50]);
    const draws = random.gamma(3, shapes);
    const slopes = tf.grad((a) => random.gamma(3, a))(shapes);
    const quantileAfter = (step: number) =>
      special.gammainc(ops.add(shapes, step), ops.add(draws, ops.mul(slopes, step)));
    expectClose(quantileAfter(0.005), quantileAfter(-0.005), { rtol: 0, atol: 2e-5 });
  });

  it('gives NaN for a parameter out of range, and refuses a bad seed or shape', () => {
    expectClose([random.gamma(0, -1), random.poisson(0, NaN), random.binomial(0, 2.5, 0.5)], [NaN, NaN, NaN]);
    expect(() => random.normal(0.5)).toThrow('A seed must be an integer');
    expect(() => random.normal(0, [-1])).toThrow('normal');
  });
});

it('gives the same draws for one seed, 0 included, on every backend', async () => {
  const drawAll = (seed: number) => Object.values(SAMPLERS).flatMap(([draw]) => [...draw(seed, [3, 7]).dataSync()]);
  await selectBackend('cpu');
  const expected = drawAll(0);
  expect(drawAll(1)).not.toEqual(expected);
  for (const backend of BACKENDS) {
    await selectBackend(backend);
    expect(drawAll(0)).toEqual(expected);
  }
});
