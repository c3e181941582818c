import { getHeap } from '@tensorweave/kernels';
import { sparseWeights } from '../../symbolic/sparse.js';
import type { HostLayers } from '../layers/host-layers.js';
import { type Tallies, tallyOf } from '../layers/learner.js';
import type { Allocations } from './allocations.js';
import { drainSums, MatrixView, writeMatrix } from './hosted-slots.js';
import { strideOf } from './format.js';
import { type Instruction, type Operand, streaming } from './instruction.js';
import { derive } from './kernels/derive.js';
import { adam, clear, collect, maximise, SETTINGS, takeLogs, throughSoftmax } from './kernels/learn.js';
import { readTensor, writeTensor } from './kernels/matrix.js';
import { Program } from './program.js';
import { layOutSlots, type Slot } from './slots.js';
import { SparseBlock } from './sparse-step.js';
import type { Workload } from './workload.js';

export type Settings = Partial<Record<(typeof SETTINGS)[number], number>>;

/** What can be done to a direct slot. A program does several to each slot in turn, while it is in the cache. */
export type Action =
  | 'derive' // tensor → matrix
  | 'counts' // the shards' sums → EM's counts
  | 'gradient' // the shards' sums → the tensor's gradient
  | 'export' // either of those → the exchange
  | 'import' // and back
  | 'em' // counts → tensor and matrix
  | 'adam' // gradient → tensor and matrix
  | 'adopt' // true weights in the matrix → tensor and matrix
  | 'clear' // sums → zeros
  | { readonly name: string; instructions(slot: Slot, operands: SlotOperands): Instruction[] };

type SlotOperands = { width: number } & Record<'height' | 'matrix' | 'sums' | 'settings', Operand>;

export const nameOf = (actions: readonly Action[]): string =>
  actions.map((action) => (typeof action === 'string' ? action : action.name)).join();

type Region = 'matrices' | 'sums' | 'means' | 'squares' | 'exchange' | 'settings';

/** An action costs about this many multiply-adds for each parameter. */
const ACTION_COST = 12;

const sizeOf = ({ height, layer }: Slot): number => height * layer.units;

/** The parameters as kernels read them, the sums that backward passes add to, and the updates from those. */
export class ParameterBank {
  readonly slots: ReadonlyMap<number, Slot>;
  /** The bytes of one region of matrices. */
  readonly bytes: number;
  /** The direct slots that learn, by tensor id. */
  readonly trained = new Map<string, Slot>();
  /** How many shards have added to their sums since those were last collected. */
  shardsUsed = 1;

  private readonly direct: Slot[];
  private readonly hosted: Slot[];
  private readonly regions: Partial<Record<Region, number>> = {};
  private readonly programs = new Map<string, Program>();
  private readonly blocks = new Map<Slot, SparseBlock[]>();
  private readonly derivedAt = { direct: -1, hosted: -1 };
  private shards = 1;

  constructor(
    private readonly host: HostLayers,
    readonly memory: Allocations,
    private readonly workload: Workload,
  ) {
    ({ slots: this.slots, bytes: this.bytes } = layOutSlots(host.circuit));
    this.direct = [...this.slots.values()].filter((slot) => slot.direct);
    this.hosted = [...this.slots.values()].filter((slot) => !slot.direct);
    for (const slot of this.direct) if (slot.learns) this.trained.set(slot.direct!.id, slot);
  }

  /** Call it before any sums exist. */
  setShards(shards: number): void {
    this.shards = shards;
  }

  matrix(slot: Slot): number {
    return this.region('matrices') + slot.offset;
  }

  /** For each input of a sparse sum, the terms that read it. */
  blocksOf(slot: Slot): SparseBlock[] {
    const { inputs } = slot.layer;
    const { units } = this.host.circuit.layers[inputs[0]];
    if (!this.blocks.has(slot))
      this.blocks.set(slot, SparseBlock.split(sparseWeights(slot.layer)!, inputs.length, units, this.memory));
    return this.blocks.get(slot)!;
  }

  sums(slot: Slot, shard: number): number {
    return this.region('sums') + shard * this.bytes + slot.offset;
  }

  /** Where 'export' puts a tensor's counts or gradient, in its own layout, and 'import' finds them. Lent. */
  exchange(id: string): Float32Array {
    return this.host.store.values(id, this.region('exchange'));
  }

  /** Brings the matrices up to date with the tensors. */
  refresh(): void {
    const { version } = this.host.store;
    this.refreshDirect();
    if (this.derivedAt.hosted !== version)
      for (const slot of this.hosted) writeMatrix(slot, this.host, this.matrix(slot));
    this.derivedAt.hosted = version;
  }

  /** The same for the direct slots alone. `meanwhile` is called if there is anything to do. */
  refreshDirect(meanwhile?: () => void): void {
    const { version } = this.host.store;
    if (this.derivedAt.direct !== version) this.runOn(this.direct, ['derive'], meanwhile);
    this.derivedAt.direct = version;
  }

  linkRefresh(): void {
    this.program(this.direct, ['derive']);
  }

  /** Runs actions that end in 'em' or 'adam', and then `assignOthers`, which may change the tensors of hosted slots. */
  update(actions: readonly Action[], settings: Settings, assignOthers: () => void): void {
    this.refresh();
    this.run(actions, settings);
    assignOthers();
    this.noteUpdate();
  }

