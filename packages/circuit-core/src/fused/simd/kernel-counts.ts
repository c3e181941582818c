import { getHeap } from '@tensorweave/kernels';
import type { Blend, CountHolder } from '../learning/running-counts.js';
import { MatrixView } from './hosted-slots.js';
import type { Instruction } from './instruction.js';
import { absorb, describeCounts, estimate, estimateBlurred, LISTS } from './kernels/running-counts.js';
import type { Action, ParameterBank } from './parameter-bank.js';
import type { Slot } from './slots.js';

const listFloats = ({ height }: Slot): number => LISTS.length * height + 1;

/** Running counts in the heap, laid out like the bank's matrices, so that no step of EM transposes or converts them. */
export class KernelCounts implements CountHolder {
  private readonly address: number;
  private readonly bytes: number;
  private readonly listOffsets = new Map<Slot, number>();
  private readonly actions: Record<'absorb' | 'estimate', Action>;

  constructor(
    private readonly bank: ParameterBank,
    blurred: ReadonlySet<string>,
  ) {
    this.bytes = bank.bytes;
    for (const slot of bank.trained.values()) {
      this.listOffsets.set(slot, this.bytes);
      this.bytes += 4 * listFloats(slot);
    }
    this.address = bank.memory.allocate(this.bytes);
    const action = (name: string, plain: SlotOperation[], withPositions: SlotOperation[]): Action => ({
      name: `${name} ${this.address}`,
      instructions: (slot, operands) =>
        (blurred.has(slot.direct!.id) ? withPositions : plain).map((operation) =>
          operation({ ...operands, counts: this.address + slot.offset, lists: this.listsAt(slot) }),
        ),
    });
    this.actions = {
      absorb: action('absorb', [absorb], [absorb, describeCounts]),
      estimate: action('estimate', [estimate], [estimateBlurred]),
    };
  }

  state(): Float32Array {
    return getHeap().floats(this.address, this.bytes / 4);
  }

  lists(id: string): Float32Array {
    const slot = this.bank.trained.get(id)!;
    return getHeap().floats(this.listsAt(slot), listFloats(slot));
  }

  absorb(countsOf: (id: string) => Float64Array, blend: Blend): void {
    for (const id of this.bank.trained.keys()) this.bank.exchange(id).set(countsOf(id));
    this.bank.run(['import', this.actions.absorb], blend);
  }

  /** Absorbs what a backward pass has left in the bank. */
  absorbSums(blend: Blend, observedOnly = false): void {
    this.bank.run(['counts', this.actions.absorb], { ...blend, missingWeight: observedOnly ? 0 : 1 });
  }

  read(id: string, into: Float64Array): void {
    const { offset, height, layer } = this.bank.trained.get(id)!;
    const [matrix, { f32 }] = [new MatrixView(this.address + offset, layer.units), getHeap()];
    for (let j = 0; j < height; j++)
      for (let k = 0; k < layer.units; k++) into[k * height + j] = f32[matrix.start(j) + k];
  }

  estimate(): void {
    this.bank.rewrite(this.actions.estimate);
  }

  private listsAt(slot: Slot): number {
    return this.address + this.listOffsets.get(slot)!;
  }
}

type SlotOperation = (operands: Parameters<typeof absorb>[0] & Parameters<typeof estimate>[0]) => Instruction;
