import { ops, selectBackend, tf } from '@tensorweave/backend';
import { encodeSafetensors } from '@tensorweave/host';
import { jit, vmap } from '@tensorweave/transforms';
import { expectClose, expectGradients } from '../../../../tools/testing/tensors.js';
import {
  buildCircuit,
  compile,
  compileTogether,
  hmmCircuit,
  imageCircuit,
  integrate,
  layers,
  loadModel,
  multiply,
  params,
  registerLayer,
  registerParameterNode,
} from '../index.js';
import { ENGINES, gradientsOf, valuesOf, withModel } from '../testing/models.js';
import { Reference } from '../../../circuit-core/src/testing/reference.js';

beforeAll(() => selectBackend('wasm'));

const chain = hmmCircuit({ length: 3, units: 2, input: { type: 'categorical', categories: 3 } });
const ROWS = [[0, 1, 2], [2, NaN, 0], [1, 1, 1]]; // prettier-ignore

const mixture = buildCircuit(
  layers.sum(
    layers.gaussian(0, {
      mean: params.tensor([-1, 2], { id: 'mean' }),
      stddev: params.exp(params.tensor([0, -0.5], { id: 'logStddev' })),
    }),
    { weight: params.exp(params.tensor([[0, 1]], { id: 'logWeight' })) },
  ),
);

