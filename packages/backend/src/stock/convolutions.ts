// The gradients of convolutions that the wasm backend has no kernels for, on hosts that cannot compile our plans.
// Like its own kernels, they take channels last.
import { tensorOf } from '../engine/host-data.js';
import { convolutionGeometry, type Geometry, type WindowAttrs } from '../lowerings/windows.js';
import { matMul } from '../ops/mat-mul.js';
import { sizeOf } from '../shapes.js';
import { tf } from '../tf.js';

/** Visits each pair of an output pixel and a tap of the filter, with the input pixel under it, unless that is padding. */
function forEachTap(at: Geometry, visit: (input: number, output: number, tap: number) => void): void {
  for (let output = 0; output < at.batchSize * at.outHeight * at.outWidth; output++) {
    const line = Math.floor(output / at.outWidth);
    const image = Math.floor(line / at.outHeight);
    for (let tap = 0; tap < at.filterHeight * at.filterWidth; tap++) {
      const row =
        (line % at.outHeight) * at.strideHeight + Math.floor(tap / at.filterWidth) * at.dilationHeight - at.padInfo.top;
      const column =
        (output % at.outWidth) * at.strideWidth + (tap % at.filterWidth) * at.dilationWidth - at.padInfo.left;
      if (row < 0 || row >= at.inHeight || column < 0 || column >= at.inWidth) continue;
      visit((image * at.inHeight + row) * at.inWidth + column, output, tap);
    }
  }
}

/** One matrix product, of the patches under the filter with `dy`. */
const filterGradient: tf.KernelFunc = ({ inputs, attrs }) => {
  const [{ x, dy }, { filterShape }] = [inputs as Record<string, tf.Tensor>, attrs as Required<WindowAttrs>];
  const at = convolutionGeometry(x.shape, filterShape, attrs as WindowAttrs, false);
  const [values, pixels, width] = [x.dataSync(), dy.size / at.outChannels, sizeOf(filterShape.slice(0, 3))];
  const patches = new Float32Array(pixels * width);
  const channels = at.inChannels;
  forEachTap(at, (input, output, tap) => {
    for (let c = 0; c < channels; c++) patches[output * width + tap * channels + c] = values[input * channels + c];
  });
  return tf.tidy(() =>
    tf.reshape(matMul(tensorOf(patches, [pixels, width]), tf.reshape(dy, [pixels, -1]), true), filterShape),
  );
};

/** The gradient for whichever of the input and the filter the kernel is not given. */
const depthwiseGradient: tf.KernelFunc = ({ inputs, attrs }) => {
  const { x, filter, dy } = inputs as Record<string, tf.Tensor | undefined>;
  const { inputShape = x!.shape, filterShape = filter!.shape } = attrs as WindowAttrs;
  const at = convolutionGeometry(inputShape, filterShape, attrs as WindowAttrs, true);
  const [given, slopes, shape] = [(x ?? filter)!.dataSync(), dy!.dataSync(), x ? filterShape : inputShape];
  const sums = new Float64Array(sizeOf(shape));
  forEachTap(at, (input, output, tap) => {
    for (let c = 0; c < at.outChannels; c++) {
      const pixel = input * at.inChannels + Math.floor(c / filterShape[3]);
      const weight = tap * at.outChannels + c;
      sums[x ? weight : pixel] += given[x ? pixel : weight] * slopes[output * at.outChannels + c];
    }
  });
  return tensorOf(new Float32Array(sums), shape);
};

export const CONVOLUTION_KERNELS: Record<string, tf.KernelFunc> = {
  Conv2DBackpropFilter: filterGradient,
  DepthwiseConv2dNativeBackpropFilter: depthwiseGradient,
  DepthwiseConv2dNativeBackpropInput: depthwiseGradient,
};
