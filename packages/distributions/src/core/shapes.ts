export { isShape } from '@tensorweave/host';
export { broadcastShapes, padShape, sameShape, sizeOf } from '@tensorweave/host/internal';

export type Shape = readonly number[];

export const show = (shape: unknown): string => JSON.stringify(shape).replaceAll(',', ', ');

export const ones = (count: number): number[] => Array<number>(Math.max(count, 0)).fill(1);

/** All but the last `count` axes. */
export const leading = (shape: Shape, count: number): number[] => shape.slice(0, Math.max(shape.length - count, 0));

/** The last `count` axes. */
export const trailing = (shape: Shape, count: number): number[] => shape.slice(Math.max(shape.length - count, 0));
