import type { tf } from '@tensorweave/backend';
import { Categorical, Independent, Joint, Normal, ScalarAffine } from '@tensorweave/distributions';
import { expectTypeOf } from 'expect-type';

const normal = new Normal({ loc: [0, 1], scale: 1 });
expectTypeOf(normal.at(0)).toEqualTypeOf<Normal>();
expectTypeOf(new Independent(normal, 1).sample({ seed: 0 })).toEqualTypeOf<tf.Tensor>();

const joint = new Joint({ gear: new Categorical({ logits: [0, 0] }), arm: [normal, normal] });
expectTypeOf(joint.sample({ seed: 0 })).toEqualTypeOf<{ gear: tf.Tensor; arm: [tf.Tensor, tf.Tensor] }>();
joint.logProb({ gear: 1, arm: [0, [1, 2]] });
// @ts-expect-error a value needs every part
joint.logProb({ gear: 1 });

// @ts-expect-error exactly one of logits and probs
new Categorical({ logits: [0], probs: [1] });
// @ts-expect-error not both scale and logScale
new ScalarAffine({ shift: 0, scale: 1, logScale: 0 });
// @ts-expect-error randomness is explicit
normal.sample({ sampleShape: 3 });
