import { tf, tidy, tree } from '@tensorweave/backend';
import { cat, grad, lazyStack, NonTensorData, stack, TensorDict } from '@tensorweave/tensordict';
import { describeOnBackends, expectClose, expectNoLeak } from '../../../tools/testing/tensors.js';
import {
  fromInstance,
  isTensorClass,
  nested,
  nonTensor,
  tensor,
  TensorClass,
  tensorclass,
  TypedTensorDict,
} from './index.js';

class Batch extends TensorClass({
  image: tensor({ shape: [2] }),
  label: tensor('int32'),
  source: nonTensor<string>(),
}) {
  withLabel(label: number) {
    return this.at(tf.equal(this.label, label));
  }
}

class Step extends TensorClass({
  batch: Batch,
  weight: tensor({ shape: [3], default: 1 }),
  done: tensor('bool', { optional: true }),
  epoch: nonTensor<number>({ default: 0 }),
}) {}

const values = {
  image: [
    [0, 1],
    [2, 3],
    [4, 5],
    [6, 7],
  ],
  label: [1, 0, 1, 2],
  source: ['a', 'b', 'c', 'd'],
};
const makeBatch = () => new Batch(values, { batchSize: [4] });
const makeStep = () => new Step({ batch: values }, { batchSize: [4] });

