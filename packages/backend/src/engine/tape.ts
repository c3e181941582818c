import { tf } from '../tf.js';
import { snapshot } from './handles.js';

/** Whether operations are being recorded for `tf.grad`, `optimizer.minimize` or the like. */
export function isRecordingGradients(): boolean {
  const { gradientDepth, kernelDepth } = tf.engine().state;
  return gradientDepth > 0 && kernelDepth === 0;
}

/** Runs `work` as a kernel runs: the tape sees none of its operations. */
export function offTape<T>(work: () => T): T {
  const { state } = tf.engine();
  state.kernelDepth++;
  try {
    return work();
  } finally {
    state.kernelDepth--;
  }
}

/** Runs `work` as if no gradient were being taken around it, so that it may take its own. */
export function withOwnTape<T>(work: () => T): T {
  const { state } = tf.engine();
  const { activeTape, gradientDepth, kernelDepth } = state;
  Object.assign(state, { activeTape: null, gradientDepth: 0, kernelDepth: 0 });
  try {
    return work();
  } finally {
    // tfjs frees what a tape saved only when the backward pass ends well.
    state.activeTape?.forEach((node) => tf.dispose(node.saved));
    Object.assign(state, { activeTape, gradientDepth, kernelDepth });
  }
}

/** Gives a new gradient tensor for each input in `wanted`. An output that nothing used has no entry in `dys`. */
export type Backward = (dys: (tf.Tensor | undefined)[], saved: tf.Tensor[], wanted: number[]) => tf.Tensor[];

/** Puts one step on the tape. `backward` receives `save` as it is now, even if those tensors get disposed. */
export function recordOnTape(
  name: string,
  inputs: readonly tf.Tensor[],
  outputs: readonly tf.Tensor[],
  save: readonly tf.Tensor[],
  backward: Backward,
): void {
  const { state } = tf.engine();
  const saved = save.map(snapshot);
  const differentiable = [...inputs.entries()].filter(([, input]) => input.dtype === 'float32');
  state.activeTape.push({
    id: state.nextTapeNodeId++,
    kernelName: name,
    inputs: Object.fromEntries(differentiable),
    outputs: [...outputs],
    saved,
    // tfjs calls this on a copy of the step, from which it has pruned the inputs that need no gradient.
    gradient(dys: tf.Tensor[]) {
      const wanted = Object.keys(this.inputs).map(Number);
      const given = dys.map((dy) => dy ?? undefined);
      const gradients = tf.tidy(() => backward(given, saved, wanted));
      return Object.fromEntries(wanted.map((index, i) => [index, () => gradients[i]]));
    },
  });
}

/**
 * The gradients of `sum(f(inputs) · dy)`, with zeros for an input that `f` does not use.
 * Unlike `tf.grads`, it can be called from inside a gradient function.
 */
export function pullback(f: () => tf.Tensor, inputs: tf.Tensor[], dy?: tf.Tensor): tf.Tensor[] {
  const run = (): tf.Tensor[] =>
    tf.tidy(() => {
      const { grads } = tf.engine().gradients(f, inputs, dy, true);
      return inputs.map((input, i) => grads[i] ?? tf.zeros(input.shape));
    });
  return isRecordingGradients() ? run() : withOwnTape(run);
}
