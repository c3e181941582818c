// Finds the code for a program's instructions: in the addon if that has it all, and else by writing WebAssembly.
import {
  activeTarget,
  callAt,
  I32,
  type Kernel,
  kernel,
  type LinkedKernels,
  type Target,
  when,
  whileLoop,
} from '@tensorweave/kernels';
import { wasmTarget } from '@tensorweave/kernels/internal';
import { type Formula, formulas, type Instruction } from './instruction.js';
import { normals } from './normal-draws.js';

// In the heap a task is [first instruction, end, address of its shard's row count],
// and an instruction is [kernel, bytes, rows or 0, operands...].
export const RECORD_WORDS = 3;

const runTask = /* @__PURE__ */ kernel({ task: I32, tasks: I32 }, ({ task, tasks }) => {
  const record = tasks.add(task.mul(4 * RECORD_WORDS));
  const [next, end, rows] = [I32.load(record).mutable(), I32.load(record, 4), I32.load(I32.load(record, 8))];
  when(rows, () =>
    whileLoop(
      () => next.ne(end),
      () => {
        const ownRows = I32.load(next, 8);
        callAt(I32.load(next), [next.add(4 * RECORD_WORDS), ownRows.select(ownRows, rows)]);
        next.set(next.add(I32.load(next, 4)));
      },
    ),
  );
});

const forAnyWidth = (some: Iterable<Formula>): Record<string, Kernel> => ({
  ...Object.fromEntries(Array.from(some, (formula) => [formula.name, formula.kernel()])),
  runTask,
});

/** What the addon's build prints. */
export const addonKernels = (): Record<string, Kernel> => ({ ...forAnyWidth(formulas), normals });

export interface Linked {
  /** Has `runTask`. */
  kernels: LinkedKernels;
  positionOf(instruction: Instruction): number;
}

/** Models of like shapes share their compiled code, and with it the runtime's optimisation of it. */
const modulesByTarget = new WeakMap<Target, Map<string, LinkedKernels>>();

function inWebAssembly(instructions: readonly Instruction[], target: Target): Linked {
  const modules = modulesByTarget.get(target) ?? modulesByTarget.set(target, new Map()).get(target)!;
  const widthsOf = ({ formula, operands }: Instruction): number[] => operands.slice(0, formula.widths) as number[];
  const nameOf = (instruction: Instruction): string => {
    let { name } = instruction.formula;
    for (let i = 0; i < instruction.formula.widths; i++) name += ` ${instruction.operands[i]}`;
    return name;
  };
  const examples = new Map<string, Instruction>();
  for (const instruction of instructions) examples.set(nameOf(instruction), instruction);
  const names = [...examples.keys()].sort();
  const key = names.join();
  if (!modules.has(key)) {
    const kernelOf = (example: Instruction): Kernel => example.formula.kernel(widthsOf(example));
    const kernels = Object.fromEntries(names.map((name) => [name, kernelOf(examples.get(name)!)]));
    modules.set(key, target.link({ ...kernels, runTask })!);
  }
  const kernels = modules.get(key)!;
  return { kernels, positionOf: (instruction) => kernels.positionOf(nameOf(instruction)) };
}

export function linkFormulas(instructions: readonly Instruction[]): Linked {
  const target = activeTarget();
  const kernels =
    target.name !== 'wasm' && target.link(forAnyWidth(new Set(instructions.map(({ formula }) => formula))));
  return kernels
    ? { kernels, positionOf: ({ formula }) => kernels.positionOf(formula.name) }
    : inWebAssembly(instructions, target.name === 'wasm' ? target : wasmTarget);
}
