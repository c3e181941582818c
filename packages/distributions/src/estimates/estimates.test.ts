import { tf } from '@tensorweave/backend';
import { expectClose, expectNoLeak } from '../../../../tools/testing/tensors.js';
import * as d from '../index.js';
import { describeSweep } from '../testing/sweep.js';

const options = { seed: 0, numSamples: 4000 };
const NOISE = { atol: 0.06 };
const normal = (loc: d.Numeric) => new d.Normal({ loc, scale: 1 });

describeSweep('estimates', () => {
  it('of KL have the value and gradient of the formula, for each pair of two batches', () => {
    for (const estimate of [d.estimateKL, d.estimateKLReparameterized]) {
      const kl = (loc: tf.Tensor) => estimate(normal(loc), normal([0, 1]), options);
      expectClose(kl(tf.scalar(0.25)), [0.25 ** 2 / 2, 0.75 ** 2 / 2], NOISE);
      expectClose(tf.grad(kl)(tf.scalar(0.25)), 0.25 - 0.75, { atol: 0.15 });
    }
  });

  it('of KL have a gradient for a discrete distribution', () => {
    const kl = (probs: tf.Tensor) => d.estimateKL(new d.Bernoulli({ probs }), new d.Bernoulli({ probs: 0.2 }), options);
    expectClose(tf.grad(kl)(tf.scalar(0.5)), Math.log(4), { atol: 0.15 });
  });

  it('of KL stay finite where draws round to a bound', () => {
    const kl = (loc: tf.Tensor) => d.estimateKL(new d.Transformed(normal(loc), new d.Tanh()), normal(0), options);
    const expected = d.estimateKLReparameterized(new d.Transformed(normal(9), new d.Tanh()), normal(0), options);
    expectClose(kl(tf.scalar(9)), expected, { atol: 0.3 });
    expect(tf.grad(kl)(tf.scalar(9)).arraySync()).not.toBeNaN();
  });

  it('of KL are exact where there is a formula', () => {
    expectClose(d.estimateKLBestEffort(normal(0), normal(2), { seed: 0, numSamples: 1 }), 2);
    const expected = Math.LN2 + Math.sqrt(2 / Math.PI) - Math.log(2 * Math.PI * Math.E) / 2;
    expectClose(d.estimateKLBestEffort(normal(0), new d.Laplace({ loc: 0, scale: 1 }), options), expected, {
      atol: 0.02,
    });
    const [poisson, geometric] = [new d.Poisson({ rate: 0 }), new d.Geometric({ probs: 0.5 })];
    expectClose(d.estimateKLBestEffort(poisson, geometric, options), Math.LN2, { rtol: 1e-3 });
  });

  it('of the mode find the higher peak of each member', () => {
    const mixture = new d.MixtureOfTwo({ probA: [0.7, 0.3], componentA: normal(-5), componentB: normal(5) });
    expectClose(d.estimateMode(mixture, options), [-5, 5], NOISE);
    const { choice } = d.estimateMode(new d.Joint({ choice: new d.Categorical({ probs: [1, 3, 2] }) }), options);
    expectClose(choice, 1);
  });

  it('weigh draws by the ratio of probabilities', () => {
    const [target, sampling] = [
      [0.5, 0.5, 0],
      [0.25, 0.75, 0],
    ].map((probs) => new d.Categorical({ probs }));
    expectClose(d.importanceRatios(target, sampling, [0, 1, 2]), [2, 2 / 3, 0]);
  });

  it('give discrete draws the gradient of the probabilities', () => {
    const choice = (logits: tf.Tensor) => new d.OneHotCategorical({ logits });
    const logits = tf.tensor([0, Math.log(3)]);
    const draw = (at: tf.Tensor) => d.straightThroughSample(choice(at), { seed: 4 });
    expect(draw(logits).arraySync()).toEqual(choice(logits).sample({ seed: 4 }).arraySync());
    expectClose(tf.grad((at) => tf.mul(draw(at), [1, 0]))(logits), [3 / 16, -3 / 16]);
  });

  it('leave no tensor behind', () => {
    const [p, q, few] = [normal(0), new d.Cauchy({ loc: 0, scale: 1 }), { seed: 0, numSamples: 3 }];
    expectNoLeak(() => [
      [d.estimateKL, d.estimateKLReparameterized, d.estimateKLBestEffort].map((estimate) => estimate(p, q, few)),
      [d.estimateMode(p, few), d.importanceRatios(p, q, 1), d.straightThroughSample(p, { seed: 0 })],
    ]);
  });
});

describeSweep('an implicit gradient', () => {
  const BESSEL_RATIO = 0.6977747; // I₁(2) / I₀(2)
  const CASES: [string, (a: tf.Tensor) => d.Distribution, (x: tf.Tensor) => tf.Tensor, number][] = [
    ['Gamma', (concentration) => new d.Gamma({ concentration, rate: 4 }), (x) => x, 1 / 4],
    ['Beta', (alpha) => new d.Beta({ alpha, beta: 3 }), (x) => x, 3 / 25],
    [
      'Dirichlet',
      (a) => new d.Dirichlet({ concentration: tf.add(tf.mul(a, [1, 0]), [0, 3]) }),
      (x) => tf.mul(x, [1, 0]),
      3 / 25,
    ],
    // E|X| = √(df / π) · Γ((df − 1) / 2) / Γ(df / 2), which is 1 at df = 4.
    ['StudentT', (a) => new d.StudentT({ df: tf.add(a, 2), loc: 0, scale: 1 }), tf.abs, 5 / 8 - Math.LN2],
    [
      'VonMises',
      (concentration) => new d.VonMises({ loc: 0, concentration }),
      tf.cos,
      1 - BESSEL_RATIO / 2 - BESSEL_RATIO ** 2,
    ],
  ];

  it.each(CASES)('of %s averages to the slope of the expectation', (_name, make, f, expected) => {
    const slope = tf.grad((a) => tf.div(f(make(a).sample({ seed: 0, sampleShape: 4000 })), 4000));
    expectClose(slope(tf.scalar(2)), expected, { rtol: 0.15 });
  });
});
