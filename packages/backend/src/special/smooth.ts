import { defineElementwise } from '../elementwise/define.js';
import type { Derivative } from '../elementwise/define.js';
import type { Numeric } from '../ops/convert.js';
import type { tf } from '../tf.js';

const RELATIVE_STEP = 1e-4;

/** The partial derivative of a float64 function by central differences, which is good to float32 accuracy. */
export function numericDerivative(name: string, scalar: (...values: number[]) => number, index: number): Derivative {
  const slope = (...values: number[]): number => {
    const size = Math.abs(values[index]) || 1;
    const step = RELATIVE_STEP * Math.min(size, Math.sqrt(size));
    const at = (moved: number): number => scalar(...values.with(index, values[index] + moved));
    return (at(step) - at(-step)) / (2 * step);
  };
  let operation: ((...inputs: Numeric[]) => tf.Tensor) | undefined;
  return (...inputsThenOutput) => {
    const inputs = inputsThenOutput.slice(0, -1);
    return (operation ??= defineSmooth(`${name}Slope${index}`, slope, inputs.length))(...inputs);
  };
}

/** An elementwise function whose own derivatives have no handy formula. It serves for second derivatives. */
export function defineSmooth(
  name: string,
  scalar: (...values: number[]) => number,
  arity: number,
): (...inputs: Numeric[]) => tf.Tensor {
  const derivatives = Array.from({ length: arity }, (_, index) => numericDerivative(name, scalar, index));
  return defineElementwise(name, { scalar, derivatives });
}
