import * as tf from '@tensorflow/tfjs';
import { type Choice, Normal } from '@tensorweave/distributions';
import {
  EnsembleModule,
  heads,
  ProbabilisticTensorDictModule,
  ProbabilisticTensorDictSequential,
  TensorDictModule,
  TensorDictParams,
  TensorDictSequential,
  toDataset,
  trainStep,
} from '@tensorweave/nn';
import { TensorDict } from '@tensorweave/tensordict';
import { expectTypeOf } from 'expect-type';

const td = new TensorDict({ x: tf.zeros([3, 2]), in: { a: tf.zeros([3]) } }, { batchSize: [3] });

const layer = new TensorDictModule(tf.layers.dense({ units: 2 }), { inKeys: ['x'], outKeys: ['h'] });
expectTypeOf(layer.forward(td).get('h')).toEqualTypeOf<tf.Tensor>();
expectTypeOf(layer.forward(td).get(['in', 'a'])).toEqualTypeOf<tf.Tensor>();
// @ts-expect-error nothing writes this key
layer.forward(td).get('y');

const split = new TensorDictModule((h) => [h.neg(), h, new TensorDict({ deep: h })], {
  inKeys: ['h'],
  outKeys: [['in', 'b'], '_', 'level'],
});
expectTypeOf(split.forward(td).get(['in', 'b'])).toEqualTypeOf<tf.Tensor>();
expectTypeOf(split.forward(td).get('level').get('deep')).toEqualTypeOf<tf.Tensor>();
// @ts-expect-error "_" drops its value
split.forward(td).get('_');

const named = new TensorDictModule(({ a, b }) => a.add(b), { inKeys: { a: 'x', b: 'h' }, outKeys: ['sum'] });
const sequence = new TensorDictSequential([layer, split, named]);
expectTypeOf(sequence.forward(td).get('sum')).toEqualTypeOf<tf.Tensor>();
expectTypeOf(new TensorDictSequential({ layer, named }).forward(td).get('sum')).toEqualTypeOf<tf.Tensor>();
expectTypeOf(new EnsembleModule(sequence, { numCopies: 2 }).forward(td).get('h')).toEqualTypeOf<tf.Tensor>();
// @ts-expect-error nothing writes this key
sequence.forward(td).get('y');
// @ts-expect-error nothing writes this key
new EnsembleModule(sequence, { numCopies: 2 }).forward(td).get('y');
// @ts-expect-error it is no longer written
sequence.selectOutKeys('sum').forward(td).get('h');

const choose = new ProbabilisticTensorDictModule({
  head: heads.categorical(2),
  inKeys: ['h'],
  outKeys: ['action'],
  returnLogProb: true,
});
const policy = new ProbabilisticTensorDictSequential([layer, choose]);
expectTypeOf(policy.getDist(td)).toEqualTypeOf<Choice>();
expectTypeOf(policy.logProb(td)).toEqualTypeOf<tf.Tensor>();
expectTypeOf(policy.forward(td).get('actionLogProb')).toEqualTypeOf<tf.Tensor>();
const draw = new ProbabilisticTensorDictModule({ distributionClass: Normal, inKeys: ['loc', 'scale'], outKeys: ['z'] });
expectTypeOf(draw.getDist(td)).toEqualTypeOf<Normal>();
// @ts-expect-error returnLogProb is off
draw.forward(td).get('zLogProb');
const head = heads.composite({ move: heads.normal(2) });
const both = new ProbabilisticTensorDictModule({ head, inKeys: ['h'], outKeys: ['action'] });
expectTypeOf(both.forward(td).get(['action', 'move'])).toEqualTypeOf<tf.Tensor>();

const params = new TensorDictParams({ w: [1, 2] });
const step = trainStep((x: tf.Tensor) => ({ loss: x.mul(params.get('w')), size: x }), { optimizer: tf.train.sgd(1) });
expectTypeOf(step(td.get('x')).size).toEqualTypeOf<number>();
// @ts-expect-error no such parameter
params.get('b');

toDataset(tf.data, td).map((row) => row.in.a.add(1));
