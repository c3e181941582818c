// The formulas that the CPU's kernels have too, printed as WGSL functions.
import { unitFormulas } from '@tensorweave/circuit-core/internal';
import { exp2Above, F32x4 as F, I32x4 as Mask, logOfNormal } from '@tensorweave/kernels';
import { printWgsl } from './print.js';

export function printFormulas(): string {
  const { adamMoments, adamValue, emShares, emValue, gaussianLog2, gaussianMoments } = unitFormulas;
  return [
    printWgsl('powerOfTwo', [F], (x) => exp2Above(x, -125)),
    printWgsl('logOfNormal', [F], logOfNormal),
    printWgsl('logOfWeight', [F], (weight) => unitFormulas.logOfWeight(weight).bits()),
    printWgsl('standardised', [F, F, F], unitFormulas.standardised),
    printWgsl('gaussianLog2', [F, Mask, F], gaussianLog2),
    printWgsl('gaussianMoments', [F, Mask, F], gaussianMoments),
    printWgsl('softmaxGradient', [F, F, F], unitFormulas.softmaxGradient),
    printWgsl('emValue', [F, F, F, F], (old, count, total, stepSize) => emValue(old, count, emShares(total, stepSize))),
    printWgsl('adamMoments', [F, F, F, F, F], (mean, square, ...rest) => adamMoments({ mean, square }, ...rest)),
    printWgsl('adamValue', [F, F, F, F, F], (old, mean, square, ...rest) => adamValue(old, { mean, square }, ...rest)),
  ].join('');
}
