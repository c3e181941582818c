import { CircuitError } from '@tensorweave/circuit-core';
import {
  checkInteger,
  checkRows,
  type FusedModel,
  gatherRows,
  inputWithoutKernel,
  isNormalised,
  requireDistribution,
  type Rows,
  sliceRows,
} from '@tensorweave/circuit-core/internal';
import { openGpu, type Span } from './device.js';
import type { Program } from './jobs.js';
import { Machine } from './machine.js';
import { Plan } from './plan.js';
import { type Results, Slots } from './slots.js';
import { GpuTrainer } from './trainer.js';
import { NONE } from './wgsl/kernel.js';

/** The most bytes of rows and results that a query has on the device at once. */
const QUERY_BYTES = 2 ** 26;

/**
 * Runs a fused model's circuit on the GPU. The fused model stays the owner of the values: the device copies them when
 * they have changed, and leaves to it the rows that float32 cannot settle.
 */
export class GpuModel {
  /** How many rows have been left to the CPU. */
  cpuRows = 0;
  private readonly plan?: Plan;
  private readonly normalised: boolean;
  private machine?: Machine;
  private disposed = false;

  private constructor(private readonly cpu: FusedModel) {
    const { circuit } = cpu;
    this.normalised = isNormalised(circuit);
    if (!inputWithoutKernel(circuit)) this.plan = new Plan(circuit);
  }

  /** Rejects if there is no adapter, or the model does not fit it. */
  static async open(cpu: FusedModel): Promise<GpuModel> {
    const model = new GpuModel(cpu);
    try {
      await (await model.connect())?.read([]);
      return model;
    } catch (error) {
      model.dispose();
      throw error;
    }
  }

  /** The logs of the outputs, `[rows, outputs, units]`. */
  forward(x: Rows): Promise<Float64Array> {
    return this.scores(x, false, (rows) => this.cpu.forward(rows));
  }

  async logProb(x: Rows): Promise<Float64Array> {
    requireDistribution(this.cpu.circuit, 'logProb');
    return this.scores(x, !this.normalised, (rows) => this.cpu.logProb(rows));
  }

  async marginals(x: Rows): Promise<{ data: Float32Array; categories: number }> {
    requireDistribution(this.cpu.circuit, 'marginals');
    const machine = await this.connect(x);
    if (!machine || machine.plan.discrete.length === 0) return this.onCpu(x, (rows) => this.cpu.marginals(rows));
    const { forward, startFlows, backward, marginals, perRow, discrete, categories } = machine.plan;
    const programs = [forward, startFlows, backward, marginals];
    const width = x.columns * categories;
    const data = new Float32Array(x.rows * width);
    const partRows = Math.min(machine.capacity(programs), rowsAtOnce(x.columns));
    const exactly = (rows: Rows): Float32Array => this.cpu.marginals(rows).data;
    await this.inParts(x, partRows, data, width, exactly, async (part, into) => {
      const { rows } = part;
      const span = (): Span => machine.span('flows', perRow.marginals * rows, perRow.flows * rows);
      const { failed, more } = await this.run(machine, part, programs, { span });
      discrete.forEach((variable, v) => {
        for (let row = 0, at = v * rows * categories; row < rows; row++, at += categories)
          into.set(more.subarray(at, at + categories), row * width + variable * categories);
      });
      return failed;
    });
    return { data, categories };
  }

  /** What the fused model's method of this name gives, for a circuit of untied tables and weights. */
  async expectedCounts(
    x: Rows,
    options: { observedOnly: true },
  ): Promise<{ counts: Float64Array; sumLogProb: number }> {
    const { cpu } = this;
    const machine = x.rows > 0 ? await this.connect(x) : undefined;
    const exactly = (): ReturnType<FusedModel['expectedCounts']> => this.onCpu(x, () => cpu.expectedCounts(x, options));
    if (!machine) return exactly();
    const { forward, startFlows, backward, counts: count, parameters } = machine.plan;
    const { obstacle, trained, words } = parameters;
    if (obstacle || trained.some(({ role }) => role.kind !== 'simplex' || role.uses.length > 1)) return exactly();
    const { logs, failed, more } = await this.run(machine, x, [forward, startFlows, backward, count], {
      span: () => machine.span('sums', words.sums),
      partition: !this.normalised,
    });
    if (failed.length > 0) return exactly();
    const counts = new Float64Array(words.state);
    for (const { role, job } of trained) {
      const tensor = parameters.of(role.uses[0].layer).counts;
      cpu.countsOf(counts, role.id).set(parameters.unpack(more, { role, job: { ...job, tensor } }));
    }
    return { counts, sumLogProb: logs.reduce((sum, log) => sum + log) };
  }

