import * as tf from '@tensorflow/tfjs';
import { random, selectBackend } from '@tensorweave/backend';
import { Categorical, Gamma, Normal, TanhNormal } from '@tensorweave/distributions';
import { TensorDict } from '@tensorweave/tensordict';
import { jit, vmap } from '@tensorweave/transforms';
import { describeOnBackends, expectClose, expectGradients, expectNoLeak } from '../../../../tools/testing/tensors.js';
import {
  addCustomMapping,
  AddStateIndependentNormalScale,
  biasedSoftplus,
  CompositeDistribution,
  compositeLpAggregate,
  heads,
  InteractionType,
  interactionType,
  invSoftplus,
  mappings,
  NormalParamExtractor,
  ProbabilisticTensorDictModule,
  ProbabilisticTensorDictSequential,
  randOneHot,
  TensorDictModule,
  withCompositeLpAggregate,
  withInteractionType,
  withSkipExisting,
} from '../index.js';

const logNormal = (x: number, loc = 0, scale = 1) =>
  -0.5 * ((x - loc) / scale) ** 2 - Math.log(scale * Math.sqrt(2 * Math.PI));
const numbers = (x: tf.Tensor) => [...x.dataSync()];
const normalFrom = (loc: string, out: string, more = {}) =>
  new ProbabilisticTensorDictModule({
    inKeys: { loc },
    outKeys: [out],
    distributionClass: Normal,
    distributionOptions: { scale: 1 },
    ...more,
  });

beforeAll(() => selectBackend('wasm'));

describe('ProbabilisticTensorDictModule', () => {
  const gamma = () => new TensorDict({ p: { concentration: [3], rate: [2] } }, { batchSize: [1] });
  const inKeys = [
    ['p', 'concentration'],
    ['p', 'rate'],
  ];

  it('follows its default interaction type, or the one that is set', () => {
    const module = new ProbabilisticTensorDictModule({ inKeys, outKeys: ['x'], distributionClass: Gamma });
    const run = jit((td: TensorDict) => module.forward(td, { seed: 4 }).get('x'));
    const under = (type: any) => withInteractionType(type, () => run(gamma()));
    expectClose([under(undefined), under(InteractionType.MODE), under(InteractionType.MEAN)], [1.5, 1, 1.5]);
    expectClose(under(InteractionType.RANDOM), new Gamma({ concentration: [3], rate: [2] }).sample({ seed: 4 }));
    expect([withInteractionType('median', interactionType), interactionType()]).toEqual(['median', undefined]);
    expect(() => under('best')).toThrow(/must be one of deterministic/);
    expect(() => withInteractionType('random', () => module.forward(gamma()))).toThrow(/needs a seed/);
  });

  it('acts deterministically by the mode of a choice and the median of a squashed normal', () => {
    const act = (distributionClass: any, source: object, more = {}) =>
      new ProbabilisticTensorDictModule({ inKeys: Object.keys(source), outKeys: ['a'], distributionClass, ...more })
        .forward(new TensorDict(source), { seed: 0 })
        .getTensor('a');
    expectClose(act(Categorical, { logits: [0, 2, 1] }), 1);
    expectClose(act(TanhNormal, { loc: 0.5, scale: 1 }), Math.tanh(0.5));
    expectClose(act(undefined, { anything: 7 }), 7);
    // E tanh(0.5 + Z), by quadrature
    const grid = Array.from({ length: 161 }, (_, i) => (i - 80) / 10);
    const mean = grid.reduce((sum, z) => sum + 0.1 * Math.tanh(0.5 + z) * Math.exp(logNormal(z)), 0);
    const estimated = { defaultInteractionType: 'mean', nEmpiricalEstimate: 5000 };
    expectClose(act(TanhNormal, { loc: 0.5, scale: 1 }, estimated), mean, { atol: 0.03 });
  });

  it('writes the log-probability that a stored value gets again', () => {
    const module = normalFrom('m', 'x', { returnLogProb: true, defaultInteractionType: 'random' });
    const td = module.forward(new TensorDict({ m: [0, 5] }, { batchSize: [2] }), { seed: 1 }).loose();
    const expected = numbers(td.get('x')).map((x, i) => logNormal(x, 5 * i));
    expect(module.outKeys).toEqual(['x', 'xLogProb']);
    expectClose(td.get('xLogProb'), expected);
    expectClose(module.logProb(td), expected);
    expectClose(withSkipExisting(true, () => module.forward(td.exclude('xLogProb'))).get('xLogProb'), expected);
    expectNoLeak(() => [module.logProb(td), module.getDist(td), void module.forward(td, { seed: 2 })]);
    expect(() => module.logProb(td.exclude('x'))).toThrow(/needs the key "x"/);
  });

  it('draws for each row from a distribution that all rows share', () => {
    const distribution = () => new Normal({ loc: 3, scale: 1 });
    const module = new ProbabilisticTensorDictModule({ inKeys: [], outKeys: ['x'], distribution });
    const run = () => numbers(module.forward(new TensorDict({}, { batchSize: [4] }), { seed: 0 }).get('x'));
    expect(run()).toEqual([3, 3, 3, 3]);
    expect(new Set(withInteractionType('random', run)).size).toBe(4);
  });
});

