import { tf } from '@tensorweave/backend';
import { nested, nonTensor, tensor, TensorClass, TypedTensorDict } from '@tensorweave/tensorclass';
import { type Batched, stack, TensorDict } from '@tensorweave/tensordict';
import { expectTypeOf } from 'expect-type';

declare const x: tf.Tensor;
/** Assignability, since comparing two classes of 350 methods member by member takes seconds. */
const is = <T>(value: T): T => value;

export class Batch extends TensorClass({ image: tensor(), label: tensor('int32'), source: nonTensor<string>() }) {
  withLabel(label: number) {
    return this.at(tf.equal(this.label, label));
  }
}
const batch = new Batch({ image: x, label: [1], source: 'train' }, { batchSize: [6] });

expectTypeOf(batch.reshape([2, 3]).image).toEqualTypeOf<tf.Tensor>();
expectTypeOf(batch.source).toEqualTypeOf<Batched<string>>();
is<Batch>(batch.withLabel(1).add(1).sum(0).max(0).values.set('label', x).replace({ image: x }).withLabel(2));
is<Batch>(stack([batch, batch]));
is<Batch>(Batch.fromTensorDict(new TensorDict()));
expectTypeOf(batch.toTensorDict().get('label')).toEqualTypeOf<tf.Tensor>();
// @ts-expect-error label is missing
new Batch({ image: x, source: 'train' });
// @ts-expect-error source holds strings
new Batch({ image: x, label: x, source: 3 });
// @ts-expect-error there is no such field
batch.set('weight', x);
// @ts-expect-error a required field stays
batch.delete('image');
// @ts-expect-error mean is a method
TensorClass({ mean: tensor() });
TensorClass({ mean: tensor() }, { allowMethodNames: true });

export class Step extends TensorClass({
  batch: Batch,
  previous: nested(Batch, { optional: true }),
  done: tensor('bool', { optional: true }),
  weight: tensor({ default: 1 }),
}) {}
const step = new Step({ batch: { image: x, label: x, source: 'a' } });
is<Batch>(step.at(0).batch);
is<Batch | undefined>(step.previous);
expectTypeOf(step.done).toEqualTypeOf<tf.Tensor | undefined>();
expectTypeOf(step.weight).toEqualTypeOf<tf.Tensor>();
expectTypeOf(step.get(['batch', 'image'])).toEqualTypeOf<tf.Tensor>();
step.delete('done');
// @ts-expect-error the nested class needs a label
new Step({ batch: { image: x, source: 'a' } });
// @ts-expect-error the nested class has no such field
step.get(['batch', 'imag']);

export class Scored extends Batch.extend({ score: tensor() }) {}
const scored = new Scored({ image: x, label: x, source: 'a', score: x });
expectTypeOf(scored.at(0).get('score')).toEqualTypeOf<tf.Tensor>();
is<Scored>(scored.withLabel(1).at(0).set('score', x));
is<Batch>(scored);
// @ts-expect-error inherited fields are needed too
new Scored({ score: x });

class Point extends TensorClass({ x: tensor() }, { frozen: true }) {}
// @ts-expect-error it is frozen
new Point({ x }).x = x;

class State extends TypedTensorDict({ obs: tensor() }) {}
expectTypeOf(new State({ obs: x }).set('action', x).get('action')).toEqualTypeOf<tf.Tensor>();
expectTypeOf(TensorClass.fromTensorDict(new TensorDict({ a: x })).a).toEqualTypeOf<tf.Tensor>();
