// Makes the steps of a plan ready to run on a target.
import { canCompile } from '../runtime/features.js';
import { activeTarget } from '../targets/registry.js';
import type { LoopNest, PlannedLoop, Target, Workspace } from '../targets/target.js';
import { wasmLoop } from '../targets/wasm/loop.js';
import { wasmTarget } from '../targets/wasm/wasm-target.js';
import { bytesPer, type FillStep, type KernelStep, type LoopStep, type Place, type ProductStep } from './plan.js';
import { bodyOf, type LoopProgram } from './program.js';

/** Takes the address of every buffer of the plan. */
export type PreparedStep = (workspace: Workspace, addresses: readonly number[]) => void;

/** Drops axes of length 1, and joins neighbours through which every operand moves evenly. */
export function mergeAxes(
  shape: readonly number[],
  strides: readonly (readonly number[])[],
): { lengths: number[]; steps: number[][] } {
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
  return { lengths, steps };
}

type Planner = (nest: LoopNest) => PlannedLoop;

const MOST_PROGRAMS = 1000;
const byText = new Map<string, Planner>();
const byProgram = new WeakMap<LoopProgram, { target: Target; planner: Planner }>();

/** Equal programs, such as the updates of a network's variables, share their compiled code. */
function plannerOf(program: LoopProgram, target: Target): Planner {
  const known = byProgram.get(program);
  if (known?.target === target) return known.planner;
  const key = target.instructions + JSON.stringify([program.lines, program.results]);
  if (byText.size >= MOST_PROGRAMS) byText.clear();
  if (!byText.has(key)) byText.set(key, target.loop?.(bodyOf(program)) ?? wasmLoop(bodyOf(program)));
  byProgram.set(program, { target, planner: byText.get(key)! });
  return byText.get(key)!;
}

function prepareLoop(step: LoopStep, target: Target, threads?: number): PreparedStep {
  const { shape, program, inputs, outputs, serial } = step;
  const ports = [...inputs, ...outputs];
  const { lengths, steps } = mergeAxes(
    shape,
    ports.map(({ strides }) => strides),
  );
  // A vector reads neighbours, so an operand that leaps gets an inner loop of one value.
  if (steps.at(-1)?.some((stride) => stride !== 0 && stride !== 1) ?? true) {
    lengths.push(1);
    steps.push(ports.map(() => 0));
  }
  const inBytes = steps.map((level) => level.map((count, i) => count * bytesPer(ports[i].element)));
  const run = plannerOf(program, target)({ inputs, outputs, lengths, steps: inBytes });
  const buffers = ports.map(({ buffer }) => buffer);
  const starts = ports.map(({ element, offset }) => offset * bytesPer(element));
  const own = [...starts];
  return ({ memory }, addresses) => {
    for (let i = 0; i < own.length; i++) if (buffers[i] >= 0) own[i] = addresses[buffers[i]] + starts[i];
    run(memory, own, serial ? 1 : threads);
  };
}

function prepareProduct(
  { product, a, b, out, bias, gate }: ProductStep,
  target: Target,
  threads?: number,
): PreparedStep {
  const run = target.planProduct(product);
  return (workspace, addresses) => {
    const at = ({ buffer, offset }: Place): number => addresses[buffer] + 4 * offset;
    run(workspace, { a: at(a), b: at(b), out: at(out), bias: bias && at(bias), gate: gate && at(gate) }, threads);
  };
}

function prepareFill({ buffer, dtype, size, values }: FillStep): PreparedStep {
  const View = dtype === 'float32' ? Float32Array : dtype === 'int32' ? Int32Array : Uint8Array;
  return ({ memory }, addresses) => {
    const view = new View(memory.buffer as ArrayBuffer, addresses[buffer], size);
    if (typeof values === 'number') view.fill(values);
    else view.set(values);
  };
}

/** A call of the addon costs a microsecond, which its wide vectors win back only on more arithmetic or more values. */
const LIGHT_LOOP = { mostLines: 4, mostValues: 2 ** 14 };

/** The active target, or WebAssembly for a light loop of one level that gives the same bits on both. */
export function quickestTarget(step: KernelStep): Target {
  if (step.kind !== 'loop' || !canCompile()) return activeTarget();
  const { shape, program, inputs, outputs } = step;
  const { lengths, steps } = mergeAxes(
    shape,
    [...inputs, ...outputs].map(({ strides }) => strides),
  );
  const isLight =
    lengths.length <= 1 &&
    (lengths[0] ?? 1) <= LIGHT_LOOP.mostValues &&
    steps.flat().every((stride) => stride === 0 || stride === 1) &&
    program.lines.length <= LIGHT_LOOP.mostLines;
  const isExact =
    outputs.every(({ reduce }) => !reduce) &&
    program.lines.every(([name]) => name !== 'floats_mul_add' && !program.formulas?.[name]);
  return isLight && isExact ? wasmTarget : activeTarget();
}

/** Without `threads`, `native` takes all and `wasm`, whose workers take long to start, takes one. */
export function prepareStep(step: KernelStep, threads?: number, target = activeTarget()): PreparedStep {
  if (step.kind === 'fill') return prepareFill(step);
  return step.kind === 'loop' ? prepareLoop(step, target, threads) : prepareProduct(step, target, threads);
}