describe('ProbabilisticTensorDictSequential', () => {
  const double = (from: string, to: string) => new TensorDictModule((x) => x.mul(2), { inKeys: [from], outKeys: [to] });
  const chain = (returnComposite: boolean) =>
    new ProbabilisticTensorDictSequential([normalFrom('a', 'z'), double('z', 'm'), normalFrom('m', 'y')], {
      returnComposite,
    });
  const stored = () => new TensorDict({ a: [1], z: [2], y: [3] }, { batchSize: [1] });

  it('scores the last value, or by the chain rule all, and leaves the tensordict alone', () => {
    const td = stored();
    expectClose(chain(false).logProb(td), [logNormal(3, 4)]);
    expectClose(chain(true).logProb(td), [logNormal(2, 1) + logNormal(3, 4)]);
    expect(td.keys()).toEqual(['a', 'z', 'y']);
    expectNoLeak(() => [chain(true).getDist(td), chain(true).logProb(td)]);
    expect(() => chain(true).logProb(td.exclude('z'))).toThrow(/needs the key "z"/);
    expectClose(chain(false).buildDistFromParams(chain(false).getDistParams(td)).mean(), [4]);
  });

  it('gives each module noise of its own', () => {
    const td = new TensorDict({ a: tf.zeros([4000]) }, { batchSize: [4000] });
    const y = withInteractionType('random', () => chain(false).forward(td, { seed: 0 })).getTensor('y');
    expectClose(tf.moments(y).variance, 4 + 1, { rtol: 0.1 }); // shared noise would give 9
  });

  it('needs a probabilistic module at its end, which may be nested', () => {
    const misordered = [normalFrom('a', 'z'), double('z', 'm')];
    expect(() => new ProbabilisticTensorDictSequential(misordered)).toThrow(/must end with/);
    expect(() => new ProbabilisticTensorDictSequential([double('a', 'b')])).toThrow(/needs a Probabilistic/);
    expectClose(new ProbabilisticTensorDictSequential([chain(false)]).logProb(stored()), [logNormal(3, 4)]);
    expect(chain(false).selectSubsequence({ outKeys: ['z'] })).toBeInstanceOf(ProbabilisticTensorDictSequential);
  });
});

