// Assertions on tensors for every package's tests. They throw plain errors, so they also work outside jest.
import { selectBackend, tf, tidy, tree } from '@tensorweave/backend';

export interface Tolerance {
  rtol?: number;
  atol?: number;
}

type Numbers = tf.Tensor | number | boolean | ArrayLike<unknown>;

/** The backends that tests run on. `TENSORWEAVE_TEST_BACKENDS=tensorflow` names others, with commas between. */
export const BACKENDS = (process.env.TENSORWEAVE_TEST_BACKENDS ?? 'cpu,wasm').split(',');

/** Declares a jest suite once for each backend, with that backend selected. */
export function describeOnBackends(title: string, body: (backend: string) => void): void {
  const jest = globalThis as unknown as {
    describe(title: string, body: () => void): void;
    beforeAll(work: () => unknown): void;
  };
  for (const backend of BACKENDS) {
    jest.describe(`${title} on ${backend}`, () => {
      jest.beforeAll(() => selectBackend(backend));
      body(backend);
    });
  }
}

function flatNumbers(value: unknown): number[] {
  if (value instanceof tf.Tensor) return Array.from(value.dataSync());
  return typeof value === 'object' ? Array.from(value as ArrayLike<unknown>).flatMap(flatNumbers) : [Number(value)];
}

/** The shape of a tensor or of nested arrays. A flat list stands for any shape of its size. */
function statedShape(value: Numbers): number[] | undefined {
  if (value instanceof tf.Tensor) return value.shape;
  const shape: number[] = [];
  for (let level: unknown = value; Array.isArray(level); level = level[0]) shape.push(level.length);
  return shape.length > 1 ? shape : undefined;
}

/** Each number is within `atol + rtol·|expected|`; NaN and infinities match; shapes match where both state one. */
export function expectClose(actual: Numbers, expected: Numbers, { rtol = 1e-5, atol = 1e-6 }: Tolerance = {}): void {
  const [shape, expectedShape] = [statedShape(actual), statedShape(expected)];
  if (shape && expectedShape && String(shape) !== String(expectedShape)) {
    throw new Error(`Expected shape [${expectedShape}], got [${shape}]`);
  }
  const [got, want] = [flatNumbers(actual), flatNumbers(expected)];
  if (got.length !== want.length) throw new Error(`Expected ${want.length} numbers, got ${got.length}`);
  want.forEach((value, i) => {
    const close = Number.isFinite(value)
      ? Math.abs(got[i] - value) <= atol + rtol * Math.abs(value)
      : Object.is(got[i], value);
    if (!close) throw new Error(`At index ${i}: expected ${value}, got ${got[i]}`);
  });
}

/** Central differences of `sum(f(x))`, flat. */
export function finiteDifferences(f: (x: tf.Tensor) => tf.Tensor, x: tf.Tensor, step = 1e-2): number[] {
  const values = Float32Array.from(x.dataSync());
  const valuesAt = (index: number, moved: number): number[] =>
    tidy(() => flatNumbers(f(tf.tensor(values.with(index, moved), x.shape))));
  return Array.from(values, (value, index) => {
    const [low, high] = [Math.fround(value - step), Math.fround(value + step)];
    const below = valuesAt(index, low);
    return valuesAt(index, high).reduce((sum, above, i) => sum + (above - below[i]), 0) / (high - low);
  });
}

/** The gradient of `f` for each input equals finite differences. Outputs get unequal weights, so mix-ups show. */
export function expectGradients(
  f: (...inputs: tf.Tensor[]) => tf.Tensor,
  inputs: tf.Tensor[],
  { step = 1e-2, rtol = 1e-2, atol = 2e-3 }: Tolerance & { step?: number } = {},
): void {
  const weighted = (...args: tf.Tensor[]): tf.Tensor => {
    const y = f(...args);
    const weights = Float32Array.from({ length: y.size }, (_, i) => 1 + Math.sin(i + 1) / 2);
    return tf.mul(tf.reshape(y, [y.size]), weights);
  };
  tf.tidy(() => {
    tf.grads(weighted)(inputs).forEach((gradient, i) => {
      const expected = finiteDifferences((x) => weighted(...inputs.with(i, x)), inputs[i], step);
      expectClose(gradient, tf.tensor(expected, inputs[i].shape), { rtol, atol });
    });
  });
}

function disposeResult(result: unknown): void {
  const disposable = result as { dispose?: () => void } | null | undefined;
  if (typeof disposable?.dispose === 'function') disposable.dispose();
  else tree.partsOf(result)?.children.forEach(disposeResult);
}

/** Outside any `tidy`, `work` leaves no tensor behind once its result is disposed. */
export function expectNoLeak(work: () => unknown): void {
  const before = tf.memory().numTensors;
  disposeResult(work());
  const change = tf.memory().numTensors - before;
  if (change !== 0) throw new Error(change > 0 ? `${change} tensors leaked` : `${-change} tensors were wrongly freed`);
}
