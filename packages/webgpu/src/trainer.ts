import {
  type AdamOptions,
  type AdamState,
  adamStepSettings,
  type EmOptions,
  emSettings,
  type FusedModel,
  gatherRows,
  isNormalised,
  type Rows,
} from '@tensorweave/circuit-core/internal';
import type { Machine } from './machine.js';
import { Slots } from './slots.js';
import { NONE, type Tile } from './wgsl/kernel.js';

/** One step of either method. */
export type Update = { em: EmOptions } | { adam: AdamOptions };

interface Step {
  rows: Int32Array;
  update: Update;
  firstSlot: number;
}

/** The most rows, beside one batch, that go by before their scores are read. */
const MOST_SLOTS = 2 ** 22;

/**
 * Takes training steps without waiting for them, until `settle`. If a row fails, the device ignores that step and all
 * later ones. The CPU then takes that step, and from there on each is awaited, so that no work is wasted twice.
 */
export class GpuTrainer {
  private slots!: Slots;
  private readonly resident: boolean;
  private readonly normalised: boolean;
  private pending: Step[] = [];
  private awaitsEach = false;
  /** Adam's steps so far, while the device has its moments. */
  private adamSteps?: number;
  private sumLogProb = 0;

  constructor(
    private readonly machine: Machine,
    private readonly cpu: FusedModel,
    private readonly x: Rows,
    batchSize: number,
    private readonly noteCpuRows: (rows: number) => void,
  ) {
    const { rows, columns } = x;
    const batch = Math.min(batchSize, rows);
    this.normalised = isNormalised(cpu.circuit);
    this.resident = 4 * rows * columns <= machine.gpu.bufferLimit;
    machine.checked(() => {
      const capacity = Math.min(2 * rows, MOST_SLOTS) + batch + 1;
      this.slots = new Slots(machine.gpu, { rows: this.resident ? rows : batch, columns }, capacity);
      if (this.resident) this.slots.writeRows(x);
    });
  }

  /** Starts a step on the rows with these numbers. */
  async step(rows: Int32Array, update: Update): Promise<void> {
    if (this.slots.used + rows.length >= this.slots.capacity) await this.collect();
    this.submit(rows, update);
    if (this.awaitsEach) await this.collect(false);
  }

  /** Gives the fused model the new values. The result is the sum of each row's `logProb` before its step. */
  async settle(): Promise<number> {
    await this.collect(true);
    const { sumLogProb } = this;
    this.sumLogProb = 0;
    return sumLogProb;
  }

  /** Drops the steps since the last `settle`, which the fused model may have seen some of. */
  dispose(): void {
    this.slots.dispose();
    this.machine.forgetValues();
  }

  private submit(rows: Int32Array, update: Update): void {
    const { machine, slots, resident } = this;
    const { forward, score, startFlows, backward, counts, parameters } = machine.plan;
    const settings = this.settingsFor(update, rows.length);
    const [firstSlot, ofGaps] = [slots.used, this.normalised ? 0 : 1];
    machine.checked(() => {
      if (!resident) slots.writeRows(gatherRows(this.x, rows));
      slots.add(rows.length + ofGaps, (i) => (i === rows.length ? NONE : resident ? rows[i] : i));
    });
    const learn = [forward, startFlows, backward, counts];
    // log f − log Z has the gradient of log f, less that of one row of gaps with the whole cotangent.
    const partition = { programs: settings.isAdam ? learn : [forward, score], cotangent: -rows.length };
    machine.submit(slots, [
      { ...settings, programs: learn, firstSlot, rows: rows.length, cotangent: 1 },
      { ...settings, ...partition, firstSlot: firstSlot + rows.length, rows: ofGaps },
      { ...settings, programs: [parameters.update], firstSlot, rows: 1 },
    ]);
    this.pending.push({ rows, update, firstSlot });
  }

  private settingsFor(update: Update, rows: number): Tile {
    if ('em' in update) return { ...emSettings(update.em), missingWeight: 1 };
    if (this.adamSteps === undefined) {
      const { step, moments } = this.cpu.adamState();
      this.machine.writeMoments([0, 1].map((i) => this.machine.plan.parameters.pack((id) => moments.get(id)?.[i])));
      this.adamSteps = step;
    }
    const settings = adamStepSettings(update.adam, this.adamSteps + 1);
    this.adamSteps++;
    return { ...settings, isAdam: 1, missingWeight: 1, gradientScale: -1 / rows };
  }

  /** Reads the scores of the pending steps, and mends a failed one. */
  private async collect(withValues = false): Promise<void> {
    const { machine, slots, cpu } = this;
    const steps = this.pending.splice(0);
    const stateSpan = machine.span('state', machine.plan.parameters.words.state * (this.adamSteps ? 3 : 1));
    const [contents, state] = await machine.read(withValues ? [slots.span, stateSpan] : [slots.span]);
    const { logs, failed } = slots.decode(contents);
    slots.used = 0;
    const done = failed.length > 0 ? steps.findLastIndex(({ firstSlot }) => firstSlot <= failed[0]) : steps.length;
    for (const { rows, firstSlot } of steps.slice(0, done)) {
      const logPartition = this.normalised ? 0 : logs[firstSlot + rows.length];
      for (let i = 0; i < rows.length; i++) this.sumLogProb += logs[firstSlot + i] - logPartition;
    }
    const [failure, ...ignored] = steps.slice(done);
    if (this.adamSteps) this.adamSteps -= steps.slice(done).filter(({ update }) => 'adam' in update).length;
    if (withValues || failure) this.handOver(new Float32Array(state ?? (await machine.read([stateSpan]))[0]));
    if (!failure) return;

    const [batch, { update }] = [gatherRows(this.x, failure.rows), failure];
    this.sumLogProb += batch.rows * ('em' in update ? cpu.emStep(batch, update.em) : cpu.adamStep(batch, update.adam));
    this.noteCpuRows(batch.rows);
    [this.awaitsEach, this.adamSteps] = [true, undefined];
    for (const { rows, update } of ignored) await this.step(rows, update);
    if (withValues && ignored.length > 0) await this.collect(true);
  }

  private handOver(state: Float32Array): void {
    const { cpu, machine, adamSteps } = this;
    // After a step of the CPU's, the device has yet to catch up.
    if (!machine.isCurrent) return;
    const { parameters } = machine.plan;
    const moments: AdamState['moments'] = new Map();
    for (const tensor of parameters.trained) {
      const part = (index: number): Float32Array =>
        parameters.unpack(state.subarray(index * parameters.words.state), tensor);
      cpu.assign(tensor.role.id, part(0));
      if (adamSteps) moments.set(tensor.role.id, [part(1), part(2)]);
    }
    if (adamSteps) cpu.restoreAdam({ step: adamSteps, moments });
    machine.noteAgreement();
  }
}