describeOnBackends('CompositeDistribution', () => {
  const distributionMap = { move: Normal, hand: { grip: Categorical } };
  const parameters = () =>
    new TensorDict(
      {
        move: { loc: tf.zeros([2, 3]), scale: tf.ones([2, 3]) },
        hand: { grip: { probs: tf.tensor([1, 3, 1, 1], [2, 2]) } },
      },
      { batchSize: [2] },
    );
  const value = () => ({ move: tf.ones([2, 3]), hand: { grip: [1, 0] } });
  const expected = [3 * logNormal(1) + Math.log(0.75), 3 * logNormal(1) + Math.log(0.5)];

  it('has one log-probability for each row, or one for each part', () => {
    const composite = new CompositeDistribution(parameters(), distributionMap);
    expect([composite.batchShape, composite.eventShape]).toEqual([[2], { move: [3], hand: { grip: [] } }]);
    expectClose(composite.logProb(value()), expected);
    const parts = withCompositeLpAggregate(false, () => composite.logProb<TensorDict>(value()));
    expectClose(parts.get(['hand', 'gripLogProb']), [Math.log(0.75), Math.log(0.5)]);
    expect(compositeLpAggregate()).toBe(true);
    expectClose(composite.entropy().gather(1), 1.5 * Math.log(2 * Math.PI * Math.E) + Math.log(2));
    expect(() => composite.logProb({ move: 1 })).toThrow(/needs the key \["hand", "grip"\]/);
  });

  it('draws tensordicts, and leaks nothing', () => {
    const given = parameters();
    expectNoLeak(() => {
      const composite = new CompositeDistribution(given, distributionMap, { nameMap: { move: ['arm', 'move'] } });
      const [draws, logProb] = composite.sampleAndLogProb({ seed: 0, sampleShape: 5 });
      expect([draws.batchSize, draws.get(['arm', 'move']).shape, logProb.shape].map(String)).toEqual([
        '5,2',
        '5,2,3',
        '5,2',
      ]);
      return [composite, draws, logProb, composite.mode(), composite.entropyComposite()];
    });
  });

  it('sums KL divergences, and passes through vmap', () => {
    const make = (loc: tf.Tensor) =>
      CompositeDistribution.fromDistributions({ a: new Normal({ loc, scale: 1 }), b: new Normal({ loc, scale: 2 }) });
    const batched = vmap(make)(tf.tensor([1, 2]));
    expect(batched.batchShape).toEqual([2]);
    expectClose(batched.klDivergence(make(tf.zeros([2]))), [0.5 + 0.125, 2 + 0.5]);
  });

  it('fills several out keys of a module, or one level', () => {
    const make = (outKeys: any) =>
      new ProbabilisticTensorDictModule({
        inKeys: ['params'],
        outKeys,
        distributionClass: CompositeDistribution,
        distributionOptions: { distributionMap },
        returnLogProb: true,
      });
    const td = () => new TensorDict({ params: parameters() }, { batchSize: [2] }).loose();
    const [spread, level] = [make([['hand', 'grip'], 'move']), make(['action'])];
    const atMode = [3 * logNormal(0) + Math.log(0.75), 3 * logNormal(0) + Math.log(0.5)];
    expectClose(spread.forward(td()).get('sampleLogProb'), atMode);
    expectClose(level.forward(td()).get(['action', 'hand', 'grip']), [1, 0]);
    expectClose(spread.logProb(td().update(value())), expected);
    expectClose(level.logProb(td().set('action', value())), expected);
    const apart = withCompositeLpAggregate(false, () => [spread.forward(td()), level.forward(td())]);
    expectClose(apart[0].get('moveLogProb'), [3 * logNormal(0), 3 * logNormal(0)]);
    expectClose(apart[1].get(['action', 'moveLogProb']), [3 * logNormal(0), 3 * logNormal(0)]);
  });
});

describe('heads', () => {
  const all: [string, any, number][] = [
    ['normal', heads.normal([2, 3]), 12],
    ['tanhNormal', heads.tanhNormal(2, { low: 0, high: 5 }), 4],
    ['bernoulli', heads.bernoulli(), 1],
    ['poisson', heads.poisson(2), 2],
    ['beta', heads.beta(2), 4],
    ['gamma', heads.gamma(), 2],
    ['categorical', heads.categorical(4), 4],
    ['oneHotCategorical', heads.oneHotCategorical(3), 3],
    ['dirichlet', heads.dirichlet(3), 3],
    ['multivariateNormal', heads.multivariateNormal(3), 9],
    ['mixture', heads.mixture(3, heads.normal(2)), 15],
    ['composite', heads.composite({ a: heads.normal(2), b: heads.categorical(3) }), 7],
  ];

  it.each(all)('%s says its size, and gives a valid distribution with right gradients', (_, head, size) => {
    expect(head.size).toBe(size);
    const output = tf.mul(random.normal(0, [2, 1, size]), 0.5);
    const [draw, logProb] = head.distribution(output).sampleAndLogProb({ seed: 1 });
    expect([logProb.shape, numbers(logProb).every(Number.isFinite)]).toEqual([[2, 1], true]);
    expectGradients((x) => head.distribution(x).logProb(draw), [output]);
    for (const extreme of [-60, 60]) {
      const scores = head.distribution(tf.fill([size], extreme)).sampleAndLogProb({ seed: 0 })[1];
      expect(numbers(scores).some(Number.isNaN)).toBe(false);
    }
    const module = new ProbabilisticTensorDictModule({ head, inKeys: ['h'], outKeys: ['x'] });
    expect(numbers(module.logProb(module.forward(new TensorDict({ h: output })))).every(Number.isFinite)).toBe(true);
    expectNoLeak(() => head.distribution(output));
    expect(() => head.distribution(tf.zeros([size + 1]))).toThrow(`needs ${size} numbers`);
  });

  it('does not act by a mean that is no possible value', () => {
    const head = heads.mixture(2, heads.poisson());
    const module = new ProbabilisticTensorDictModule({ head, inKeys: ['h'], outKeys: ['x'] });
    expect(() => module.forward(new TensorDict({ h: [0, 0, 1, 2] }))).toThrow(/no formula for a deterministic value/);
  });

  it('lays out the numbers as documented', () => {
    expectClose(
      heads
        .normal(2)
        .distribution(tf.tensor([1, 2, 0, 0]))
        .logProb([1, 3]),
      logNormal(0) + logNormal(1),
    );
    const factor = heads.multivariateNormal(3, { scaleMapping: 'none' }).distribution(tf.range(-2, 7)).scaleTri;
    expectClose(factor, [1, 0, 0, 4, 2, 0, 5, 6, 3]);
    expectClose(heads.categorical(3).distribution(tf.zeros([3]), tf.tensor([true, false, true])).probs, [0.5, 0, 0.5]);
    const spline = heads.spline(2, { bins: 4, rangeMin: -1, rangeMax: 1 });
    expectClose(spline.distribution(tf.zeros([spline.size])).forward([0.3, -0.8]), [0.3, -0.8], { atol: 1e-5 });
  });
});

