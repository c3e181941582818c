import { isShape } from '@tensorweave/host';
import { broadcastShapes as commonShape, InputError, range, showShape } from '@tensorweave/host/internal';

export { aroundAxis, padShape, range, sameShape, showShape, sizeOf } from '@tensorweave/host/internal';

export type Shape = readonly number[];

/** One axis, several, or all of them when absent. Negative axes count from the end. */
export type Axes = number | readonly number[] | null | undefined;

export function checkShape(caller: string, shape: Shape): void {
  if (!isShape(shape)) {
    throw new InputError(
      `${caller}: a shape is an array of whole numbers, such as [2, 3], but got ${JSON.stringify(shape)}.`,
    );
  }
}

/** The shape to which all of `shapes` broadcast, by NumPy's rules. */
export function broadcastShapes(caller: string, shapes: readonly Shape[]): number[] {
  const result = commonShape(...shapes);
  if (result) return result;
  const shown = shapes.map(showShape).join(' and ');
  throw new InputError(`${caller}: the shapes ${shown} do not broadcast. Trailing axes must be equal or 1.`);
}

/** The row-major steps with which data of `shape` is read as if it had the shape `target`: 0 where it repeats. */
export function broadcastStrides(shape: Shape, target: Shape): number[] {
  const strides = Array<number>(target.length).fill(0);
  for (let back = 1, stride = 1; back <= shape.length; stride *= shape[shape.length - back], back++) {
    if (shape[shape.length - back] !== 1) strides[target.length - back] = stride;
  }
  return strides;
}

export function normalizeAxis(caller: string, axis: number, rank: number): number {
  if (!Number.isInteger(axis) || axis < -rank || axis >= rank) {
    throw new InputError(`${caller}: a tensor of rank ${rank} has no axis ${axis}.`);
  }
  return axis < 0 ? axis + rank : axis;
}

/** The axes as a rising list of non-negative numbers. */
export function normalizeAxes(caller: string, axes: Axes, rank: number): number[] {
  if (axes == null) return range(rank);
  const list = (typeof axes === 'number' ? [axes] : axes).map((axis) => normalizeAxis(caller, axis, rank));
  if (new Set(list).size < list.length) throw new InputError(`${caller}: the axes ${showShape(list)} repeat.`);
  return list.sort((a, b) => a - b);
}
