import { engine, tf } from '../tf.js';
import { snapshot } from './handles.js';
import { isTracing } from './tracer.js';

/** Whether operations are being recorded for `tf.grad`, `optimizer.minimize` or the like. */
export function isRecordingGradients(): boolean {
  const { gradientDepth, kernelDepth } = engine.state;
  return gradientDepth > 0 && kernelDepth === 0;
}

/** Whether operations must go through tfjs, so that a gradient tape or a tracer sees them. */
export function isRecording(): boolean {
  return isRecordingGradients() || isTracing();
}

/** Whether a gradient is being taken of a gradient. */
export const isRecordingSecondOrder = (): boolean => engine.state.gradientDepth > 1;

/** Runs `work` as a kernel runs: the tape sees none of its operations. */
export function offTape<T>(work: () => T): T {
  const { state } = engine;
  state.kernelDepth++;
  try {
    return work();
  } finally {
    state.kernelDepth--;
  }
}

/** Runs `work` as if no gradient were being taken around it, so that it may take its own. */
export function withOwnTape<T>(work: () => T): T {
  const { state } = engine;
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

/** Inside `withOwnTape`: records from here on, with no backward pass to follow. */
export function startTape(): void {
  Object.assign(engine.state, { activeTape: [], gradientDepth: 1 });
}

/** The gradient function of the last step on the tape, which has one output. */
export function lastStepGradient(): (dy: tf.Tensor) => tf.Tensor[] {
  const step = engine.state.activeTape.at(-1)!;
  return (dy) => Object.values(step.gradient!([dy])).map((get) => get());
}

/** The trainable variables from which the running tape leads to `loss`. */
export function variablesBehind(loss: tf.Tensor): tf.Variable[] {
  const [reached, found] = [new Set([loss.id]), new Set<tf.Variable>()];
  for (const { inputs, outputs } of engine.state.activeTape.toReversed()) {
    if (!outputs.some(({ id }) => reached.has(id))) continue;
    for (const input of Object.values(inputs) as tf.Variable[]) {
      reached.add(input.id);
      if (input.trainable) found.add(input);
    }
  }
  return [...found];
}

/** After a throw tfjs leaves the tensors that it saved for the backward pass. */
export function freeAbandonedTape(): void {
  const { state } = engine;
  if (state.gradientDepth > 0) return;
  for (const step of state.activeTape ?? []) tf.dispose(step.saved);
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
  const { state } = engine;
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

/** `tf.valueAndGrads` for any number of sources. One that `f` does not use has no gradient. */
export function gradientsOf(
  f: () => tf.Tensor,
  sources: tf.Tensor[],
  dy?: tf.Tensor,
): { value: tf.Tensor; grads: (tf.Tensor | undefined)[] } {
  return engine.gradients(f, sources, dy, true);
}

/**
 * The gradients of `sum(f(inputs) · dy)`, with zeros for an input that `f` does not use.
 * Unlike `tf.grads`, it can be called from inside a gradient function.
 */
export function pullback(f: () => tf.Tensor, inputs: tf.Tensor[], dy?: tf.Tensor): tf.Tensor[] {
  const run = (): tf.Tensor[] =>
    tf.tidy(() => {
      const { grads } = gradientsOf(f, inputs, dy);
      return inputs.map((input, i) => grads[i] ?? tf.zeros(input.shape));
    });
  return isRecordingGradients() ? run() : withOwnTape(run);
}
