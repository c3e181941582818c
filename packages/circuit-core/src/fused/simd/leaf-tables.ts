import type { Allocations } from './allocations.js';
import { strideOf } from './format.js';
import type { Instruction } from './instruction.js';
import { dense } from './kernels/dense.js';
import type { ParameterBank } from './parameter-bank.js';
import { Program } from './program.js';
import type { Slot } from './slots.js';
import type { SparseBlock } from './sparse-step.js';
import type { MatrixRows } from './steps.js';
import type { Workload } from './workload.js';

/**
 * A sum over a discrete input is itself a table: the sum's kernel, run on the input's rows as if they were a batch.
 * That is half the work of a tree, but must be done again after each change of parameters.
 */
export class LeafTables {
  /** Making the tables costs as much as the sums that they replace cost on this many rows. */
  readonly breakEvenRows: number;
  private readonly work: number = 0;
  private readonly instructions: Instruction[] = [];
  private program?: Program;
  private builtAt = -1;

  constructor(
    private readonly bank: ParameterBank,
    private readonly memory: Allocations,
    private readonly workload: Workload,
  ) {
    let savedPerRow = 0;
    for (const { kind, layer } of bank.slots.values()) {
      for (const input of kind === 'dense' || kind === 'sparse' ? layer.inputs : []) {
        const table = bank.slots.get(input);
        if (table?.kind !== 'table') continue;
        savedPerRow += table.layer.units * layer.units;
        this.work += table.layer.units * layer.units * (table.height + 1);
      }
    }
    this.breakEvenRows = savedPerRow > 0 ? this.work / savedPerRow : Infinity;
  }

  readonly add = (table: Slot, weights: MatrixRows, units: number, block?: SparseBlock): MatrixRows => {
    const rows = table.height + 1;
    const out = this.memory.allocate(rows * strideOf(units));
    const at = { input: this.bank.matrix(table), weights: weights.address, out };
    const product = block?.product('sum', at) ?? dense.sum({ inputs: table.layer.units, units, ...at });
    this.instructions.push({ ...product, rows });
    return { address: out };
  };

  refresh(version: number): void {
    if (this.builtAt === version) return;
    const share = (): Instruction[][] => this.workload.share(this.instructions, ({ rows }) => rows!);
    this.program ??= new Program([share().map((instructions) => ({ shard: 0, instructions }))], 1, this.memory);
    this.program.run(this.workload.threadsFor(this.work));
    this.builtAt = version;
  }
}
