// A recurrence as one node of a graph, whose gradient is a recurrence in the other direction.
import { isRecordingGradients, ops, tf } from '@tensorweave/backend';
import { activeTracer, foldInEach, offTape, recordOnTape, sliceAxis, withTracer } from '@tensorweave/backend/internal';
import type { Operation } from '@tensorweave/backend/internal';
import { TraceError } from '@tensorweave/host/internal';
import { availableThreads } from '@tensorweave/kernels';
import { Executable } from '../jit/executable.js';
import type { Graph } from '../trace/graph.js';
import { activeRecorder } from '../trace/hooks.js';
import { replay, vectorJacobianProduct } from '../trace/replay.js';
import { trace } from '../trace/trace.js';

export interface Iterations {
  length: number;
  reverse: boolean;
}

/** Its inputs are the carry, the rows and the shared tensors. Its outputs are the carry and what is stacked. */
export interface Recurrence extends Operation<unknown>, Iterations {
  body: Graph;
  /** How many inputs are carried, and how many after those have a row for each step. */
  carried: number;
  sliced: number;
}

export const rowAt = (x: tf.Tensor, t: number): tf.Tensor =>
  tf.tidy(() => tf.reshape(sliceAxis(x, 0, t, 1), x.shape.slice(1)));

/** The last carry and the stacked rest of what `advance` gives. It takes over `first`. Call it inside a tidy. */
export function recur(
  { length, reverse }: Iterations,
  first: tf.Tensor[],
  advance: (carry: tf.Tensor[], t: number) => tf.Tensor[],
): tf.Tensor[] {
  let carry = first;
  const emitted: tf.Tensor[][] = [];
  for (let i = 0; i < length; i++) {
    const t = reverse ? length - 1 - i : i;
    const outputs = tf.tidy(() => advance(carry, t).map(ops.alias));
    tf.dispose(carry);
    carry = outputs.splice(0, first.length);
    emitted[t] = outputs;
  }
  return [...carry, ...emitted[0].map((_, i) => ops.stack(emitted.map((outputs) => outputs[i])))];
}

const divide = <T>({ carried, sliced }: Recurrence, inputs: readonly T[]): T[][] => [
  inputs.slice(0, carried),
  inputs.slice(carried, carried + sliced),
  inputs.slice(carried + sliced),
];

/** The gradients for the inputs `wanted`. Each step is computed again from the carry that it got. */
function gradientsOf(loop: Recurrence, inputs: tf.Tensor[], dys: (tf.Tensor | undefined)[], wanted: number[]) {
  const { body, carried, sliced, length, reverse } = loop;
  const [first, rows, shared] = divide(loop, inputs);
  const remembering = { ...body, outputs: [...body.outputs.slice(0, carried), ...body.inputs.slice(0, carried)] };
  const history = recurrence({ ...loop, body: remembering })
    .apply(inputs, undefined)
    .slice(carried);

  const floats = [...first.keys()].filter((i) => first[i].dtype === 'float32');
  const emitted = [...dys.keys()].filter((i) => i >= carried && dys[i]);
  const ofRows = wanted.filter((i) => i >= carried && i < carried + sliced);
  const ofShared = wanted.filter((i) => i >= carried + sliced);
  const sources = [...floats, ...ofShared, ...ofRows];

  const stepBack = (carry: tf.Tensor[], row: tf.Tensor[]): tf.Tensor[] => {
    const operands = [...row.slice(0, carried + sliced), ...shared.map(ops.alias)];
    const gradients = vectorJacobianProduct(
      () => {
        const outputs = replay(body, operands);
        return [...floats, ...emitted].map((i) => outputs[i]);
      },
      sources.map((i) => operands[i]),
      [...carry.slice(0, floats.length), ...row.slice(carried + sliced)],
    );
    return gradients.map((gradient, i) => (i >= floats.length && carry[i] ? ops.add(carry[i], gradient) : gradient));
  };
  const gradients = scanOnce(
    stepBack,
    [...floats.map((i) => dys[i] ?? tf.zerosLike(first[i])), ...ofShared.map((i) => tf.zerosLike(inputs[i]))],
    [...history, ...rows, ...emitted.map((i) => dys[i]!)],
    { length, reverse: !reverse },
  );
  return wanted.map((i) => gradients[sources.indexOf(i)]);
}

function recurrence({ body, carried, sliced, length, reverse }: Omit<Recurrence, 'name' | 'apply'>): Recurrence {
  let executable: Executable | undefined;
  const forward = (inputs: readonly tf.Tensor[]): tf.Tensor[] => {
    const [first, rows, shared] = divide(loop, inputs);
    const step = (executable ??= new Executable(body, availableThreads()));
    return recur(loop, first.map(ops.alias), (carry, t) =>
      step.call([...carry, ...rows.map((x) => rowAt(x, t)), ...shared]),
    );
  };
  const apply = (inputs: readonly tf.Tensor[]): tf.Tensor[] => {
    const outputs = withTracer(undefined, () => offTape(() => tf.tidy(() => forward(inputs))));
    activeTracer()?.ran(loop, inputs, undefined, outputs);
    if (isRecordingGradients()) {
      recordOnTape('Scan', inputs, outputs, inputs, (dys, saved, wanted) => gradientsOf(loop, saved, dys, wanted));
    }
    return outputs;
  };
  const loop: Recurrence = { name: 'Scan', apply, body, carried, sliced, length, reverse };
  return loop;
}

/** Traces `step` once, and runs it as a single operation. Call it inside a tidy. */
export function scanOnce(
  step: (carry: tf.Tensor[], row: tf.Tensor[]) => tf.Tensor[],
  carry: readonly tf.Tensor[],
  rows: readonly tf.Tensor[],
  iterations: Iterations,
): tf.Tensor[] {
  // Dropout needs another key at each step.
  const key = activeRecorder()?.nextKey?.();
  const words = key ? foldInEach(key, tf.range(0, iterations.length, 1, 'int32')) : [];
  const firstRow = (x: tf.Tensor): tf.Tensor => withTracer(undefined, () => offTape(() => rowAt(x, 0)));
  const drawWords = words.map(firstRow);
  const { graph, captured, assigned, usedMathRandom, shapedByValues } = trace(
    (inputs) => step(inputs.slice(0, carry.length), inputs.slice(carry.length)),
    [...carry, ...rows.map(firstRow)],
    { transform: 'scan', drawWords: key && drawWords },
  );
  if (assigned.length > 0) throw new TraceError('scan: the step cannot assign a variable. Put the value in the carry.');
  if (usedMathRandom)
    throw new TraceError('scan: the step is traced once, so Math.random would repeat. Carry a random.key.');
  if (shapedByValues)
    throw new TraceError(`scan: the shape that ${shapedByValues} gives may differ by step. Call it outside.`);

  const given = graph.inputs.slice(0, carry.length + rows.length);
  const valueOf = (tensor: tf.Tensor) => graph.inputs[given.length + captured.indexOf(tensor)];
  const drawn = drawWords.filter((word) => captured.includes(word));
  const shared = captured.filter((tensor) => !drawn.includes(tensor));
  const body = { ...graph, inputs: [...given, ...[...drawn, ...shared].map(valueOf)] };
  const loop = recurrence({ body, carried: carry.length, sliced: rows.length + drawn.length, ...iterations });
  return loop.apply([...carry, ...rows, ...words.slice(0, drawn.length), ...shared], undefined);
}
