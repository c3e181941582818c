import { getHeap, type LinkedKernels } from '@tensorweave/kernels';
import type { Allocations } from './allocations.js';
import { Block, type Instruction, type Operand } from './instruction.js';
import { linkFormulas, RECORD_WORDS } from './link.js';

/** Instructions that one thread runs in order, on the rows of one shard. */
export interface Task {
  readonly shard: number;
  readonly instructions: readonly Instruction[];
}

/** Tasks that may run at the same time. */
export type Stage = readonly Task[];

const blockOf = (operand: Exclude<Operand, number>): Block => (operand instanceof Block ? operand : operand.block);

const addressOf = (operand: Operand): number =>
  typeof operand === 'number' ? operand : blockOf(operand).address + (operand instanceof Block ? 0 : operand.offset);

function eachBlock({ operands }: Instruction, visit: (block: Block) => void): void {
  for (let i = 0; i < operands.length; i++) {
    const operand = operands[i];
    if (typeof operand !== 'number') visit(blockOf(operand));
  }
}

/** Gives every block its address. Those that live within one task share memory, which so stays in the cache. */
function placeBlocks(tasks: readonly Task[], memory: Allocations): void {
  const blocks: Block[] = [];
  tasks.forEach(({ instructions }, task) => {
    const count = (block: Block): void => {
      if (block.uses++ === 0) blocks.push(block);
      block.task = block.pinned || (block.uses > 1 && block.task !== task) ? undefined : task;
    };
    for (const instruction of instructions) eachBlock(instruction, count);
  });

  let end = 0;
  for (const { instructions } of tasks) {
    const spare: Record<number, number[]> = {};
    const place = (block: Block): void => {
      if (block.offset === undefined && block.task !== undefined) block.offset = spare[block.bytes]?.pop();
      if (block.offset !== undefined) return;
      block.offset = end;
      end += Math.ceil(block.bytes / 64) * 64;
    };
    const release = (block: Block): void => {
      if (--block.uses === 0 && block.task !== undefined) (spare[block.bytes] ??= []).push(block.offset!);
    };
    for (const instruction of instructions) {
      eachBlock(instruction, place);
      eachBlock(instruction, release);
    }
  }
  const base = memory.scratch(end);
  for (const block of blocks) block.address = base + block.offset!;
}

/** Writes an instruction at word `at`, and gives the word after it. */
function encode({ operands, rows = 0 }: Instruction, position: number, words: Int32Array, at: number): number {
  words[at++] = position;
  words[at++] = 4 * (RECORD_WORDS + operands.length);
  words[at++] = rows;
  for (let i = 0; i < operands.length; i++) words[at++] = addressOf(operands[i]);
  return at;
}

/** Stages of tasks, linked and written to the heap, where one call of a kernel runs a whole task. */
export class Program {
  private readonly kernels: LinkedKernels;
  private readonly stages: { tasks: number; address: number }[] = [];
  /** The address of each shard's number of rows. */
  readonly rowCounts: number;

  constructor(stages: readonly Stage[], shards: number, memory: Allocations) {
    const tasks = stages.flat();
    const instructions = tasks.flatMap((task) => task.instructions);
    const { kernels, positionOf } = linkFormulas(instructions);
    this.kernels = kernels;
    placeBlocks(tasks, memory);

    const codeWords = instructions.reduce((words, { operands }) => words + RECORD_WORDS + operands.length, 0);
    this.rowCounts = memory.allocate(4 * (shards + RECORD_WORDS * tasks.length + codeWords));
    const { i32 } = getHeap();
    let record = this.rowCounts / 4 + shards;
    let code = record + RECORD_WORDS * tasks.length;
    i32.fill(1, this.rowCounts / 4, record);
    for (const stage of stages) {
      this.stages.push({ tasks: stage.length, address: 4 * record });
      for (const { shard, instructions } of stage) {
        i32[record++] = 4 * code;
        for (const instruction of instructions) code = encode(instruction, positionOf(instruction), i32, code);
        i32[record++] = 4 * code;
        i32[record++] = this.rowCounts + 4 * shard;
      }
    }
  }

  /** The tasks of a shard without rows are skipped. */
  setRows(shard: number, rows: number): void {
    getHeap().i32[this.rowCounts / 4 + shard] = rows;
  }

  /** `meanwhile` is work for this thread as each stage begins. */
  run(threads: number, fromStage = 0, toStage: number = this.stages.length, meanwhile?: () => void): void {
    for (let stage = fromStage; stage < toStage; stage++) {
      const { tasks, address } = this.stages[stage];
      this.kernels.parallel('runTask', tasks, { args: [address], threads, meanwhile });
    }
  }
}
