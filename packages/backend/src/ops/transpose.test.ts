import { MathBackendCPU } from '@tensorflow/tfjs-backend-cpu';
import fc from 'fast-check';
import { ops, selectBackend, tf } from '../index.js';

// The cpu kernels under another name take the paths of a GPU.
beforeAll(async () => {
  tf.registerBackend('device', () => Object.assign(new MathBackendCPU(), { firstUse: false }));
  for (const kernel of tf.getKernelsForBackend('cpu')) tf.registerKernel({ ...kernel, backendName: 'device' });
  await selectBackend('device');
});

it('transposes high ranks on a device as the stock kernel does on the host', () => {
  const cases = fc
    .array(fc.integer({ min: 1, max: 3 }), { minLength: 7, maxLength: 8 })
    .chain((shape) =>
      fc.tuple(fc.constant(shape), fc.shuffledSubarray([...shape.keys()], { minLength: shape.length })),
    );
  const property = fc.property(cases, ([shape, order]) =>
    tf.tidy(() => {
      const x = tf.reshape(tf.range(0, tf.util.sizeFromShape(shape)), shape);
      const [ours, stock] = [ops.transpose(x, order), tf.transpose(x, order)];
      expect([ours.shape, ours.dataSync()]).toEqual([stock.shape, stock.dataSync()]);
    }),
  );
  fc.assert(property, { seed: 1, numRuns: 30 });
});