describe.each(ENGINES)('a model on the %s engine', (engine) => {
  it('has current variables after each step, and sees what is assigned to them', () =>
    withModel(chain, { engine }, (model) => {
      const first = model.variables.map((variable) => tf.clone(variable));
      const before = model.logProb(ROWS);
      model.emStep(ROWS, { pseudocount: 0.1 });
      model.adamStep(ROWS);
      const trained = new Reference(model.toCircuit());
      expectClose(
        model.logProb(ROWS),
        ROWS.map((row) => trained.logProb(row)),
      );
      expect(tf.sum(model.logProb(ROWS)).dataSync()[0]).toBeGreaterThan(tf.sum(before).dataSync()[0]);
      model.adamStep(ROWS);
      model.variables.forEach((variable, index) => variable.assign(first[index]));
      expectClose(model.logProb(ROWS), before);
    }));

  it('shares variables with the models that it was compiled with, until the last is disposed', async () => {
    const before = tf.memory().numTensors;
    const [model, norm] = await compileTogether([chain, integrate(multiply(chain, chain))], { engine, seed: 4 });
    model.emStep(ROWS, { pseudocount: 0.5 });
    const copy = await compile(integrate(multiply(model.toCircuit(), model.toCircuit())));
    model.emStep(ROWS, { stepSize: 0 });
    model.dispose();
    tf.tidy(() => expectClose(norm.forward(), copy.forward()));
    expect(() => model.logProb(ROWS)).toThrow(/disposed/);
    norm.dispose();
    copy.dispose();
    expect(tf.memory().numTensors).toBe(before);
  });

  it('has gradients by the rows, and second derivatives', () =>
    withModel(mixture, { engine }, (model) => {
      const x = tf.tensor([[0.3], [1.5]]);
      expectGradients((rows) => model.logProb(rows), [x]);
      const slope = tf.grad((rows) => model.logProb(rows));
      expectGradients(slope, [x], { atol: 0.02 });
    }));

  it('has the true gradient where a probability of exactly zero empties a layer', async () => {
    const coins = [
      layers.categorical(0, { probs: params.tensor([[0, 1]], { id: 'p' }) }),
      layers.binomial(0, { trials: 1, probs: params.tensor([1], { id: 'p' }) }),
    ];
    const fair = (variable: number) => layers.categorical(variable, { probs: params.softmax([[0, 0]]) });
    // f(0, 0, 0) = (q / 4 + 1 / 8) / 2, where q is the coin's chance of 0.
    for (const [coin, expected] of [
      [coins[0], [2, 0]],
      [coins[1], [-2]],
    ] as const) {
      const branches = [coin, fair(0)].map((first) => layers.hadamard([first, fair(1), fair(2)]));
      await withModel(buildCircuit(layers.sum(branches, { weight: params.softmax([[0, 0]]) })), { engine }, (model) => {
        expectClose(gradientsOf(model, () => model.forward([[0, 0, 0]])).p, expected);
      });
    }
  });

  it('says whether mpe is exact', async () => {
    const fixed = (values: number[][]) => params.tensor(values, { learnable: false });
    const indicator = layers.categorical(0, { probs: fixed([[1, 0], [0, 1]]) }); // prettier-ignore
    const other = layers.categorical(1, { probs: [[0.5, 0.5], [0.1, 0.9]] }); // prettier-ignore
    const deterministic = buildCircuit(layers.sum(layers.hadamard([indicator, other]), { weight: [[0.6, 0.4]] }));
    await withModel(deterministic, { engine }, (model) => {
      const completion = model.mpe([[null, null]]);
      expect([completion.arraySync(), completion.exact]).toEqual([[[1, 1]], true]);
    });
    await withModel(chain, { engine }, (model) => {
      expect([model.mpe(ROWS).exact, model.mpe([ROWS[0]]).exact]).toEqual([false, true]);
    });
  });

  it('answers for no rows', () =>
    withModel(chain, { engine }, (model) => {
      const none = tf.zeros([0, 3]);
      const results = [model.forward(none), model.logProb(none), model.marginals(none), model.mpe(none)];
      expect(results.map(({ shape }) => shape)).toEqual([[0, 1, 1], [0], [0, 3, 3], [0, 3]]);
      expect(() => model.emStep(none)).toThrow(/at least one row/);
    }));

  it('is saved and loaded whole', () =>
    withModel(chain, { engine, seed: 2 }, async (model) => {
      model.adamStep(ROWS);
      const loaded = await loadModel(model.toBytes(), { engine });
      expect(valuesOf(loaded)).toEqual(valuesOf(model));
      expect(loaded.toBytes()).toEqual(model.toBytes());
      loaded.dispose();
    }));

  it('gives and takes its parameters as a tensordict', () =>
    withModel(mixture, { engine }, (model) => {
      const parameters = model.toTensorDict();
      expect(parameters.keys()).toEqual(['mean', 'logStddev', 'logWeight']);
      model.assign(parameters.select('mean').mul(2));
      const expected = new Reference(mixture, new Map([['mean', [-2, 4]]])).logProb([1]);
      expect(() => model.assign({ mean: tf.zeros([2]), logWeight: tf.zeros([2]) })).toThrow(/"logWeight" .* \[1, 2\]/);
      expectClose(model.logProb([[1]]), [expected]);
    }));

  it('runs inside jit and vmap, where an impossible value gives NaN', () =>
    withModel(chain, { engine }, (model) => {
      const traced = jit((x: tf.Tensor) => model.logProb(x));
      traced(tf.zeros([3, 3]));
      model.emStep(ROWS, { pseudocount: 1 });
      const expected = model.logProb(ROWS);
      expectClose(traced(tf.tensor(ROWS)), expected);
      expectClose(vmap((row: tf.Tensor) => model.logProb(tf.expandDims(row)))(tf.tensor(ROWS)), [
        ...expected.dataSync(),
      ]);
      expectClose(traced(tf.tensor(ROWS.with(0, [0, 3, 0]))), [...expected.dataSync()].with(0, NaN));
    }));

  it('is a distribution, with no mass off its support', () =>
    withModel(chain, { engine }, (model) => {
      const distribution = model.toDistribution();
      const [draws, logProbs] = distribution.sampleAndLogProb({ seed: 1, sampleShape: [2, 2] });
      const reference = new Reference(model.toCircuit());
      expect([draws.shape, logProbs.shape]).toEqual([
        [2, 2, 3],
        [2, 2],
      ]);
      expectClose(
        logProbs,
        (draws.arraySync() as number[][][]).flat().map((row) => reference.logProb(row)),
      );
      const odd = [[0, 3, 0], [0.5, 0, 0], [-1, 0, 0], [NaN, NaN, NaN]]; // prettier-ignore
      expectClose(distribution.logProb(odd), [-Infinity, -Infinity, -Infinity, 0]);
      expect(() => distribution.mode()).toThrow(/not deterministic/);
    }));

  it('takes parameters row by row', () =>
    withModel(mixture, { engine }, (model) => {
      const conditional = model.conditional(['logWeight', 'mean']);
      const conditions = [[0, 1, -1, 2], [2, -20, 50, 0]]; // prettier-ignore
      const x = [[0.5], [49]];
      const expected = conditions.map((values, row) => {
        const overrides = new Map(Object.entries({ logWeight: values.slice(0, 2), mean: values.slice(2) }));
        return new Reference(mixture, overrides).logProb(x[row]);
      });
      expect(conditional.size).toBe(4);
      expectClose(conditional.logProb(x, tf.tensor(conditions)), expected);
      expectGradients((given) => conditional.logProb(x, given), [tf.tensor(conditions)]);
      expectClose(conditional.mpe([[NaN], [NaN]], tf.tensor(conditions)), [2, 50]);
      expectClose(conditional.sample(tf.tensor(conditions), { seed: 1 }), [0.5, 50], { atol: 5 });
      expect(valuesOf(model).mean).toEqual([-1, 2]);
      expect(() => conditional.logProb(x, tf.zeros([2, 3]))).toThrow(
        /shape \[2, 4\], but got float32 of shape \[2, 3\]/,
      );
    }));
});

