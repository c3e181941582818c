import { selectBackend, tf } from '@tensorweave/backend';
import { getHeap } from '@tensorweave/kernels';
import { expectClose } from '../../../../tools/testing/tensors.js';
import * as circuits from '../index.js';
import { buildCircuit, compile, hmmCircuit, layers, multiply, mutualInformation, params } from '../index.js';
import { ENGINES, valuesOf, withModel } from '../testing/models.js';

beforeAll(() => selectBackend('wasm'));

const input = { type: 'categorical', categories: 3 } as const;
const chain = hmmCircuit({ length: 2, units: 2, input });
const gaussians = hmmCircuit({ length: 2, units: 2, input: { type: 'gaussian' } });

describe.each(ENGINES)('on the %s engine', (engine) => {
  it('null in flat data is a gap, and text is refused', () =>
    withModel(chain, { engine }, (model) => {
      expectClose(model.logProb({ data: [1, null], rows: 1, columns: 2 }), model.logProb([[1, NaN]]));
      expect(() => model.logProb({ data: [1, 1, 1, ''], rows: 2, columns: 2 } as any)).toThrow(/Row 1, column 1 is ""/);
    }));

  it('an empty list has empty answers', () =>
    withModel(chain, { engine }, (model) => {
      const answers = [model.logProb([]), model.marginals([]), model.mpe([])];
      expect(answers.map(({ shape }) => shape)).toEqual([[0], [0, 2, 3], [0, 2]]);
    }));

  it.each(['logProb', 'mpe', 'emStep', 'adamStep'] as const)('%s refuses an infinite value', (method) =>
    withModel(gaussians, { engine }, (model) => {
      const before = valuesOf(model);
      expect(() => model[method]([[0, 1], [2, -Infinity]])).toThrow(/Row 1 has -Infinity for variable 1/); // prettier-ignore
      expect(valuesOf(model)).toEqual(before);
    }),
  );

  it('a result that is too large is refused', () =>
    withModel(chain, { engine, memoryLimit: 2 ** 16 }, (model) => {
      expect(() => model.sample({ seed: 0, count: 2 ** 30 })).toThrow(/result of sample.*16 GiB/);
      expect(() => model.marginals(tf.zeros([2000, 2]))).toThrow(/result of marginals, of shape \[2000, 2, 3\]/);
    }));

  it('a product is refused when only its layers together are too large', async () => {
    const long = hmmCircuit({ length: 100, units: 64, input });
    await expect(compile(multiply(long, long), { engine })).rejects.toThrow(/would need about 6\.\d+ GiB/);
  });
});

it('refuses a misspelt option', () =>
  withModel(chain, {}, (model: any) => {
    const api: any = circuits;
    const calls = [
      () => model.sample({ seed: 0, count: 1, slip: 1 }),
      () => model.complete([[0, 1]], { seed: 0, slip: 1 }),
      () => model.emStep([[0, 1]], { slip: 1 }),
      () => model.adamStep([[0, 1]], { slip: 1 }),
      () => model.conditional(['initial.weight']).sample(tf.zeros([1, 2]), { seed: 0, slip: 1 }),
      () => api.chowLiuTree([[0, 1]], { input: 'categorical', slip: 1 }),
      () => api.foldParameters([params.normal([1])], { slip: 1 }),
      () => api.params.normal([1], { slip: 1 }),
      () => api.params.tensor([1], { slip: 1 }),
      () => api.quadTree([1, 2, 2], { slip: 1 }),
      () => api.poonDomingos([1, 2, 2], { slip: 1 }),
      () => api.randomBinaryTree(4, { slip: 1 }),
    ];
    for (const call of calls) expect(call).toThrow(/has no option "slip"/);
  }));

it('says so when an argument is left out', () => {
  const api: any = circuits;
  const templates = ['hmmCircuit', 'imageCircuit', 'cpCircuit', 'factorizedCircuit', 'hiddenTreeCircuit'];
  for (const name of templates) expect(() => api[name]()).toThrow(/options of .* must be an object|takes the options/);
  expect(() => (chain as any).withPrefix()).toThrow(/withPrefix takes text/);
  expect(() => chain.withValues({} as any)).toThrow(/takes a Map/);
  expect(() => api.ParameterAddressBook.fromIndexInfo({ ordering: [] })).toThrow(/inFoldIdx must be/);
});

it('measures dependence with null in flat data as a gap', () => {
  const between = (gap: number | null) =>
    mutualInformation({ data: [1, 2, 2, 3, 3, 5, 9, gap], rows: 4, columns: 2 }, { input: 'gaussian' });
  expect(between(null)).toEqual(between(NaN));
});

it('refuses EM where terms cancel', () => {
  const table = layers.categorical(0, { probs: [[0.5, 0.5], [0.1, 0.9]] }); // prettier-ignore
  return withModel(buildCircuit(layers.sum(table, { weight: [[2, -1]] })), { semiring: 'sum-product' }, (model) => {
    expect(() => model.emStep([[0], [1]])).toThrow(/negative or complex weights/);
  });
});

describe('a conditional circuit', () => {
  const table = layers.categorical(0, { probs: params.tensor([[1, 0], [0, 1]], { id: 'table' }) }); // prettier-ignore
  const coin = buildCircuit(layers.sum(table, { weight: params.tensor([[1, 0]], { id: 'shares' }) }));

  it('leaves nothing of its conditions for the next, nor on the heap', async () => {
    const before = getHeap().used;
    await withModel(coin, {}, (model) => {
      const draw = (id: string, values: number[]) => model.conditional([id]).sample(tf.tensor([values]), { seed: 0 });
      expectClose(draw('shares', [0, 1]), [[1]]);
      expectClose(draw('table', [1, 0, 0, 1]), [[0]]);
    });
    expect(getHeap().used).toBe(before);
  });

  it('names the row that is impossible', () =>
    withModel(coin, {}, (model) => {
      const shares = tf.tensor([[1, 0], [1, 0]]); // prettier-ignore
      expect(() => model.conditional(['shares']).mpe([[0], [1]], shares)).toThrow(/Row 1 has probability zero/);
    }));
});
