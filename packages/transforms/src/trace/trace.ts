import { ops, tf } from '@tensorweave/backend';
import { lastStepGradient, share, startTape, withOwnTape, withTracer } from '@tensorweave/backend/internal';
import { customGradient } from './custom-gradient.js';
import type { CustomGradientAttrs } from './custom-gradient.js';
import { prune } from './graph.js';
import type { Graph } from './graph.js';
import { activeRecorder, withHooks } from './hooks.js';
import { Recorder } from './recorder.js';
import { replay } from './replay.js';

export interface Trace {
  /** Its inputs are the arguments and then `captured`; its outputs are the results and then a value for each of `assigned`. */
  graph: Graph;
  /** The tensors and variables that the function read from outside. They are only borrowed. */
  captured: tf.Tensor[];
  assigned: tf.Variable[];
  usedMathRandom: boolean;
  madeVariables: boolean;
  keptResults: boolean;
  shapedByValues?: string;
}

export interface TraceOptions {
  /** The name to use in errors. */
  transform: string;
  /** Whether the graph will be kept, so that reading a variable's value must be refused. */
  reused?: boolean;
  /** The words of a key, from which unseeded tfjs operations then draw. They count as captured if any does. */
  drawWords?: readonly tf.Tensor[];
}

/** Traces the gradient function of a `tf.customGrad` now, while the tensors that it closes over are alive. */
function recordCustomGradient(inputs: tf.Tensor[], output: tf.Tensor): void {
  const recorder = activeRecorder()!;
  const gradientOfStep = lastStepGradient();
  let residuals: tf.Tensor[] = [];
  let backward: CustomGradientAttrs['backward'];
  try {
    const gradients = ([dy]: tf.Tensor[]): tf.Tensor[] => gradientOfStep(dy);
    const { graph, captured } = trace(gradients, [output], { transform: recorder.transform });
    residuals = captured;
    backward = (dy, saved, index) => replay(prune(graph, [graph.outputs[index]]), [dy, ...saved])[0];
  } catch (error) {
    // The gradient may never be asked for.
    backward = () => {
      throw error;
    };
  }
  // The tape has this step already, so only the recorder is told.
  const handedOn = withOwnTape(() =>
    customGradient([...inputs, ...residuals, output], { arity: inputs.length, backward }),
  );
  recorder.copiedHandle(handedOn, output);
  handedOn.dispose();
}

function record(recorder: Recorder, fn: (inputs: tf.Tensor[]) => tf.Tensor[], examples: readonly tf.Tensor[]): Graph {
  const handles = examples.map((example) => share(example));
  const args = handles.map((handle) => recorder.input(handle));
  // With a tape running, code takes the paths that have gradients, which the graph may need later.
  startTape();
  const results = withTracer(recorder, () => fn(handles));
  const outputs = [...results, ...recorder.assigned.keys()].map((tensor) => recorder.valueOf(tensor));
  return prune({ inputs: [...args, ...recorder.captures.values()], nodes: recorder.nodes, outputs });
}

/**
 * Runs `fn` once on `examples`, and gives the graph of what it did. The run leaves no tensor behind, variables get
 * their values back, and neither the tape nor an enclosing trace sees it.
 */
export function trace(
  fn: (inputs: tf.Tensor[]) => tf.Tensor[],
  examples: readonly tf.Tensor[],
  { transform, reused = false, drawWords }: TraceOptions,
): Trace {
  const recorder = new Recorder(transform, reused, activeRecorder(), drawWords);
  let graph!: Graph;
  try {
    withHooks(recordCustomGradient, () =>
      withOwnTape(() => tf.tidy(() => void (graph = record(recorder, fn, examples)))),
    );
  } finally {
    for (const [variable, before] of recorder.assigned) {
      if (!variable.isDisposed) withTracer(undefined, () => variable.assign(before));
      before.dispose();
    }
  }
  recorder.retireHandles();
  const captured = [...recorder.captures.keys()];
  return {
    graph,
    captured,
    assigned: [...recorder.assigned.keys()],
    usedMathRandom: recorder.usedMathRandom,
    keptResults: recorder.keptResults,
    shapedByValues: recorder.shapedByValues,
    madeVariables: captured.some((tensor) => recorder.isNew(tensor)),
  };
}

/** Inside a trace: the assignments so far take effect only on the calls in which the bool scalar `condition` holds. */
export function assignOnlyIf(condition: tf.Tensor): void {
  activeRecorder()!.reassign((present, first) => ops.where(condition, present, first));
}

/** Makes the assignments of a trace, whose values are the last of `outputs`, and gives the results before them. */
export function finish({ assigned }: Trace, outputs: tf.Tensor[]): tf.Tensor[] {
  const count = outputs.length - assigned.length;
  assigned.forEach((variable, i) => variable.assign(outputs[count + i]));
  return outputs.slice(0, count);
}
