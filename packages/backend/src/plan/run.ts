import { buffersOf, prepareStep, quickestTarget } from '@tensorweave/kernels/internal';
import type { BackendStep, Operand, PlanBuffer, PreparedStep } from '@tensorweave/kernels/internal';
import { share } from '../engine/handles.js';
import { sameShape } from '../shapes.js';
import { tf } from '../tf.js';
import type { LinkedPlan } from './builder.js';
import { bytesOf, CACHE_LINE, lifetimesOf } from './layout.js';
import { type PlanMemory, planMemory } from './memory.js';

/**
 * Gives the outputs, which are new handles. With `overwrite`, an input that an output replaces may lose its memory to
 * that, and must be assigned it at once. Neither the tape nor a tracer may be watching.
 */
export type PlanRunner = (inputs: readonly tf.Tensor[], overwrite?: boolean) => tf.Tensor[];

/** A step, and what must happen to buffers outside the arena around it. */
interface Stage {
  kernel?: PreparedStep;
  backend?: BackendStep;
  /** Tensors whose addresses are first needed, and buffers that are first written. */
  loads: number[];
  makes: number[];
  /** Buffers that then become tensors, and tensors that are then done with. */
  wraps: number[];
  frees: number[];
}

function stagesOf({ plan }: LinkedPlan, threads?: number): Stage[] {
  const lives = lifetimesOf(plan);
  const addressed = new Set<number>();
  const firstAddressed = (buffer: number): boolean => !addressed.has(buffer) && Boolean(addressed.add(buffer));
  return plan.steps.map((step, position) => {
    const [reads, writes] = buffersOf(step).map((all) =>
      [...new Set(all)].filter((i) => plan.buffers[i].offset === undefined),
    );
    const frees = [...new Set([...reads, ...writes])].filter((i) => i >= plan.inputs && lives[i].last === position);
    if (step.kind === 'backend') return { backend: step, loads: [], makes: [], wraps: [], frees };
    const [loads, makes] = [reads.filter(firstAddressed), writes.filter(firstAddressed)];
    const wraps = writes.filter((i) => lives[i].complete === position);
    return { kernel: prepareStep(step, threads, quickestTarget(step)), loads, makes, wraps, frees };
  });
}

const handleOn = (x: tf.Tensor, { shape }: Operand): tf.Tensor =>
  sameShape(x.shape, shape) || tf.getBackend() === 'wasm' ? share(x, [...shape]) : tf.reshape(x, [...shape]);

/** Most eager operations are one kernel with one result, and on small tensors the general way would double their time. */
function singleKernel(space: PlanMemory, { kernel, loads, makes: [made] }: Stage, buffer: PlanBuffer): PlanRunner {
  const bytes = bytesOf(buffer);
  return (inputs) => {
    const addresses = new Array<number>(made + 1);
    const arena = space.begin(0);
    try {
      for (let i = 0; i < loads.length; i++) addresses[loads[i]] = space.addressOf(inputs[loads[i]]);
      addresses[made] = space.allocate(bytes);
      kernel!(space, addresses);
      return [space.toTensor(addresses[made], buffer.shape, buffer.dtype)];
    } finally {
      space.end(arena);
    }
  };
}

/** Prepares a plan for the active backend. A run leaves nothing allocated but its outputs. */
export function runnerOf(linked: LinkedPlan, threads?: number): PlanRunner {
  const { plan, operations } = linked;
  const { buffers, outputs } = plan;
  const [space, stages, sizes] = [planMemory(), stagesOf(linked, threads), buffers.map(bytesOf)];
  const inArena = [...buffers.keys()].filter((i) => buffers[i].offset !== undefined);
  const handedOver = outputs.map(
    ({ buffer, shape }, i) =>
      buffer >= plan.inputs &&
      sameShape(shape, buffers[buffer].shape) &&
      outputs.findIndex((other) => other.buffer === buffer) === i,
  );
  if (stages.length === 1 && outputs.length === 1 && handedOver[0] && inArena.length === 0) {
    const [[stage], result] = [stages, buffers[outputs[0].buffer]];
    if (stage.kernel && stage.makes.length === 1 && result.replaces === undefined)
      return singleKernel(space, stage, result);
  }
  const left = [...new Set(outputs.map(({ buffer }) => buffer))].filter(
    (buffer) => buffer >= plan.inputs && !outputs.some((output, i) => output.buffer === buffer && handedOver[i]),
  );

  function runOnBackend(step: BackendStep, tensors: tf.Tensor[]): void {
    const fits = step.inputs.map(({ buffer, shape }) => sameShape(tensors[buffer].shape, shape));
    const operands = step.inputs.map((input, i) =>
      fits[i] ? tensors[input.buffer] : handleOn(tensors[input.buffer], input),
    );
    operations.get(step)!(operands).forEach((result, i) => {
      tensors[step.outputs[i].buffer] = operands.includes(result) ? share(result) : result;
    });
    operands.forEach((operand, i) => fits[i] || operand.dispose());
  }

  const run: PlanRunner = (inputs, overwrite = false) => {
    const tensors = inputs.slice();
    const addresses = new Array<number>(buffers.length);
    let overwritten: number[] | undefined;
    const arena = space.begin(plan.arenaBytes && plan.arenaBytes + CACHE_LINE);
    try {
      const start = Math.ceil(arena / CACHE_LINE) * CACHE_LINE;
      for (const i of inArena) addresses[i] = start + buffers[i].offset!;
      for (const { kernel, backend, loads, makes, wraps, frees } of stages) {
        for (const i of loads) addresses[i] = space.addressOf(tensors[i]);
        for (const i of makes) {
          const old = overwrite ? inputs[buffers[i].replaces ?? inputs.length] : undefined;
          const reuses = old !== undefined && space.mayOverwrite(old);
          addresses[i] = reuses ? space.addressOf(old) : space.allocate(sizes[i]);
          if (reuses) (overwritten ??= []).push(i);
        }
        if (kernel) kernel(space, addresses);
        else runOnBackend(backend!, tensors);
        for (const i of wraps) {
          if (!overwritten?.includes(i)) tensors[i] = space.toTensor(addresses[i], buffers[i].shape, buffers[i].dtype);
        }
        for (const i of frees) tensors[i].dispose();
      }
    } finally {
      space.end(arena);
    }
    if (overwritten)
      for (const i of overwritten) tensors[i] = space.takeOver(inputs[buffers[i].replaces!], buffers[i].shape);
    const results = outputs.map((output, i) =>
      handedOver[i] ? tensors[output.buffer] : handleOn(tensors[output.buffer], output),
    );
    for (const i of left) tensors[i].dispose();
    return results;
  };
  return operations.size === 0 ? run : (inputs, overwrite) => tf.tidy(() => run(inputs, overwrite));
}