describe('scales', () => {
  it('has mappings by name, which match their formulas', () => {
    const softplus = (x: number) => Math.log1p(Math.exp(x));
    const formulas: Record<string, (x: number) => number> = {
      softplus,
      exp: Math.exp,
      relu: (x) => Math.max(x, 0),
      expln: (x) => (x > 0 ? Math.log1p(x) + 1 : Math.exp(x)),
      none: (x) => x,
      'biased_softplus_2.0_0.5': (x) => softplus(x + Math.log(Math.expm1(1.5))) + 0.5,
      cubed: (x) => x ** 3,
    };
    addCustomMapping('cubed', (x) => x.pow(3));
    for (const [name, formula] of Object.entries(formulas)) {
      expectClose(mappings(name)(tf.tensor([-2, 0, 3])), [-2, 0, 3].map(formula));
    }
    expect(() => mappings('biased_softplus_x')).toThrow(/no mapping "biased_softplus_x"/);
    expectClose(biasedSoftplus(3)(tf.tensor([0, -100])), [3, 0.01]);
    expectClose(tf.softplus(invSoftplus(tf.tensor([1e-3, 1, 200]))), [1e-3, 1, 200], { rtol: 1e-4 });
    expectClose(softplus(invSoftplus(0.3)), 0.3);
  });

  it('NormalParamExtractor halves the last axis, and bounds the scale', () => {
    const [loc, scale] = new NormalParamExtractor({ scaleLb: 0.5 }).apply(tf.tensor([[7, 8, 0, -50]]));
    expectClose([loc, scale], [7, 8, 1, 0.5]);
    expect(() => new NormalParamExtractor().apply(tf.zeros([3]))).toThrow(/even length/);
  });

  it('AddStateIndependentNormalScale adds a trainable scale', () => {
    const loc = tf.zeros([3, 2]);
    expectNoLeak(() => {
      const scale = new AddStateIndependentNormalScale(2, { initValue: Math.log(4) });
      const module = new TensorDictModule(scale, { inKeys: ['loc'], outKeys: ['loc', 'scale'] });
      const td = module.forward(new TensorDict({ loc }));
      expectClose(td.get('scale'), new Array(6).fill(4));
      expect(module.trainableVariables).toHaveLength(1);
      return [module, td];
    });
  });

  it('randOneHot draws by the weights', () => {
    const rows = tf.tile(tf.tensor([[0.2, 0.8]]), [3000, 1]);
    const shares = (doSoftmax: boolean) => randOneHot(rows, { seed: 0, doSoftmax }).toFloat().mean(0);
    expectClose(shares(false), [0.2, 0.8], { atol: 0.03 });
    expectClose(shares(true), [1 / (1 + Math.exp(0.6)), 1 / (1 + Math.exp(-0.6))], { atol: 0.03 });
  });
});
