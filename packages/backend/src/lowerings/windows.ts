// What convolutions and pooling share: a window that moves over a padded image with its channels last.
import type { Access } from '@tensorweave/kernels/internal';
import { type PlanBuilder, type Ref, walk } from '../plan/builder.js';
import { range, sameShape } from '../shapes.js';
import type { Shape } from '../shapes.js';
import { tf } from '../tf.js';

export type Geometry = tf.backend_util.Conv2DInfo;
export type WindowAttrs = Partial<tf.Conv2DAttrs & tf.MaxPoolAttrs & Record<'inputShape' | 'filterShape', number[]>>;
type Four = [number, number, number, number];

export function convolutionGeometry(image: Shape, filter: Shape, attrs: WindowAttrs, depthwise: boolean): Geometry {
  const { strides, dilations, pad, dimRoundingMode } = attrs;
  return tf.backend_util.computeConv2DInfo(
    image as Four,
    filter as Four,
    strides!,
    dilations ?? 1,
    pad!,
    dimRoundingMode,
    depthwise,
  );
}

/** Nothing for channels first, or for an empty result. */
export function geometryOf(
  image: Shape,
  filter: Shape | undefined,
  attrs: WindowAttrs,
  depthwise = false,
): Geometry | undefined {
  const { filterSize, strides, pad, dimRoundingMode, dataFormat = 'NHWC' } = attrs;
  if (dataFormat !== 'NHWC') return undefined;
  const at = filter
    ? convolutionGeometry(image, filter, attrs, depthwise)
    : tf.backend_util.computePool2DInfo(image as Four, filterSize!, strides!, 1, pad!, dimRoundingMode);
  return at.outHeight > 0 && at.outWidth > 0 && at.padInfo.top >= 0 && at.padInfo.left >= 0 ? at : undefined;
}

/** The steps through an image of this shape, also along axes of length 1. */
export const imageStrides = ([, height, width, channels]: Shape): number[] => [
  height * width * channels,
  width * channels,
  channels,
  1,
];

/** The part of `frame`, of some image's size, that starts at this row and column. */
export function within(frame: Ref, top: number, left: number): Access {
  const strides = imageStrides(frame.shape);
  return walk(frame, frame.shape, strides, top * strides[1] + left * strides[2]);
}

/** `x` in a frame of `shape`, at this row and column, with `value` around it. */
export function framed(plan: PlanBuilder, x: Ref, shape: Shape, top: number, left: number, value = 0): Ref {
  if (sameShape(shape, x.shape)) return x;
  return plan.once([x, shape, top, left, value], () =>
    plan.copy(x.shape, walk(x, x.shape), within(plan.filled(shape, value), top, left)),
  );
}

/** The shape of the input with all the padding that a window reaches. */
export const paddedShape = (at: Geometry): number[] => [
  at.batchSize,
  Math.max(at.padInfo.top + at.inHeight, (at.outHeight - 1) * at.strideHeight + at.effectiveFilterHeight),
  Math.max(at.padInfo.left + at.inWidth, (at.outWidth - 1) * at.strideWidth + at.effectiveFilterWidth),
  at.inChannels,
];

export const padded = (plan: PlanBuilder, x: Ref, at: Geometry, value = 0): Ref =>
  framed(plan, x, paddedShape(at), at.padInfo.top, at.padInfo.left, value);

export const cropped = (plan: PlanBuilder, frame: Ref, at: Geometry): Ref =>
  sameShape(frame.shape, at.inShape) ? frame : plan.copy(at.inShape, within(frame, at.padInfo.top, at.padInfo.left));

/** For each tap of the window, row by row: how a loop over the output's pixels and the input's channels meets it. */
export function tapsOf(frame: Ref, at: Geometry): Access[] {
  const [image, row, column] = imageStrides(frame.shape);
  const strides = [image, row * at.strideHeight, column * at.strideWidth, 1];
  return range(at.filterHeight * at.filterWidth).map((tap) => {
    const [y, x] = [Math.floor(tap / at.filterWidth), tap % at.filterWidth];
    return walk(frame, frame.shape, strides, y * at.dilationHeight * row + x * at.dilationWidth * column);
  });
}

/** A loop takes this many taps at once, each as a port of its own. */
const MOST_TAPS = 16;

/** The positions of `count` taps, in groups that one loop can take. */
export const tapGroups = (count: number): number[][] =>
  range(Math.ceil(count / MOST_TAPS)).map((group) => range(count).slice(group * MOST_TAPS, (group + 1) * MOST_TAPS));

/** Windows overlap only within an image, so a loop that adds to the taps may be shared among threads by images. */
export const isOneImage = (at: Geometry): boolean => at.batchSize === 1;
