// The loss of a training step, its other figures, and its gradients.
import { ops, tf, tree } from '@tensorweave/backend';
import { gradientsOf, variablesBehind, variablesByName } from '@tensorweave/backend/internal';
import { InputError, InputTypeError } from '@tensorweave/host/internal';
import { describe } from '../core/describe.js';
import { withTraining } from '../core/modes.js';
import { notingRuns, type Regularized } from '../core/regularizers.js';
import { survey, type WeightOwner } from '../params/weights.js';

export interface Gradients {
  figures: Record<string, tf.Tensor>;
  /** By variable name. */
  gradients: tf.NamedTensorMap;
}

function meanOf(value: tf.Tensor): tf.Tensor {
  const floats = value.dtype === 'float32' ? value : ops.cast(value, 'float32');
  return floats.rank === 0 ? floats : ops.mean(floats);
}

function meansOf(figures: unknown): Gradients['figures'] {
  if (figures instanceof tf.Tensor) return { loss: meanOf(figures) };
  if (!tree.isPlainObject(figures) || !('loss' in figures)) {
    throw new InputTypeError(`trainStep: the loss must give a tensor or { loss, ... }, but gave ${describe(figures)}.`);
  }
  const means = Object.entries(figures).map(([name, value]) => {
    if (!(value instanceof tf.Tensor))
      throw new InputTypeError(`trainStep: "${name}" is ${describe(value)}, not a tensor.`);
    return [name, meanOf(value)];
  });
  return Object.fromEntries(means);
}

const everyVariable = (): tf.Variable[] => Object.values(variablesByName());

/** The variables of `params`, or else all that there are. */
export const variablesOf = (params: WeightOwner | undefined): tf.Variable[] =>
  params ? survey(params).variables : everyVariable();

/** The gradients of the loss plus the layers' penalties. Call it inside a tidy. */
export function differentiate(
  loss: () => unknown,
  params: WeightOwner | undefined,
  onOmitted: (variables: tf.Variable[]) => void,
): Gradients {
  const others: tf.Tensor[] = [];
  let names: string[] = [];
  // Layers make their weights on their first call, so the list is filled once the loss has run. tfjs refuses an empty one.
  const sources = new Array<tf.Variable>(1);
  const forward = (): tf.Tensor => {
    const ran = new Set<Regularized>();
    const { loss: mean, ...rest } = meansOf(notingRuns(ran, () => withTraining(true, loss)));
    const { variables, regularized } = survey(params ?? [...ran]);
    sources.splice(0, 1, ...(params ? variables : everyVariable()).filter(({ trainable }) => trainable));
    if (params) onOmitted(variablesBehind(mean).filter((variable) => !sources.includes(variable)));
    names = Object.keys(rest);
    for (const name of names) others.push(tf.keep(ops.stopGradient(rest[name])));
    return regularized.flatMap((part) => part.calculateLosses()).reduce((total, term) => ops.add(total, term), mean);
  };
  try {
    const { value, grads } = gradientsOf(forward, sources);
    if (!grads.some(Boolean)) {
      throw new InputError(
        'trainStep: the loss depends on no trainable variable of params. Compute it inside the function.',
      );
    }
    const result: Gradients = { figures: { loss: value }, gradients: {} };
    names.forEach((name, i) => (result.figures[name] = ops.stopGradient(others[i])));
    sources.forEach(({ name }, i) => grads[i] && (result.gradients[name] = grads[i]));
    return result;
  } finally {
    for (const other of others) other.dispose();
  }
}
