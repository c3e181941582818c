import type { Kernel } from '../../emit/kernel.js';
import { F32x4 } from '../../emit/vectors.js';
import type { Access } from '../../plan/plan.js';
import { compileFor } from '../../runtime/module.js';
import { record } from '../../emit/record.js';
import type { LoopBody, LoopNest, PlannedLoop } from '../target.js';
import { type LoopForm, loopKernel, type Port } from './emit-loop.js';
import { SplitLoop } from './split-loop.js';

/** Four vectors side by side fill a core. They take five times the code, which only long work pays for. */
const WIDE = { vectors: 4, shortestRow: 16, leastSize: 4096 };

interface Compiled {
  kernel: Kernel;
  run(...args: number[]): void;
}

/** About how many arithmetic instructions a value takes. Each branch counts half. */
function countInstructions(body: LoopBody, inputs: number): number {
  const { statements } = record(Array<typeof F32x4>(inputs).fill(F32x4), (values) => body(values as F32x4[]), {
    lanes: 4,
  });
  let [count, depth] = [0, 0];
  for (const { instruction, operands } of statements) {
    depth += Number(instruction.name === 'if') - Number(instruction.name === 'end');
    if (operands.length > 1) count += 0.5 ** depth;
  }
  return count;
}

/** Whether the rows of an output are end to end, as copying them to a worker and back takes them to be. */
const isPlain = ({ exact, offset }: Access): boolean => !exact && offset === 0;

/** A loop as a WebAssembly kernel, compiled once for each memory and each pattern of broadcasts. */
export function wasmLoop(body: LoopBody): (nest: LoopNest) => PlannedLoop {
  const variants = new WeakMap<WebAssembly.Memory, Map<string, Compiled>>();

  function compile(memory: WebAssembly.Memory, form: LoopForm): Compiled {
    const known = variants.get(memory) ?? variants.set(memory, new Map()).get(memory)!;
    const key = JSON.stringify(form);
    if (!known.has(key)) {
      const fused = loopKernel(form, body);
      known.set(key, { kernel: fused, run: compileFor(memory, { fused }).fused });
    }
    return known.get(key)!;
  }

  return ({ inputs, outputs, lengths, steps }) => {
    const depth = lengths.length;
    const ports = ([...inputs, ...outputs] as Access[]).map(({ element, reduce, exact }, i): Port => ({
      element,
      reduce,
      advances: steps[depth - 1][i] !== 0,
      blends: exact && lengths[depth - 1] % 4 !== 0,
    }));
    const size = lengths.reduce((a, b) => a * b);
    const vectors = lengths[depth - 1] >= WIDE.shortestRow && size >= WIDE.leastSize ? WIDE.vectors : 1;
    const form = { depth, inputs: ports.slice(0, inputs.length), outputs: ports.slice(inputs.length), vectors };
    const args = lengths.concat(...steps.slice(0, -1));
    const first = args.length;
    const splits =
      size >= 2 ** 15 &&
      lengths[0] > 1 &&
      (outputs as Access[]).every((port, i) => isPlain(port) && steps[0][inputs.length + i] !== 0) &&
      steps.flat().every((step) => step >= 0);
    let bound: (Compiled & { memory: WebAssembly.Memory; split?: SplitLoop }) | undefined;

    return (memory, addresses, threads = 1) => {
      if (bound?.memory !== memory) bound = { memory, ...compile(memory, form) };
      if (splits && threads > 1) {
        bound.split ??= new SplitLoop({ ...bound, ...form, lengths, steps }, countInstructions(body, inputs.length));
        return bound.split.run(addresses, Math.min(threads, lengths[0]));
      }
      for (let i = 0; i < addresses.length; i++) args[first + i] = addresses[i];
      bound.run(...args);
    };
  };
}
