import { compileFor } from '@tensorweave/kernels';
import type { Kernel } from '@tensorweave/kernels';
import { broadcastStrides, sizeOf } from '../shapes.js';
import type { Shape } from '../shapes.js';
import type { tf } from '../tf.js';
import { IDENTITY, loopKernel } from './emit-loop.js';
import type { Element, LoopBody, LoopForm, Port, Reducer } from './emit-loop.js';
import { loopMemory } from './memory.js';
import type { LoopMemory } from './memory.js';

/** How a loop reads a tensor: a step for each axis of the loop, and a start, both counted in values. */
export interface LoopInput {
  element: Element;
  strides: readonly number[];
  offset?: number;
}

export interface LoopOutput {
  element: Element;
  /** The shape of the tensor that is made. */
  shape: Shape;
  /** For a float32 reduction: how, and the loop's shape with 1 on the reduced axes. */
  reduce?: { by: Reducer; to: Shape };
}

/** Runs a loop on a tensor for each input, or `undefined` for a position. The outputs are the caller's. */
export type PlannedLoop = (tensors: readonly (tf.Tensor | undefined)[]) => tf.Tensor[];

/** A compiled loop with its sizes. `run` takes the lengths, the steps of all loops but the innermost, and the addresses. */
export interface LoopCall {
  memory: WebAssembly.Memory;
  kernel: Kernel;
  run(...args: number[]): void;
  inputs: readonly Port[];
  outputs: readonly Port[];
  /** Of each loop, the outermost first. */
  lengths: readonly number[];
  /** For each loop, every port's step in bytes. */
  steps: readonly (readonly number[])[];
}

/** Makes the function that runs a loop, given the address of every port. */
export type Launcher = (call: LoopCall) => (addresses: number[]) => void;

export const onThisThread: Launcher = ({ run, lengths, steps }) => {
  const args = lengths.concat(...steps.slice(0, -1));
  const first = args.length;
  return (addresses) => {
    for (let i = 0; i < addresses.length; i++) args[first + i] = addresses[i];
    run(...args);
  };
};

/** Four vectors side by side fill a core. They take five times the code, which only long work pays for. */
const WIDE = { vectors: 4, shortestRow: 16, leastSize: 4096 };

const bytesPer = (element: Element): number => (element === 'bool' ? 1 : 4);

/** Drops axes of length 1, and joins neighbours through which every operand moves evenly. */
function mergeAxes(shape: Shape, strides: readonly (readonly number[])[]): { lengths: number[]; steps: number[][] } {
  const lengths: number[] = [];
  const steps: number[][] = [];
  shape.forEach((length, axis) => {
    if (length === 1) return;
    const step = strides.map((each) => each[axis]);
    const joins = steps.at(-1)?.every((outer, i) => outer === step[i] * length);
    if (joins) steps.pop();
    lengths.push(joins ? lengths.pop()! * length : length);
    steps.push(step);
  });
  // A vector reads neighbours, so an operand that leaps gets an inner loop of one value.
  if (steps.length === 0 || steps[steps.length - 1].some((step) => step !== 0 && step !== 1)) {
    lengths.push(1);
    steps.push(strides.map(() => 0));
  }
  return { lengths, steps };
}

/** An elementwise function of broadcast inputs as a SIMD loop, compiled once for each pattern of broadcasts. */
export class Loop {
  private readonly compiled = new WeakMap<LoopMemory, Map<string, Pick<LoopCall, 'kernel' | 'run'>>>();

  constructor(private readonly body: LoopBody) {}

  /** Prepares a run over `shape`, which must not be empty, on the active backend. */
  plan(
    shape: Shape,
    inputs: readonly LoopInput[],
    outputs: readonly LoopOutput[],
    launcher = onThisThread,
  ): PlannedLoop {
    const operands = [...inputs, ...outputs];
    const outputStrides = outputs.map(({ reduce }) => broadcastStrides(reduce?.to ?? shape, shape));
    const { lengths, steps } = mergeAxes(shape, [...inputs.map(({ strides }) => strides), ...outputStrides]);
    const depth = lengths.length;
    const ports = operands.map(({ element }, i): Port => ({
      element,
      advances: steps[depth - 1][i] === 1,
      reduce: outputs[i - inputs.length]?.reduce?.by,
    }));
    const isLong = lengths[depth - 1] >= WIDE.shortestRow && sizeOf(shape) >= WIDE.leastSize;
    const form = {
      depth,
      inputs: ports.slice(0, inputs.length),
      outputs: ports.slice(inputs.length),
      vectors: isLong ? WIDE.vectors : 1,
    };
    const space = loopMemory();
    const { kernel, run } = this.compile(space, form);
    const launch = launcher({
      memory: space.memory,
      kernel,
      run,
      inputs: form.inputs,
      outputs: form.outputs,
      lengths,
      steps: steps.map((step) => step.map((count, i) => count * bytesPer(operands[i].element))),
    });

    const starts = inputs.map(({ element, offset = 0 }) => offset * bytesPer(element));
    const sizes = outputs.map(({ shape }) => sizeOf(shape));
    // A small loop takes less time than making arrays and closures for it would.
    return (tensors) => {
      space.begin();
      const addresses = new Array<number>(operands.length);
      for (let i = 0; i < starts.length; i++) {
        const tensor = tensors[i];
        addresses[i] = (tensor ? space.addressOf(tensor) : 0) + starts[i];
      }
      for (let i = 0; i < sizes.length; i++) {
        const { element, reduce } = outputs[i];
        const address = (addresses[starts.length + i] = space.allocate(sizes[i] * bytesPer(element)));
        if (reduce) new Float32Array(space.memory.buffer, address, sizes[i]).fill(IDENTITY[reduce.by]);
      }
      launch(addresses);
      return outputs.map(({ element, shape }, i) => space.toTensor(addresses[starts.length + i], shape, element));
    };
  }

  private compile(space: LoopMemory, form: LoopForm): Pick<LoopCall, 'kernel' | 'run'> {
    let variants = this.compiled.get(space);
    if (!variants) this.compiled.set(space, (variants = new Map()));
    const key = [...form.inputs, ...form.outputs].reduce(
      (text, port) => text + port.element[0] + +port.advances + (port.reduce ?? ''),
      `${form.depth} ${form.vectors}`,
    );
    if (!variants.has(key)) {
      const fused = loopKernel(form, this.body);
      variants.set(key, { kernel: fused, run: compileFor(space.memory, { fused }).fused });
    }
    return variants.get(key)!;
  }
}
