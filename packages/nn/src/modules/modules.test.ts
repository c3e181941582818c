import * as tf from '@tensorflow/tfjs';
import { selectBackend, tidy } from '@tensorweave/backend';
import { tensor, TensorClass } from '@tensorweave/tensorclass';
import { lazyStack, TensorDict } from '@tensorweave/tensordict';
import { jit } from '@tensorweave/transforms';
import fc from 'fast-check';
import { describeOnBackends, expectClose, expectNoLeak } from '../../../../tools/testing/tensors.js';
import {
  asFunction,
  asTensorDictModule,
  dispatch,
  EnsembleModule,
  fromModule,
  mlp,
  skipExisting,
  TensorClassModuleBase,
  TensorClassModuleWrapper,
  TensorDictModule,
  TensorDictModuleBase,
  TensorDictModuleWrapper,
  TensorDictSequential,
  toModule,
  trainStep,
  withSkipExisting,
  withTraining,
  WrapModule,
} from '../index.js';

const plus = (n: number, from: any, to: any) =>
  new TensorDictModule((x) => tf.add(x, n), { inKeys: [from], outKeys: [to] });
const pair = (): TensorDict => new TensorDict({ x: [1, 2] }, { batchSize: [2] });
const ramp = (shape: number[]) => tf.reshape(tf.sin(tf.range(0, tf.util.sizeFromShape(shape))), shape);

beforeAll(() => selectBackend('wasm'));

