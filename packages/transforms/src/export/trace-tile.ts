// An exported function runs on tiles of rows, so it is traced for each size of tile.
import { ops, random, tf, type RandomKey } from '@tensorweave/backend';
import { type LinkedPlan, tracedKey, wordsOf } from '@tensorweave/backend/internal';
import { InputTypeError, isPlainObject, showShape, TraceError } from '@tensorweave/host/internal';
import { withEpilogues } from '../jit/epilogues.js';
import { lower } from '../jit/lower.js';
import { schedule } from '../jit/schedule.js';
import { simplify } from '../jit/simplify.js';
import { dependents, type Node } from '../trace/graph.js';
import { replay, runNode } from '../trace/replay.js';
import { trace, type Trace } from '../trace/trace.js';
import type { Element, Port } from './runtime.js';

export type Tensors = Record<string, tf.Tensor>;
export type Exportable = (inputs: Tensors, key: RandomKey) => tf.Tensor | Tensors;

const OPTIONS = { transform: 'exportFunction', reused: true };

/** Its graph takes the key's two words, the inputs, and what was captured. */
export interface TileTrace extends Trace {
  rows: number;
  inputs: Tensors;
  outputs: Port[];
  isBare: boolean;
}

export const portOf = ([name, { dtype, shape }]: [string, tf.Tensor]): Port => ({
  name,
  dtype: dtype as Element,
  shape: shape.slice(1),
});

export function resultsOf(result: unknown): [string, tf.Tensor][] {
  if (result instanceof tf.Tensor) return [['result', result]];
  const entries = isPlainObject(result) ? Object.entries(result) : [];
  if (entries.length > 0 && entries.every(([, value]) => value instanceof tf.Tensor)) return entries as never;
  throw new InputTypeError('exportFunction: the function must return a tensor, or a plain object of tensors.');
}

function checkPure({ assigned, madeVariables, usedMathRandom }: Trace): void {
  if (usedMathRandom)
    throw new TraceError('exportFunction: the function draws without a seed. Draw from its second argument.');
  if (assigned.length > 0 || madeVariables)
    throw new TraceError('exportFunction: the function makes or assigns variables. Do that before, or outside it.');
}

/** Call it inside a tidy. */
export function traceTile(fn: Exportable, inputs: Tensors, rows: number): TileTrace {
  const names = Object.keys(inputs);
  let [outputs, isBare] = [[] as Port[], false];
  const flat = ([high, low, ...tensors]: tf.Tensor[]): tf.Tensor[] => {
    const result = fn(Object.fromEntries(names.map((name, i) => [name, tensors[i]])), tracedKey([high, low]));
    const results = resultsOf(result);
    for (const [name, { shape }] of results) {
      if (shape[0] === rows) continue;
      throw new TraceError(
        `exportFunction: for ${rows} rows "${name}" is ${showShape(shape)}. Keep the batch as its first axis.`,
      );
    }
    [outputs, isBare] = [results.map(portOf), result instanceof tf.Tensor];
    return results.map(([, tensor]) => tensor);
  };
  const traced = trace(flat, [...wordsOf(random.key(0)), ...Object.values(inputs)], OPTIONS);
  checkPure(traced);
  return { ...traced, rows, inputs, outputs, isBare };
}

export function draws({ graph }: TileTrace): boolean {
  const drawn = dependents(graph, graph.inputs.slice(0, 2));
  return graph.outputs.some((output) => drawn.has(output));
}

/** Stock kernels that a plan leaves to tfjs, in operations that it fuses. */
function runExportably(node: Node, operands: tf.Tensor[]): tf.Tensor[] {
  const [{ name }, { dim, axis }] = [node.operation, (node.attrs ?? {}) as { dim?: number; axis?: number }];
  if (name !== 'Softmax' && name !== 'LogSoftmax') return runNode(node, operands);
  const logs = ops.sub(operands[0], ops.logSumExp(operands[0], dim ?? axis, true));
  return [name === 'Softmax' ? ops.exp(logs) : logs];
}

const countersOf = ({ graph }: TileTrace): Node[] =>
  graph.nodes.filter(({ operation }) => operation.name === 'Positions');

/**
 * The plan of a tile, whose inputs are the key's words, the number of its first row in the batch, the function's inputs
 * and the captured tensors. A draw depends on its position in the batch, so each tile counts on from the rows before.
 * `pair` has two sizes of tile, which show what a row adds to each count. Call it inside a tidy.
 */
export function planTile(tile: TileTrace, pair: readonly TileTrace[]): LinkedPlan {
  const [few, many] = pair.map((each) =>
    countersOf(each).map(({ outputs }) => tf.util.sizeFromShape([...outputs[0].shape])),
  );
  const perRow = new Map(countersOf(tile).map((node, i) => [node, (many[i] - few[i]) / (pair[1].rows - pair[0].rows)]));
  const shifted = ([high, low, first, ...others]: tf.Tensor[]): tf.Tensor[] =>
    replay(tile.graph, [high, low, ...others], (node, operands) => {
      const [results, step] = [runExportably(node, operands), perRow.get(node)];
      return step ? [ops.add(results[0], ops.mul(first, tf.scalar(step, 'int32')))] : results;
    });
  const examples = [...wordsOf(random.key(0)), tf.scalar(0, 'int32'), ...Object.values(tile.inputs), ...tile.captured];
  const graph = withEpilogues(simplify(trace(shifted, examples, OPTIONS).graph));
  return lower(graph, schedule(graph));
}