  /** Puts the rows on the device, for steps of at most `batchSize` of them. Rejects if it cannot train this circuit. */
  async trainer(x: Rows, batchSize: number): Promise<GpuTrainer> {
    requireDistribution(this.cpu.circuit, 'fit');
    checkInteger('batchSize', batchSize, 1);
    const machine = await this.connect(x);
    const obstacle = machine
      ? machine.plan.parameters.obstacle
      : `it has no kernel for ${inputWithoutKernel(this.cpu.circuit)} inputs`;
    if (obstacle) throw new CircuitError(`The GPU cannot train this circuit: ${obstacle}. Use the engine 'fused'.`);
    return new GpuTrainer(machine!, this.cpu, x, batchSize, (rows) => (this.cpuRows += rows));
  }

  /** Frees the device's memory. The fused model is the caller's. */
  dispose(): void {
    this.disposed = true;
    this.machine?.dispose();
  }

  /** The machine, made anew after a failure, or nothing if these rows are the CPU's. */
  private async connect(x?: Rows): Promise<Machine | undefined> {
    if (x) checkRows(x, this.cpu.circuit);
    const gpu = await openGpu();
    if (this.disposed) throw new CircuitError('This model has been disposed. Compile or load it again.');
    if (!this.plan || x?.soft) return undefined;
    if (this.machine?.gpu === gpu && !this.machine.broken) return this.machine;
    this.machine?.dispose();
    return (this.machine = new Machine(gpu, this.plan, this.cpu));
  }

  private async scores(x: Rows, partition: boolean, exactly: (rows: Rows) => Float64Array): Promise<Float64Array> {
    const machine = await this.connect(x);
    if (!machine) return this.onCpu(x, exactly);
    const programs = [machine.plan.forward, machine.plan.score];
    const width = this.outputSize;
    const all = new Float64Array(x.rows * width);
    await this.inParts(x, rowsAtOnce(x.columns + 2 * width + 2), all, width, exactly, async (part, into) => {
      const { logs, failed } = await this.run(machine, part, programs, { partition });
      into.set(logs);
      return failed;
    });
    return all;
  }

  private get outputSize(): number {
    const { layers, outputs } = this.cpu.circuit;
    return outputs.length * layers[outputs[0]].units;
  }

  /** Fills `result`, `width` entries for each row: by `onDevice`, and by `exactly` for the rows at which that fails. */
  private async inParts<Result extends Float32Array | Float64Array>(
    x: Rows,
    partRows: number,
    result: Result,
    width: number,
    exactly: (rows: Rows) => Result,
    onDevice: (part: Rows, into: Result) => Promise<number[]>,
  ): Promise<void> {
    const { version } = this.cpu.host.store;
    const failed: number[] = [];
    for (let start = 0; start < x.rows; start += partRows) {
      const part = sliceRows(x, start, Math.min(x.rows, start + partRows));
      for (const row of await onDevice(part, result.subarray(start * width) as Result)) failed.push(start + row);
    }
    // One answer never mixes two sets of values.
    if (version !== this.cpu.host.store.version) return result.set(this.onCpu(x, exactly));
    if (failed.length === 0) return;
    let redone: Result;
    try {
      redone = this.onCpu(gatherRows(x, failed), exactly);
    } catch (error) {
      exactly(x); // The same error, with the row's own number.
      throw error;
    }
    failed.forEach((row, i) => result.set(redone.subarray(i * width, (i + 1) * width), row * width));
  }

  /** Takes rows through programs. With `partition`, the logs are less that of a row of gaps. */
  private async run(
    machine: Machine,
    x: Rows,
    programs: readonly Program[],
    { partition, span }: { partition?: boolean; span?: () => Span },
  ): Promise<Results & { more: Float32Array }> {
    const { rows } = x;
    let slots: Slots | undefined;
    try {
      machine.checked(() => {
        slots = new Slots(machine.gpu, x, rows + 1, this.outputSize);
        slots.writeRows(x);
        slots.add(rows + (partition ? 1 : 0), (row) => (row < rows ? row : NONE));
      });
      const ofGaps = { programs: [machine.plan.forward, machine.plan.score], firstSlot: rows, rows: partition ? 1 : 0 };
      machine.submit(slots!, [ofGaps, { programs, firstSlot: 0, rows, cotangent: 1 }]);
      const [contents, extra] = await machine.read([slots!.span, ...(span ? [span()] : [])]);
      const [{ logs, failed }, more] = [slots!.decode(contents), new Float32Array(extra)];
      if (!partition) return { logs, failed, more };
      const all = failed.at(-1) === rows ? Array.from({ length: rows }, (_, row) => row) : failed;
      return { logs: logs.subarray(0, rows).map((log) => log - logs[rows]), failed: all, more };
    } finally {
      slots?.dispose();
    }
  }

  private onCpu<Result>(x: Rows, exactly: (rows: Rows) => Result): Result {
    this.cpuRows += x.rows;
    return exactly(x);
  }
}

const rowsAtOnce = (wordsPerRow: number): number => Math.max(1, Math.floor(QUERY_BYTES / 4 / wordsPerRow));