describe('TensorDictModule', () => {
  it('reads and writes nested keys in place, and drops "_"', () => {
    const td = new TensorDict({ a: [1, 2], in: { b: [10, 20] } }, { batchSize: [2] });
    const module = new TensorDictModule((a, b) => [tf.add(a, b), a, tf.mul(a, b)], {
      inKeys: ['a', ['in', 'b']],
      outKeys: ['sum', '_', ['out', 'product']],
    });
    expect(module.forward(td)).toBe(td);
    expect(td.keys()).toEqual(['a', 'in', 'sum', 'out']);
    expectClose(td.getTensor('sum'), [11, 22]);
    expectClose(td.getTensor(['out', 'product']), [10, 40]);
  });

  it('writes nothing when a sequence with a plain function throws', () => {
    const sequence = new TensorDictSequential([plus(1, 'x', 'x'), plus(1, 'x', 'y'), (td) => td, plus(1, 'no', 'z')]);
    for (const td of [pair(), lazyStack([pair(), pair()])]) {
      const before = td.toRecords();
      expect(() => sequence.forward(td)).toThrow(/needs the key "no"/);
      expect(td.toRecords()).toEqual(before);
    }
  });

  it('refuses a promise, and options that are given as in Python', () => {
    const [td, sequence]: any[] = [pair(), new TensorDictSequential([plus(1, 'x', 'y')])];
    const waits = new TensorDictModule(async (x) => x, { inKeys: ['x'], outKeys: ['y'] });
    expect(() => waits.forward(td)).toThrow(/returned a promise/);
    expect(() => sequence.forward(td, pair())).toThrow(/options \{ seed, out \}/);
    expect(() => sequence.selectSubsequence({ out_keys: ['y'] })).toThrow(/"outKeys"/);
    expect(() => new TensorDictSequential([], { partial_tolerant: true } as any)).toThrow(/"partialTolerant"/);
    expect(td.keys()).toEqual(['x']);
  });

  it('passes and takes values by name, and hands on levels and text', () => {
    const td = new TensorDict({ a: [5], level: { b: [2] }, tag: ['hi'] }, { batchSize: [1] });
    new TensorDictModule(({ top, bottom }) => ({ low: bottom, gap: tf.sub(top, bottom) }), {
      inKeys: { bottom: ['level', 'b'], top: 'a' },
      outKeys: ['gap', 'low'],
    }).forward(td);
    expectClose(td.getTensor('gap'), [3]);
    new TensorDictModule((level: TensorDict, tag: string[]) => level.mul(tag[0].length), {
      inKeys: ['level', 'tag'],
      outKeys: ['scaled'],
    }).forward(td);
    expectClose(td.getTensor(['scaled', 'b']), [4]);
  });

  it('writes elsewhere with inplace: false or out', () => {
    const [td, out] = [pair().lock_(), pair()];
    const fresh = new TensorDictModule((x) => tf.neg(x), { inKeys: ['x'], outKeys: ['y'], inplace: false }).forward(td);
    expect([fresh.keys(), fresh.batchSize]).toEqual([['y'], [2]]);
    expect(plus(1, 'x', 'y').forward(td, { out })).toBe(out);
    expectClose(out.get('y'), [2, 3]);
    expect(td.keys()).toEqual(['x']);
  });

  it('is made by asTensorDictModule', () => {
    expectClose(
      asTensorDictModule({ inKeys: ['x'], outKeys: ['y'] })(tf.square)
        .forward(pair())
        .get('y'),
      [1, 4],
    );
  });

  it.each([
    [() => [], ['y'], /"bad".*returned 0 values.*none for "y".*present are \["x"\]/],
    [(x: any) => x, ['y', 'z'], /"bad".*returned 1 value .*none for "z".*present are \["x"\]/],
    [(x: any) => [x, x], ['y'], /"bad".*returned 2 values for the out keys \["y"\].*present are \["x"\]/],
    [(x: any) => ({ y: x, w: x }), ['y'], /"bad".*returned \["w"\]/],
    [(x: any) => [x, tf.sum(x)], ['y', 'z'], /"bad".*"z".*shape \[\] does not start with the batch size \[2\]/],
  ])('refuses results that do not fit, and writes none (%#)', (fn, outKeys, message) => {
    const td = pair();
    const module = new TensorDictModule(fn, { inKeys: ['x'], outKeys, name: 'bad' });
    expectNoLeak(() => expect(() => module.forward(td)).toThrow(message));
    expect(td.keys()).toEqual(['x']);
  });

  it('names the module, the key and the keys present for a missing key', () => {
    const td = new TensorDict({ obs: { x: [1] } });
    const module = new TensorDictModule(tf.layers.dense({ units: 1, name: 'actor' }), {
      inKeys: ['x'],
      outKeys: ['y'],
    });
    expect(() => module.forward(td)).toThrow(/TensorDictModule "actor".* key "x".*present are \[\["obs", "x"\]\]/);
    expect(() => module.forward(tf.ones([1]) as any)).toThrow(/takes a tensordict.*dispatch/);
    expect(() => new TensorDictModule(tf.neg, { inKeys: 'x' as any, outKeys: [] })).toThrow(/inKeys must be a list/);
    expect(() => new TensorDictModule(3 as any, { inKeys: [], outKeys: [] })).toThrow(/takes a function, a layer/);
  });
});

