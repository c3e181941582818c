import { activeTarget, availableTargets, exp, type F32x4, getHeap, patch } from '../index.js';
import { prepareStep, quickestTarget } from './prepare.js';
import { recordProgram } from './program.js';

it.each(availableTargets().map((target) => [target.instructions, target] as const))(
  'runs a program that went through JSON on %s, and leaves what follows an exact row',
  (_name, target) => {
    const program = recordProgram(['float32'], (inputs) => {
      const x = inputs[0] as F32x4;
      return [patch(x.mul(-Infinity), x.gt(0), () => patch(exp(x), x.gt(2), () => x.neg()))];
    });
    const port = { element: 'float32', offset: 0 } as const;
    const step = {
      kind: 'loop',
      shape: [2, 3],
      program: JSON.parse(JSON.stringify(program)),
      inputs: [{ ...port, buffer: 0, strides: [3, 1] }],
      outputs: [{ ...port, buffer: 1, strides: [4, 1], exact: true }],
    } as const;
    const heap = getHeap();
    const addresses = [heap.allocate(64), heap.allocate(64)];
    heap.floats(addresses[0], 6).set([-1, 1, 3, 2, -2, 4]);
    heap.floats(addresses[1], 8).fill(9);
    prepareStep(step, 1, target)({ memory: heap.memory, scratch: () => 0 }, addresses);
    const expected = [Infinity, Math.E, -3, 9, Math.E ** 2, Infinity, -4, 9];
    heap.floats(addresses[1], 8).forEach((value, i) => expect(value).toBeCloseTo(expected[i], 5));
  },
);

it('gives WebAssembly only the light loops whose bits no target changes', () => {
  const targetOf = (size: number, write: (x: F32x4) => F32x4, reduce?: 'sum') => {
    const port = { buffer: 0, offset: 0, element: 'float32', strides: [1] } as const;
    const program = recordProgram(['float32'], ([x]) => [write(x as F32x4)]);
    return quickestTarget({ kind: 'loop', shape: [size], program, inputs: [port], outputs: [{ ...port, reduce }] });
  };
  const twice = (x: F32x4) => x.add(x);
  expect(targetOf(100, twice).name).toBe('wasm');
  expect(targetOf(10 ** 6, twice)).toBe(activeTarget());
  expect(targetOf(100, twice, 'sum')).toBe(activeTarget());
  expect(targetOf(100, (x) => x.mulAdd(x, x))).toBe(activeTarget());
  expect(targetOf(100, exp)).toBe(activeTarget());
});
