import * as tf from '@tensorflow/tfjs';
import { random, selectBackend } from '@tensorweave/backend';
import { buildCircuit, compile, layers, params } from '@tensorweave/circuits';
import {
  heads,
  mlp,
  ProbabilisticTensorDictModule,
  ProbabilisticTensorDictSequential,
  TensorDictModule,
  trainStep,
} from '@tensorweave/nn';
import { TensorDict } from '@tensorweave/tensordict';
import { expectClose } from '../testing/tensors.js';

beforeAll(() => selectBackend('wasm'));

describe('a circuit as a head', () => {
  function mixtureOfProducts() {
    const inputs = [0, 1].map((variable) =>
      layers.gaussian(variable, {
        mean: params.normal([2], { id: `mean${variable}` }),
        stddev: params.softplus([0, 0]),
      }),
    );
    const weight = params.softmax(params.normal([1, 2], { id: 'shares' }));
    return compile(buildCircuit(layers.sum(layers.hadamard(inputs), { weight })));
  }

  it('scores and draws each row under its own parameters, in any batch shape', async () => {
    using model = await mixtureOfProducts();
    const head = heads.circuit(model, ['mean0', 'mean1', 'shares']);
    const output = tf.tensor([0, 1, 2, 3, 0, Math.log(3), 50, 50, -50, -50, 0, 0], [2, 1, head.size]);
    const [distribution, s] = [head.distribution(output), Math.LN2];
    const density = (z: number) => Math.exp(-0.5 * (z / s) ** 2) / (s * Math.sqrt(2 * Math.PI));
    const term = (a: number, b: number) => density(0.5 - a) * density(2 - b);
    const logProbs = distribution.logProb(tf.tensor([0.5, 2, 50, NaN], [2, 1, 2]));
    expectClose(logProbs, [[Math.log(0.25 * term(0, 2) + 0.75 * term(1, 3))], [Math.log(density(0))]]);
    expectClose(distribution.sample({ seed: 0, sampleShape: 50 }).mean(0).gather(1), [[50, -50]], { atol: 0.4 });
    expect(() => distribution.mode()).toThrow(/not deterministic/);
  });

  it('is trained with its network, and stays the caller’s', async () => {
    using model = await mixtureOfProducts();
    expect(
      new ProbabilisticTensorDictModule({ head: model, inKeys: ['h'], outKeys: ['y'] }).getDist(
        new TensorDict({ h: tf.zeros([3, heads.circuit(model).size]) }),
      ).batchShape,
    ).toEqual([3]);
    const head = heads.circuit(model, ['mean0', 'mean1']);
    const net = new ProbabilisticTensorDictSequential([
      new TensorDictModule(mlp([1, head.size], { seed: 0 }), { inKeys: ['x'], outKeys: ['h'] }),
      new ProbabilisticTensorDictModule({ head, inKeys: ['h'], outKeys: ['y'] }),
    ]);
    const x = random.normal(1, [64, 1]);
    const td = new TensorDict({ x, y: x.mul([2, -1]).add(random.normal(2, [64, 2]).mul(0.2)) }, { batchSize: [64] });
    const step = trainStep(() => tf.neg(net.logProb(td)), { optimizer: tf.train.adam(0.1), params: net });
    const losses = Array.from({ length: 60 }, () => step().loss);
    // With its first deviations of log 2 the circuit could not get below 1.1.
    expect(losses.at(-1)).toBeLessThan(0.5);
    net.dispose();
    expect(model.variables.some((variable) => variable.isDisposed)).toBe(false);
  });
});