describeOnBackends('layers in modules', () => {
  it.each([[[]], [[3]], [[2, 3]], [[2, 1, 3]]])('gives each row of the batch %j what it gets alone', (batchSize) => {
    const convolution = tf.layers.conv2d({ filters: 2, kernelSize: 2 });
    const model = mlp([8, 3], { seed: 1 });
    using module = new TensorDictModule([convolution, tf.layers.flatten(), model], { inKeys: ['x'], outKeys: ['y'] });
    const x = ramp([...batchSize, 3, 3, 1]);
    const y = module.forward(new TensorDict({ x }, { batchSize })).get('y');
    const alone = (image: tf.Tensor) => model.predict((convolution.apply(image.expandDims()) as any).reshape([1, 8]));
    const expected = tf.concat(tf.unstack(x.reshape([-1, 3, 3, 1])).map(alone) as tf.Tensor[]);
    expectClose(y, expected.reshape([...batchSize, 3]));
  });

  it("feeds a model's inputs by name, and checks their shapes", () => {
    const [left, right] = [tf.input({ shape: [2], name: 'left' }), tf.input({ shape: [1], name: 'right' })];
    const model = tf.model({ inputs: [left, right], outputs: tf.layers.concatenate().apply([left, right]) as any });
    const module = new TensorDictModule(model, { inKeys: { right: 'b', left: 'a' }, outKeys: ['y'] });
    expectClose(module.forward(new TensorDict({ a: [[1, 2]], b: [[3]] })).get('y'), [[1, 2, 3]]);
    expect(() => module.forward(new TensorDict({ a: [[1]], b: [[3]] }))).toThrow(/rows of shape \[2\].*\[1, 1\]/);
    expect(() => new TensorDictModule(model, { inKeys: { up: 'a' }, outKeys: ['y'] })).toThrow(/"left", "right"/);
  });

  it('takes images with no stated batch size, and names the module when a layer refuses', () => {
    const module = new TensorDictModule(tf.layers.maxPool2d({ poolSize: 2 }), { inKeys: ['x'], outKeys: ['y'] });
    expectClose(module.forward(new TensorDict({ x: tf.range(0, 8).reshape([2, 2, 2, 1]) })).get('y'), [3, 7]);
    expect(() => module.forward(pair())).toThrow(/TensorDictModule .*\["x"\].*expected ndim=4/);
  });

  it('drops units only while training', () => {
    const drop = asFunction(tf.layers.dropout({ rate: 0.5, seed: 1 }));
    const values = () => new Set(drop(tf.ones([50])).dataSync());
    expect([values(), withTraining(true, values)]).toEqual([new Set([1]), new Set([0, 2])]);
  });
});

