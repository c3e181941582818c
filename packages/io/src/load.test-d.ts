import type { tf } from '@tensorweave/backend';
import { load, loadMemmap, readCsv } from '@tensorweave/io';
import { tensor, TensorClass } from '@tensorweave/tensorclass';
import type { TensorDict } from '@tensorweave/tensordict';

class Step extends TensorClass({ reward: tensor('float32') }) {}

export const plain: TensorDict = await load('steps');
export const reward: tf.Tensor = (await load('steps', { as: Step })).reward;
export const mapped: Step = await loadMemmap('steps', { as: Step });
// @ts-expect-error Step has no such field
export const missing = (await readCsv('steps.csv', { as: Step })).done;