  /** Runs an action that puts true weights in the matrices of the trained slots, and gives them to the tensors. */
  rewrite(action: Action): void {
    this.refreshDirect();
    this.runOn([...this.trained.values()], [action, 'adopt']);
    this.noteUpdate();
  }

  /** Kernels have changed the trained tensors, and their matrices with them. */
  noteUpdate(): void {
    this.derivedAt.direct = ++this.host.store.version;
  }

  /** Runs actions that use up the sums of the trained slots. */
  run(actions: readonly Action[], settings: Settings): void {
    this.configure(settings);
    this.runOn([...this.trained.values()], [...actions, 'clear']);
    this.shardsUsed = 1;
  }

  configure(settings: Settings): void {
    const at = this.region('settings') / 4;
    SETTINGS.forEach((name, i) => (getHeap().f32[at + i] = settings[name] ?? (name === 'missingWeight' ? 1 : 0)));
    getHeap().i32[at + SETTINGS.indexOf('shards')] = this.shardsUsed;
  }

  /** Moves the sums of the hosted slots into their tallies. Do it before collecting the others. */
  drain(tallies: Tallies, observedOnly: boolean): void {
    for (const slot of this.hosted) {
      if (!slot.learns) continue;
      const tally = tallyOf(tallies, slot.position, this.host.learner(slot.position));
      for (let shard = 0; shard < this.shardsUsed; shard++) {
        drainSums(slot, this.host, { matrix: this.matrix(slot), sums: this.sums(slot, shard) }, tally, observedOnly);
      }
    }
  }

  /** Forgets a backward pass that did not finish. */
  discardSums(): void {
    const { sums } = this.regions;
    if (sums)
      getHeap()
        .floats(sums, (this.shards * this.bytes) / 4)
        .fill(0);
  }

  /** Copies Adam's moments of a trained tensor, in the tensor's layout, out of the bank or into it. */
  transferMoments(id: string, moments: readonly Float32Array[], direction: 'out' | 'in'): void {
    const { offset, height, layer } = this.trained.get(id)!;
    (['means', 'squares'] as const).forEach((region, i) => {
      const matrix = new MatrixView(this.region(region) + offset, layer.units);
      const { f32 } = getHeap();
      for (let k = 0; k < layer.units; k++) {
        for (let j = 0; j < height; j++) {
          if (direction === 'out') moments[i][k * height + j] = f32[matrix.start(j) + k];
          else f32[matrix.start(j) + k] = moments[i][k * height + j];
        }
      }
    });
  }

  private runOn(slots: readonly Slot[], actions: readonly Action[], meanwhile?: () => void): void {
    const threads = this.workload.threadsFor((this.bytes / 4) * ACTION_COST * actions.length);
    this.program(slots, actions).run(threads, 0, 1, meanwhile);
  }

  private program(slots: readonly Slot[], actions: readonly Action[]): Program {
    const key = nameOf(actions);
    if (!this.programs.has(key)) {
      const tasks = this.workload.share(slots, sizeOf).map((run) => ({
        shard: 0,
        instructions: run.flatMap((slot) => actions.flatMap((action) => this.instructions(action, slot))),
      }));
      this.programs.set(key, new Program([tasks], 1, this.memory));
    }
    return this.programs.get(key)!;
  }

  /** Allocated on first use, so a model that only scores has its matrices and nothing more. */
  private region(name: Region): number {
    if (this.regions[name]) return this.regions[name];
    const bytes =
      name === 'settings'
        ? 4 * SETTINGS.length
        : name === 'exchange'
          ? this.host.store.bytes
          : this.bytes * (name === 'sums' ? this.shards : 1);
    return (this.regions[name] = this.memory.allocate(bytes));
  }

  /** One action on one direct slot, whose sums are those of the first shard unless given. */
  instructions(action: Action, slot: Slot, ownSums?: Operand): Instruction[] {
    const { id, softmax } = slot.direct!;
    const { height, layer } = slot;
    const { offset } = this.host.store.place(id);
    const at = { width: layer.units, height, matrix: this.matrix(slot), tensor: this.host.store.address + offset };
    const toWeights = derive[slot.kind === 'table' ? 'table' : 'weights'][softmax ? 'softmax' : 'asIs'];
    if (action === 'derive') return [readTensor(at), toWeights(at)];

    const sums = ownSums ?? this.sums(slot, 0);
    const exchanges = action === 'export' || action === 'import';
    const moment = (name: Region): number => (action === 'adam' ? this.region(name) + slot.offset : 0);
    const operands = {
      ...(exchanges ? { ...at, matrix: sums, tensor: this.region('exchange') + offset } : at),
      sums,
      shardBytes: this.bytes,
      settings: this.region('settings'),
      means: moment('means'),
      squares: moment('squares'),
    };
    if (typeof action !== 'string') return action.instructions(slot, operands);
    const adopt = [...(softmax ? [takeLogs] : []), writeTensor, toWeights];
    const operations = {
      counts: [collect.counts],
      gradient: softmax ? [collect.counts, throughSoftmax] : [collect.derivatives],
      export: [writeTensor],
      import: [readTensor],
      em: [maximise, ...adopt],
      adopt,
      adam: [readTensor, adam, writeTensor, toWeights],
      clear: [clear],
    };
    const instructions = operations[action].map((operation) => operation(operands));
    const streamed =
      action === 'adam' ? [at.tensor, operands.means, operands.squares] : action === 'em' ? [at.tensor] : [];
    streaming(instructions[0], height * strideOf(layer.units), ...streamed);
    return instructions;
  }
}