describe('TensorDictSequential', () => {
  const chain = () => new TensorDictSequential([plus(1, 'x', 'a'), plus(10, 'a', 'b'), plus(100, 'w', 'c')]);

  it('needs only the keys that no earlier module writes', () => {
    const sequence = chain();
    expect([sequence.inKeys, sequence.outKeys, sequence.length]).toEqual([['x', 'w'], ['a', 'b', 'c'], 3]);
    expectClose(sequence.forward(pair().set('w', [0, 0])).get('b'), [12, 13]);
    expect(sequence.slice(1).inKeys).toEqual(['a', 'w']);
    expect([...sequence][2]).toBe(sequence.at(-1));
  });

  it('leaves the tensordict and its lent tensors alone after a throw', () => {
    const td = pair();
    expectNoLeak(() => expect(() => chain().forward(td)).toThrow(/needs the key "w"/));
    expect(td.keys()).toEqual(['x']);
    td.set('a', [7, 7]);
    const lent = td.get('a');
    expectNoLeak(() => expect(() => chain().forward(td)).toThrow(/needs the key "w"/));
    expect([td.keys(), lent.arraySync()]).toEqual([
      ['x', 'a'],
      [7, 7],
    ]);
  });

  it('selects out keys without overwriting the others, and resets them', () => {
    const sequence = chain().slice(0, 2).selectOutKeys('b');
    const td = sequence.forward(pair().set('a', [7, 7]));
    expectClose(td.get('a'), [7, 7]);
    expectClose(td.get('b'), [12, 13]);
    expect(sequence.resetOutKeys().outKeys).toEqual(['a', 'b']);
    expect(() => sequence.selectOutKeys('z')).toThrow(/does not write "z"/);
  });

  it('selects subsequences by what is given and what is wanted', () => {
    const outKeys = (keys: any) => chain().selectSubsequence(keys).outKeys;
    expect(outKeys({ inKeys: ['x'] })).toEqual(['a', 'b']);
    expect(outKeys({ inKeys: ['a'] })).toEqual(['b']);
    expect(outKeys({ outKeys: ['a', 'c'] })).toEqual(['a', 'c']);
    expect(() => outKeys({ inKeys: ['x'], outKeys: ['c'] })).toThrow(/cannot compute "c" from \["x"\]/);
  });

  it('gives the same value from a subsequence as from the whole, for any wiring', () => {
    const key = fc.constantFrom('a', 'b', 'c', 'd');
    const property = fc.property(fc.array(fc.tuple(key, key, key), { minLength: 1, maxLength: 6 }), (wires) => {
      const expected: Record<string, number> = { a: 1, b: 2, c: 3, d: 4 };
      const td = new TensorDict({ ...expected });
      for (const [left, right, out] of wires) expected[out] = 2 * expected[left] + expected[right];
      const modules = wires.map(
        ([left, right, out]) =>
          new TensorDictModule((l, r) => l.mul(2).add(r), { inKeys: [left, right], outKeys: [out] }),
      );
      const wanted = wires[wires.length >> 1][2];
      const part = new TensorDictSequential(modules).selectSubsequence({ outKeys: [wanted] });
      expectClose(part.forward(td.select(...part.inKeys)).getTensor(wanted), expected[wanted]);
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });

  it('with partialTolerant runs what it can, member by member in a lazy stack', () => {
    const sequence = new TensorDictSequential([plus(1, 'x', 'y'), plus(2, 'w', 'y')], { partialTolerant: true });
    expectClose(sequence.forward(pair()).getTensor('y'), [2, 3]);
    const stack = lazyStack([new TensorDict({ x: 10 }).loose(), new TensorDict({ w: 20 }).loose()]);
    expectClose(sequence.forward(stack).getTensor('y'), [11, 22]);
  });

  it('takes named modules and functions of the whole tensordict', () => {
    const sequence = new TensorDictSequential({ first: plus(1, 'x', 'y'), last: (td: TensorDict) => td.at('1:') });
    expectClose(sequence.forward(pair()).get('y'), [3]);
    expect(sequence.at('first').outKeys).toEqual(['y']);
  });

  it('skips modules whose results exist, under jit too, unless they rewrite an input', () => {
    const sequence = new TensorDictSequential([plus(1, 'x', 'y'), plus(1, 'x', 'x')]);
    const run = jit((td: TensorDict) => sequence.forward(td));
    const td = pair().set('y', [0, 0]);
    expectClose(run(td).get('y'), [2, 3]);
    const skipped = withSkipExisting(true, () => run(td));
    expectClose(skipped.get('y'), [0, 0]);
    expectClose(skipped.get('x'), [2, 3]);
    expect(() => withSkipExisting(true, async () => {})).toThrow(/cannot wait/);
    expect(skipExisting()).toBe(false);
  });
});

describe('wrappers', () => {
  it('WrapModule gives what its function returns, or copies that back', () => {
    const [td, double] = [pair(), (input: TensorDict) => input.mul(2)];
    expectClose(new WrapModule(double).forward(td).get('x'), [2, 4]);
    expectClose(td.get('x'), [1, 2]);
    expect(new WrapModule(double, { inplace: true }).forward(td)).toBe(td);
    expectClose(td.get('x'), [2, 4]);
    expect(() => new WrapModule(() => 1 as any).forward(td)).toThrow(/must return a tensordict/);
  });

  it('TensorDictModuleWrapper has the keys and weights of its module, and can add to it', () => {
    class Clipped extends TensorDictModuleWrapper {
      override run(td: TensorDict, options: any) {
        super.run(td, options);
        return td.set('y', tf.minimum(td.get('y'), 2.5));
      }
    }
    expectClose(new Clipped(plus(1, 'x', 'y')).forward(pair()).get('y'), [2, 2.5]);
    const inner = new TensorDictModule(mlp([1, 1], { seed: 0 }), { inKeys: ['x'], outKeys: ['y'] });
    expect(new Clipped(inner).trainableVariables).toHaveLength(2);
  });

  it('dispatch takes tensors in order or by name', () => {
    const module = new TensorDictModule((a, b) => [tf.sub(a, b), a], {
      inKeys: ['a', ['n', 'b']],
      outKeys: ['d', 'e'],
    });
    const [a, b, call] = [tf.tensor([5]), tf.tensor([2]), dispatch<tf.Tensor[]>(module)];
    expectClose(call(a, b), [5 - 2, 5]);
    expectClose(dispatch(module, { dest: ['d'] })({ n_b: a, a: b }), [-3]);
    expect(call(new TensorDict({ a, n: { b } })).has('d')).toBe(true);
    expectNoLeak(() => call(a, b));
    expect(() => call({ a, b })).toThrow(/takes the arguments \["a", "n_b"\], but got \["a", "b"\]/);
    expectClose(dispatch((td) => td.mul(3), { source: ['x'], dest: ['x'] })(a), [15]);
  });
});

describe('modules over tensorclasses', () => {
  class Point extends TensorClass({ x: tensor(), y: tensor({ optional: true }) }) {}
  class Result extends TensorClass({ twice: tensor(), moved: Point }) {}
  class Mover extends TensorClassModuleBase<Point, Result> {
    step = tf.variable(tf.scalar(1));
    constructor() {
      super({ inputType: Point, outputType: Result });
    }
    forward({ x, batchSize }: Point) {
      return new Result({ twice: x.mul(2), moved: { x: x.add(this.step) } }, { batchSize });
    }
  }

  it('converts between tensordicts and the classes', () => {
    const mover = new Mover();
    const module = mover.asTdModule();
    expect(module).toBeInstanceOf(TensorClassModuleWrapper);
    expect(module.inKeys).toEqual(['x']);
    expect(module.trainableVariables).toEqual([mover.step]);
    const td = module.forward(pair().set('other', [0, 0]));
    expectClose(td.get(['moved', 'x']), [2, 3]);
    expect(() => module.forward(new TensorDict({ z: 1 }))).toThrow(/"Mover".*needs the key "x"/);
    module.dispose();
    expect(mover.step.isDisposed).toBe(true);
  });

  it('writes declared fields of an instance, through keys that it lacks', () => {
    const point = new Point({ x: [1, 2] }, { batchSize: [2] });
    new TensorDictSequential([plus(1, 'x', 'hidden'), plus(1, 'hidden', 'y')]).selectOutKeys('y').forward(point);
    expectClose(point.y!, [3, 4]);
  });
});

describe('who frees what', () => {
  const dense = () => new TensorDictModule(tf.layers.dense({ units: 2 }), { inKeys: ['x'], outKeys: ['x'] });

  it('leaves only its results, and survives tidy', () => {
    const td = new TensorDict({ x: [[1, 2]] }, { batchSize: [1] });
    expectNoLeak(() => {
      const sequence = new TensorDictSequential([dense(), dense(), dense().selectOutKeys()]);
      tidy(() => void sequence.forward(td));
      sequence.forward(td);
      return sequence;
    });
    expect(td.get('x').dataSync()).toHaveLength(2);
  });

  it('frees a shared module with its last holder, and never through a subsequence', () => {
    const shared = new TensorDictModule(mlp([1, 1], { seed: 0 }), { inKeys: ['x'], outKeys: ['y'] });
    const [first, second] = [new TensorDictSequential([shared]), new TensorDictSequential([shared])];
    const [weight] = shared.trainableVariables;
    [second.selectSubsequence(), first, shared].forEach((module) => module.dispose());
    expect(weight.isDisposed).toBe(false);
    second.dispose();
    expect(weight.isDisposed).toBe(true);
    expect(() => shared.forward(pair())).toThrow(/is disposed/);
  });

  it("leaves a model's layer to the model, and a layer that never ran", () => {
    const model = mlp([1, 1], { seed: 0 });
    new TensorDictModule(model.layers[0], { inKeys: ['x'], outKeys: ['y'] }).dispose();
    dense().dispose();
    expect(model.getWeights()[0].isDisposed).toBe(false);
  });

  it("finds and frees the weights in a subclass's fields", () => {
    class Scale extends TensorDictModuleBase {
      factor = tf.tidy(() => tf.variable(tf.scalar(3)));
      run(td: TensorDict) {
        return td.set('y', tf.mul(this.read(td, 'x'), this.factor));
      }
    }
    const td = pair().set('y', [0, 0]);
    expectNoLeak(() => {
      const module = new Scale({ inKeys: ['x'], outKeys: ['y'] });
      expectClose(module.forward(td).get('y'), [3, 6]);
      expect(module.trainableVariables).toEqual([module.factor]);
      return module;
    });
  });
});

describeOnBackends('EnsembleModule', () => {
  const member = (from = 'x', to = 'y') =>
    new TensorDictModule(mlp([2, 4, 2], { seed: 0, activation: 'tanh' }), { inKeys: [from], outKeys: [to] });
  const input = () => new TensorDict({ x: ramp([5, 2]), tag: 'text' }, { batchSize: [5] });

  it('equals a loop over its copies, in values and gradients', () => {
    const [ensemble, single, td] = [new EnsembleModule(member(), { numCopies: 3 }), member(), input()];
    const result = ensemble.forward(td);
    expect([result.batchSize, td.has('y'), result.getNonTensor('tag')]).toEqual([[3, 5], false, 'text']);
    expect(result.get('y').gather(0).dataSync()).not.toEqual(result.get('y').gather(1).dataSync());
    const gradient = (module: any) => {
      const [kernel] = module.trainableVariables;
      return tf.variableGrads(() => module.forward(td.copy()).get('y').square().sum(), [kernel]).grads[kernel.name];
    };
    const together = gradient(ensemble);
    for (const copy of [0, 1, 2]) {
      toModule(ensemble.params.at(copy), single);
      expectClose(result.at(copy).get('y'), single.forward(td.copy()).get('y'));
      expectClose(together.gather(copy), gradient(single), { atol: 1e-5 });
    }
  });

  it('chains with expandInput: false, trains under jit and leaks nothing', () => {
    const td = input();
    expectNoLeak(() => {
      const chain = new TensorDictSequential([
        new EnsembleModule(member('x', 'h'), { numCopies: 2 }),
        new EnsembleModule(member('h', 'y'), { numCopies: 2, seed: 1, expandInput: false }),
      ]);
      expect(() => chain.at(1).forward(td)).toThrow(/must start with 2/);
      const optimizer = tf.train.sgd(0.1);
      const loss = (batch: TensorDict) => tf.square(chain.forward(batch).get('y'));
      const step = trainStep(loss, { optimizer, params: chain, jit: true });
      const losses = Array.from({ length: 10 }, () => step(td).loss);
      expect(losses[9]).toBeLessThan(losses[0] / 2);
      return [chain, optimizer];
    });
  });

  it('runs what vmap cannot map in a loop, if asked', () => {
    const dense = tf.layers.dense({ units: 2, inputShape: [2] });
    const module = new TensorDictModule([tf.layers.dropout({ rate: 0.5 }), dense], { inKeys: ['x'], outKeys: ['y'] });
    const [mapped, looped] = [true, false].map((vectorize) => new EnsembleModule(module, { numCopies: 2, vectorize }));
    expectClose(looped.forward(input()).get('y'), mapped.forward(input()).get('y'));
    expect(() => withTraining(true, () => mapped.forward(input()))).toThrow(/vectorize: false/);
    const td = input();
    expectNoLeak(() => withTraining(true, () => looped.forward(td)));
  });

  it.each([true, false])("keeps each copy's moving statistics (vectorize: %s)", (vectorize) => {
    const norm = tf.layers.batchNormalization({ inputShape: [1], momentum: 0.5 });
    const module = new TensorDictModule(norm, { inKeys: ['x'], outKeys: ['y'] });
    const ensemble = new EnsembleModule(module, { numCopies: 2, expandInput: false, vectorize });
    const x = tf.tensor([1, 3, 10, 30], [2, 2, 1]);
    withTraining(true, () => ensemble.forward(new TensorDict({ x }, { batchSize: [2, 2] })));
    expectClose(fromModule(ensemble).get(['module', 'moving_mean']), [[1], [10]]);
    expect(ensemble.trainableVariables).toHaveLength(2);
  });
});
