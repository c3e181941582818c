// Reshapes, slices and broadcasts move no data when a loop reads them: they only change where it looks.
import { tf } from '@tensorweave/backend';
import type { Shape } from '@tensorweave/backend';
import { broadcastStrides } from '@tensorweave/backend/internal';
import { padShape, sameShape } from '@tensorweave/host/internal';
import type { Node, Value } from '../trace/graph.js';

/** A value as a pattern over the data of `base`, with a step for each of its own axes. */
export interface View {
  base: Value;
  strides: number[];
  offset: number;
}

const whole = (value: Value): View => ({ base: value, strides: broadcastStrides(value.shape, value.shape), offset: 0 });

/** The steps of a view of `shape` when it is broadcast to `target`. */
export function stretch(strides: readonly number[], shape: Shape, target: Shape): number[] {
  const added = target.length - shape.length;
  return padShape(shape, target.length).map((length, axis) => (length === 1 ? 0 : strides[axis - added]));
}

export function isBroadcast({ operation, inputs, attrs }: Node): boolean {
  if (operation.name !== 'Tile') return operation.name === 'BroadcastTo';
  return (attrs as tf.TileAttrs).reps.every((count, axis) => count === 1 || inputs[0].shape[axis] === 1);
}

function reshaped(view: View, from: Shape, to: Shape): View | undefined {
  if (sameShape(view.strides, broadcastStrides(from, from))) return { ...view, strides: broadcastStrides(to, to) };
  const withoutOnes = (shape: Shape): number[] => shape.filter((length) => length !== 1);
  if (!sameShape(withoutOnes(from), withoutOnes(to))) return undefined;
  const steps = view.strides.filter((_, axis) => from[axis] !== 1);
  return { ...view, strides: to.map((length) => (length === 1 ? 0 : steps.shift()!)) };
}

function sliced(view: View, node: Node): View | undefined {
  const { begin, size } = node.attrs as tf.SliceAttrs;
  const input = node.inputs[0];
  const [starts] = tf.slice_util.parseSliceParams({ shape: input.shape } as tf.Tensor, begin, size);
  const { shape } = node.outputs[0];
  const strides = stretch(view.strides, shape, shape);
  // A vector needs neighbouring values.
  if (strides[shape.findLastIndex((length) => length > 1)] > 1) return undefined;
  return {
    ...view,
    strides,
    offset: starts.reduce((offset, start, axis) => offset + start * view.strides[axis], view.offset),
  };
}

/** Looks through the nodes that only rearrange, as far as one pattern can describe. */
export function viewOf(value: Value, producers: ReadonlyMap<Value, Node>): View {
  const node = producers.get(value);
  const name = node?.operation.name;
  if (!node || !(name === 'Reshape' || name === 'ExpandDims' || name === 'Slice' || isBroadcast(node)))
    return whole(value);
  const [input] = node.inputs;
  const view = viewOf(input, producers);
  if (isBroadcast(node)) return { ...view, strides: stretch(view.strides, input.shape, value.shape) };
  const through = (source: View): View | undefined =>
    name === 'Slice' ? sliced(source, node) : reshaped(source, input.shape, value.shape);
  return through(view) ?? through(whole(input)) ?? whole(value);
}