describe('compile', () => {
  it('draws the same values whatever the engine and the folding', async () => {
    const drawn = await withModel(chain, { seed: 9 }, valuesOf);
    expect(await withModel(chain, { seed: 9, engine: 'ops', fold: false }, valuesOf)).toEqual(drawn);
  });

  it('runs a registered layer and node on the ops engine, and says why', () => {
    registerParameterNode('times', {
      arity: 1,
      shape: ([shape]) => shape,
      evaluate: ([a], { options }) => tf.mul(a, options!.factor as number),
    });
    registerLayer('exponential', {
      kind: 'input',
      parameterShapes: ({ units }) => ({ rate: [units] }),
      logValue: (x, { rate }) => tf.sub(tf.log(tf.expandDims(rate, 1)), tf.mul(tf.expandDims(rate, 1), x)),
      logIntegral: () => 0,
    });
    registerLayer('maximum', {
      kind: 'sum',
      parameterShapes: () => ({}),
      logValue: ([logs]) => ops.max(logs, 2, true),
    });
    const rate = params.custom('times', [[1, 2]], { factor: 3 });
    const units = layers.custom('exponential', { units: 2, variable: 0, parameters: { rate } });
    const outputs = [
      layers.sum(units, { weight: [[0.5, 0.25]] }),
      layers.custom('maximum', { units: 1, inputs: [units] }),
    ];
    return withModel(buildCircuit(outputs), { engine: 'fused' }, (model) => {
      expect([model.engine, model.engineReason]).toEqual(['ops', expect.stringContaining('"exponential"')]);
      const [slow, fast] = [3 * Math.exp(-3), 6 * Math.exp(-6)];
      expectClose(tf.exp(model.forward([[1], [null]])), [slow / 2 + fast / 4, slow, 0.75, 1]);
    });
  });

  it('refuses a circuit too large for memory before allocating', async () => {
    const huge = imageCircuit({ shape: [1, 8, 8], input: 'gaussian', layer: 'tucker', units: 1024 });
    const before = tf.memory();
    await expect(compile(huge)).rejects.toThrow(/66,\d{3},\d{3},\d{3} parameters would need about \d+ GiB/);
    expect(tf.memory()).toEqual(before);
  });

  it('names what is wrong with its options and with files', async () => {
    await expect(compile(chain, { engin: 'ops' } as never)).rejects.toThrow(/no option "engin". Did you mean "engine"/);
    const bytes = await withModel(chain, {}, (model) => model.toBytes());
    await expect(loadModel(bytes.slice(0, -3), { source: 'a.bin' })).rejects.toThrow(/a.bin .* cut off/);
    await expect(loadModel(encodeSafetensors({}))).rejects.toThrow(/not a tensorweave-model file/);
    const newer = encodeSafetensors({}, { format: 'tensorweave-model', version: '2' });
    await expect(loadModel(newer)).rejects.toThrow(/version 2.*Update/);
  });

  it('keeps the semiring and complex values in a file', () => {
    const circuit = buildCircuit(layers.embedding(0, { weight: params.tensor([[1, -2]], { imag: [[0, 3]] }) }));
    return withModel(circuit, {}, async (model) => {
      const loaded = await loadModel(model.toBytes());
      tf.tidy(() => expectClose(loaded.forward([[1]]), [Math.log(13) / 2, Math.atan2(3, -2)]));
      loaded.dispose();
    });
  });
});
