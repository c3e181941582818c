import { MathBackendCPU } from '@tensorflow/tfjs-backend-cpu';
import { ops, random, selectBackend, special, tf } from '@tensorweave/backend';
import { expectClose } from '../../../../tools/testing/tensors.js';
import { jit } from '../index.js';

let mockCanCompile = true;
jest.mock('@tensorweave/kernels', () => ({
  ...jest.requireActual('@tensorweave/kernels'),
  canCompile: () => mockCanCompile,
}));

function results() {
  const fn = (key: any, x: tf.Tensor) => ops.sum(special.lbeta(ops.exp(ops.mul(x, random.normal(key, [2, 3]))), 4), 1);
  const [compiled, x] = [jit(fn), tf.tensor([0.5, 1, 2])];
  const tensors = [compiled(random.key(1), x), tf.grad((y) => compiled(random.key(2), y))(x)];
  return { values: tensors.map((each) => each.dataSync()), text: compiled.explain({ print: () => undefined }) };
}

describe('jit without fusion', () => {
  let fused: ReturnType<typeof results>;
  beforeEach(async () => {
    mockCanCompile = true;
    await selectBackend('cpu');
    fused = results();
  });

  function expectSameUnfused() {
    const { values, text } = results();
    expectClose(values, fused.values);
    expect(text).toContain('Nothing is fused');
    expect(fused.text).not.toContain('Nothing is fused');
  }

  it('gives the same results where WebAssembly cannot be compiled', () => {
    mockCanCompile = false;
    expectSameUnfused();
  });

  it('gives the same results on a backend that is not known to be on the host', async () => {
    tf.registerBackend('device', () => Object.assign(new MathBackendCPU(), { firstUse: false }));
    tf.copyRegisteredKernels('cpu', 'device');
    await selectBackend('device');
    expectSameUnfused();
  });
});
