import { getHeap } from '@tensorweave/kernels';
import { type Pattern, type PatternView, transposed } from '../../symbolic/sparse.js';
import type { Allocations } from './allocations.js';
import { Block, type Instruction, type Operand, streaming } from './instruction.js';
import { sparsePanels } from './kernels/panels/sums.js';
import { sparse, sparseWeightGradient, TERM_BYTES, tileBytes } from './kernels/sparse.js';
import type { Semiring } from './kernels/matmul.js';
import { learning, type MatrixRows, ROW_COST, type Step } from './steps.js';

/** The part of a sparse sum that reads one of its inputs. Its pattern goes to the heap when a pass first needs it. */
export class SparseBlock {
  private forwardPattern?: number;
  private backwardPattern?: number;

  private constructor(
    private readonly view: PatternView,
    readonly inputs: number,
    private readonly memory: Allocations,
  ) {}

  /** One block for each of `count` inputs of `units` units. */
  static split({ starts, columns }: Pattern, count: number, units: number, memory: Allocations): SparseBlock[] {
    const byColumn = transposed({ starts, columns }, count * units);
    return Array.from({ length: count }, (_, h) => {
      const [from, to] = [byColumn.starts[h * units], byColumn.starts[(h + 1) * units]];
      const part = {
        starts: byColumn.starts.slice(h * units, (h + 1) * units + 1).map((start) => start - from),
        columns: byColumn.columns.subarray(from, to),
        entries: byColumn.entries.subarray(from, to),
      };
      return new SparseBlock(transposed(part, starts.length - 1), units, memory);
    });
  }

  get outputs(): number {
    return this.view.starts.length - 1;
  }

  /** For one row, in multiply-adds of a dense sum. */
  get cost(): number {
    return 2 * this.view.columns.length + 4 * (this.inputs + this.outputs);
  }

  product(semiring: Semiring, at: { input: Operand; weights: number; out: Operand }): Instruction {
    const operands = { ...this.operands(), ...at };
    return streaming(sparse[semiring](operands), TERM_BYTES * this.view.columns.length, operands.pattern);
  }

  productOfPanels(at: { input: Operand; weights: number; out: Operand }): Instruction {
    const operands = { ...this.operands(), ...at };
    return streaming(sparsePanels(operands), TERM_BYTES * this.view.columns.length, operands.pattern);
  }

  weightGradient(at: { input: Operand; gradient: Operand; sums: Operand }): Instruction {
    return sparseWeightGradient({ ...this.operands(), ...at });
  }

  inputGradient(at: { input: Operand; weights: number; out: Operand }): Instruction {
    const pattern = (this.backwardPattern ??= this.write(transposed(this.view, this.inputs)));
    return sparse.gradient({ ...this.operands(), inputs: this.outputs, outputs: this.inputs, pattern, ...at });
  }

  private operands(): { inputs: number; outputs: number; pattern: number; scratch: Block } {
    const { inputs, outputs } = this;
    // Blocks of one size share their memory.
    const scratch = new Block(2 ** Math.ceil(Math.log2(tileBytes(inputs, outputs))));
    return { inputs, outputs, pattern: (this.forwardPattern ??= this.write(this.view)), scratch };
  }

  private write({ starts, columns, entries }: PatternView): number {
    const address = this.memory.allocate(4 * starts.length + TERM_BYTES * columns.length);
    const { i32 } = getHeap();
    for (let unit = 0, at = address / 4; unit + 1 < starts.length; unit++) {
      i32[at++] = TERM_BYTES * (starts[unit + 1] - starts[unit]);
      for (let i = starts[unit]; i < starts[unit + 1]; i++) {
        i32[at++] = columns[i];
        i32[at++] = 4 * entries[i];
      }
    }
    return address;
  }
}

export function sparseStep(input: Step, matrix: MatrixRows, block: SparseBlock): Step {
  const weights = matrix.address;
  const step: Step = {
    kind: 'sparse',
    units: block.outputs,
    inputs: [input],
    height: input.height + 1,
    cost: ROW_COST + block.cost,
    forward: (w) => block.product(w.semiring, { input: w.value(input), weights, out: w.value(step) }),
    inPanels: (w) => block.productOfPanels({ input: w.panels(input), weights, out: w.panels(step) }),
    backward: (w) => [
      ...learning(w.sums(matrix), (sums) =>
        block.weightGradient({ input: w.value(input), gradient: w.gradient(step), sums }),
      ),
      block.inputGradient({ input: w.gradient(step), weights, out: w.gradientFor(input) }),
    ],
  };
  return step;
}