describeOnBackends('a tensorclass', () => {
  it('has its fields as properties, in their declared dtypes, and its own methods', () => {
    const picked = makeBatch().withLabel(1);
    expect(picked.image.arraySync()).toEqual([
      [0, 1],
      [4, 5],
    ]);
    expect([picked.label.dtype, picked.source]).toEqual(['int32', ['a', 'c']]);
    expect(String(picked)).toMatch(/^Batch\(batchSize=\[2\]\)/);
  });

  it('keeps its class, and that of nested fields, through methods and functions', () => {
    const step = makeStep();
    const results = [
      step.at(0),
      step.reshape([2, 2]),
      step.clone(),
      step.add(1),
      step.sum(0),
      step.apply(tf.zerosLike),
      step.float(),
      step.detach(),
      step.newZeros([9]),
      step.pad([1, 1]),
      step.replace({ epoch: 2 }),
      step.unbind()[1],
      stack([step, step]),
      cat([step, step]),
      lazyStack([step, step]).at(1),
      lazyStack([step]).contiguous(),
      [...step.minibatches({ size: 2 })][0],
      tree.map(step, (x) => x),
      grad((s: Step) => tf.sum(s.weight))(step),
    ];
    expect(results.map((result) => [result.constructor, result.batch.constructor])).toEqual(
      results.map(() => [Step, Batch]),
    );
    expect(step.toTensorDict().get('batch').constructor).toBe(TensorDict);
  });

  it('fills in defaults and leaves optional fields absent', () => {
    const step = makeStep();
    expectClose(step.weight, tf.ones([4, 3]));
    expect([step.done, step.epoch, step.keys()]).toEqual([undefined, 0, ['batch', 'weight', 'epoch']]);
    step.set('done', [1, 0, 0, 1]);
    expect(step.done!.dtype).toBe('bool');
    step.done = undefined;
    expect(step.has('done')).toBe(false);
    const Defaults = TensorClass({
      row: tensor('int32', { default: [1, 2] }),
      id: tensor({ default: ([n]) => tf.range(0, n) }),
    });
    expect(new Defaults({}, { batchSize: [2] }).toRecords()).toEqual([
      { row: [1, 2], id: 0 },
      { row: [1, 2], id: 1 },
    ]);
  });

  it('converts values on every kind of write', () => {
    const step = makeStep();
    step.epoch = 7;
    step.update({ batch: { label: [16777217, 1, 1, 1] } });
    expect([step.epoch, step.batch.label.dtype, step.batch.label.arraySync()]).toEqual([
      7,
      'int32',
      [16777217, 1, 1, 1],
    ]);
    step.set(['batch', 'label'], [3, 3, 3, 3]).set('epoch', [1, 2, 3, 4]);
    expect([step.batch.label.dtype, step.at(2).epoch]).toEqual(['int32', 3]);
    const Shared = TensorClass({ sizes: nonTensor<number[]>() });
    expect(new Shared({ sizes: new NonTensorData([1, 2]) }, { batchSize: [2] }).at(0).sizes).toEqual([1, 2]);
  });

  it.each([
    [{ label: undefined }, /"label" of Batch is missing/],
    [{ lable: 1 }, /no field "lable". Did you mean "label"/],
    [{ label: [0.5, 1, 1, 1] }, /"label", int32 cannot hold 0.5/],
    [{ label: [1, null, 1, 1] }, /"label" has null/],
    [{ image: [[1], [2], [3], [4]] }, /"image" of Batch .* needs the shape \[4, 2\], but got \[4, 1\]/],
    [{ image: 'cat.png' }, /"image" of Batch holds a tensor/],
    [{ source: ['a'] }, /"source"/],
  ])('refuses %j without leaking', (change, message) => {
    expectNoLeak(() => expect(() => Batch.fromDict({ ...values, ...change }, { batchSize: [4] })).toThrow(message));
  });

  it('refuses a write that breaks the declaration, and changes nothing', () => {
    const batch = makeBatch();
    const before = batch.toRecords();
    expect(() => (batch.label = tf.ones([4]))).toThrow(/dtype int32, but got float32/);
    expect(() => batch.update({ label: [9, 9, 9, 9], extra: [1, 2, 3, 4] })).toThrow(/no field "extra"/);
    expect(() => batch.loose().delete('image')).toThrow(/not optional/);
    expect(() => batch.loose().set('source', tf.ones([4]))).toThrow(/holds non-tensor data/);
    expect(batch.toRecords()).toEqual(before);
  });

  it('refuses a field named like a method, with the way out', () => {
    for (const name of ['mean', 'size', 'constructor', '__proto__']) {
      expect(() => TensorClass({ [name]: tensor() })).toThrow(/Rename the field, or pass \{allowMethodNames/);
    }
    expect(() => Batch.extend({ withLabel: tensor() })).toThrow(/"withLabel" would hide/);
    const Normal = TensorClass({ mean: tensor() }, { allowMethodNames: true });
    expectClose(new Normal({ mean: [1, 3] }).mean().get('mean'), 2);
    expect(() => TensorClass({ a: tensor as never })).toThrow(/"a" is declared as a function/);
    expect(() => tensor({ shap: [1] } as never)).toThrow(/no option "shap"/);
    expect(() => new Normal({ mean: [1] }, { batchsze: [1] } as never)).toThrow(/"batchsze". Did you mean "batchSize"/);
  });

  it('inherits fields and methods', () => {
    class Scored extends Batch.extend({ score: tensor({ default: 0.5 }) }) {}
    const picked = new Scored(values, { batchSize: [4] }).withLabel(2);
    expect([picked instanceof Scored, picked instanceof Batch, picked.get('score' as never)]).toEqual([
      true,
      true,
      expect.any(tf.Tensor),
    ]);
    expect([Object.keys(Batch.fields).length, Object.keys(Scored.fields).length]).toEqual([3, 4]);
  });

  it('can be frozen', () => {
    class Point extends TensorClass({ x: tensor(), rest: nested({ default: {} }) }, { frozen: true }) {}
    const point = new Point({ x: [1, 2] }, { batchSize: [2] }).flip(0);
    expect(() => point.set('x', [0, 0])).toThrow(/frozen. Use replace/);
    expect(() => point.rest.set('y', [0, 0])).toThrow(/frozen/);
    expect(() => point.unlock_()).toThrow(/frozen/);
    const deep = point.replace({ rest: { y: [3, 4] } });
    const writes = [
      () => deep.add_(1),
      () => deep.zero_(),
      () => deep.set_('x', 0),
      () => deep.assignAt_({ x: 0 }, 0),
      () => deep.rest.mul_(2),
      () => lazyStack([deep.rest]).zero_(),
      () => deep.loadStateDict({ x: [0, 0], 'rest.y': [0, 0] }),
      () => deep.rename_(['row']),
    ];
    for (const write of writes) expect(write).toThrow(/frozen/);
    expect(deep.toJSON()).toEqual({ x: [2, 1], rest: { y: [3, 4] } });
    const log = new TensorDict({}, { batchSize: [2] });
    for (const row of [0, 1]) log.assignAt_({ point: deep.at(1 - row) }, row);
    expect(log.toJSON()).toEqual({ point: { x: [1, 2], rest: { y: [4, 3] } } });
    expect([point.replace({ x: [5, 6] }).x.arraySync(), point.x.arraySync()]).toEqual([
      [5, 6],
      [2, 1],
    ]);
  });

  it('takes from the declaration what records cannot tell', () => {
    class Place extends TensorClass({ xy: tensor({ shape: [2] }) }) {}
    class Row extends TensorClass({
      id: tensor('int32'),
      mass: tensor(),
      place: Place,
      tag: nonTensor<string>(),
      weight: tensor({ default: 1 }),
      note: tensor({ optional: true }),
    }) {}
    const none = Row.fromRecords([]);
    expect([none.batchSize, none.id.dtype, none.place.xy.shape, none.note]).toEqual([[0], 'int32', [0, 2], undefined]);
    const record = { id: 1, mass: null, place: { xy: null }, tag: 'a' };
    expect(cat([none, Row.fromRecords([record])]).toRecords()).toEqual([
      { id: 1, mass: NaN, place: { xy: [NaN, NaN] }, tag: 'a', weight: 1 },
    ]);
    expect(() => Row.fromRecords([{ ...record, id: null }])).toThrow(/"id"/);
    expect(() => Row.fromRecords(record as any)).toThrow(/array of records/);
  });

  it('comes from tensordicts, records and declared shapes without running the constructor', () => {
    class Row extends TensorClass({ id: tensor('int64', { shape: [] }), tag: nonTensor<number>() }) {
      constructor() {
        super({ id: 0, tag: 0 });
        throw new Error('not to be called');
      }
    }
    const rows = Row.fromRecords([
      { id: 2 ** 40 + 1, tag: 5 },
      { id: 3, tag: 6 },
    ]);
    const buffer = Row.zeros([3]).assignAt_(rows, [2, 0]);
    expect(buffer.toRecords()).toEqual([
      { id: 3, tag: 6 },
      { id: 0, tag: null },
      { id: 2 ** 40 + 1, tag: 5 },
    ]);
    expect(Step.fromTensorDict(makeStep().toTensorDict()).batch.withLabel(0).source).toEqual(['b']);
    expect(Batch.fromTensorDict(lazyStack(makeBatch().toTensorDict().unbind())).label.arraySync()).toEqual(
      values.label,
    );
    expect(new Batch(values, { autoBatchSize: true }).batchSize).toEqual([4]);
    expect(Batch.fromList([{ image: [0, 1], label: 2, source: 'a' }]).withLabel(2).source).toEqual(['a']);
    expect((Batch as any).fromAny(makeBatch().toTensorDict())).toBeInstanceOf(Batch);
    expect(() => Batch.zeros([2])).toThrow(/whole shape of "label"/);
  });

  it('survives tidy and leaks nothing', () => {
    const step = tidy(makeStep);
    expectClose(step.batch.image, values.image);
    const plain = step.toTensorDict();
    for (const work of [
      makeStep,
      () => Step.fromTensorDict(plain),
      () => TensorClass.fromTensorDict(plain),
      () => Batch.fromRecords(step.batch.toRecords()),
      () => void step.update({ batch: values }),
    ])
      expectNoLeak(work);
  });

  it('is made from a plain class or from an instance of one', () => {
    class Pair {
      constructor(
        readonly left: tf.Tensor,
        readonly note: string,
      ) {}
      total() {
        return tf.sum(this.left);
      }
    }
    const Wrapped = tensorclass(Pair, { left: tensor(), note: nonTensor<string>() });
    expectClose(new Wrapped({ left: [1, 2, 3], note: 'n' }, { batchSize: [3] }).at('1:').total(), 5);
    const pairs = stack([1, 2].map((x) => fromInstance(new Pair(tf.scalar(x), `n${x}`))));
    expect([pairs.total().arraySync(), pairs.note, pairs.constructor.name]).toEqual([3, ['n1', 'n2'], 'Pair']);
    expect([Wrapped, pairs, Pair, new TensorDict()].map(isTensorClass)).toEqual([true, true, false, false]);
  });

  it('takes undeclared keys as a TypedTensorDict', () => {
    class State extends TypedTensorDict({ obs: tensor('float32') }) {}
    const state = new State({ obs: [1, 2] }, { batchSize: [2] });
    expect(state.set('action', [0, 1]).at(1).toRecords()).toEqual([{ obs: 2, action: 1 }]);
    expect([state.at(0) instanceof State, state instanceof TypedTensorDict, isTensorClass(state)]).toEqual([
      true,
      true,
      false,
    ]);
    expect(() => state.loose().set('obs', ['a', 'b'])).toThrow(/"obs" of State holds a tensor/);
  });
});
