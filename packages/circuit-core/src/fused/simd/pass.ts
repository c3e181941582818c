import { getHeap } from '@tensorweave/kernels';
import { type Factors, goesBackward, type RowView } from '../row-view.js';
import type { Rows } from '../rows.js';
import type { Allocations } from './allocations.js';
import { GRADIENT_UNIT, HEADER, SCALE, strideOf, TOLERANCE } from './format.js';
import { MatrixView } from './hosted-slots.js';
import type { Instruction } from './instruction.js';
import { Shard, type ShardPlan } from './shard.js';
import { Program, type Stage } from './program.js';
import { withReadAhead } from './read-ahead.js';
import type { Schedule } from './schedule.js';
import type { Workload } from './workload.js';

/** A shard with fewer rows spends its time reading weights. */
export const LEAST_SHARD_ROWS = 16;
/** Reading the weights costs as much as this many more rows. */
const WEIGHT_ROWS = 4;

/** A pass of one shard as plain data: the addresses that JavaScript reads and writes, and the routines that run it. */
export interface PassLayout {
  readonly capacity: number;
  readonly rowCount: number;
  readonly x: number;
  /** By layer, and 0 where the pass keeps none. */
  readonly values: readonly number[];
  readonly derivatives: readonly number[];
  /** The gradient of the first output, if the pass goes backward. */
  readonly seed?: number;
  readonly forward: string;
  readonly backward: string;
}

/** A linked program that takes a tile of rows forward, and perhaps backward. It then shows any one of those rows. */
export class Pass implements RowView {
  /** The most rows in a tile. */
  readonly capacity: number;
  private readonly shards: Shard[];
  private readonly program: Program;
  private readonly forwardStages: number;
  private tile = { start: 0, count: 0, perShard: 1, threads: 1 };
  private shown = { shard: 0, row: 0 };

  constructor(
    private readonly plan: ShardPlan,
    schedule: Schedule,
    shards: number,
    memory: Allocations,
    private readonly workload: Workload,
  ) {
    this.capacity = shards * plan.rows;
    this.shards = Array.from({ length: shards }, (_, index) => new Shard(plan, index));
    const prepare = plan.readsAhead ? withReadAhead : (instructions: Instruction[]) => instructions;
    const stages = (order: Schedule, direction: 'forward' | 'backward'): Stage[] =>
      order.map((groups) =>
        this.shards.flatMap((shard) =>
          groups.map((steps) => ({ shard: shard.index, instructions: prepare(shard[direction](steps)) })),
        ),
      );
    const forward = stages(schedule, 'forward');
    // A shard's only task can begin with its prologue; several must wait for it.
    if (schedule[0].length > 1) forward.unshift(this.shards.map(({ index }) => ({ shard: index, instructions: [] })));
    forward[0] = forward[0].map(({ shard, instructions }) => ({
      shard,
      instructions: [this.shards[shard].prologue(), ...instructions],
    }));
    const backward = goesBackward(plan.purpose) ? stages(schedule.toReversed(), 'backward') : [];
    this.forwardStages = forward.length;
    this.program = new Program([...forward, ...backward], shards, memory);
    // No instruction reads the gradient of an output that has nothing to learn, but it still gets written.
    for (const { seeds } of this.shards) for (const seed of seeds) seed.address ||= memory.allocate(seed.bytes);
  }

  /** Puts the outputs of `count` rows in their place in `logs`, with NaN first in a row that may be inexact. */
  forward(x: Rows, start: number, count: number, logs: Float64Array): void {
    const { graph, rows: shardRows } = this.plan;
    const used = Math.min(
      this.shards.length,
      Math.max(Math.floor(count / LEAST_SHARD_ROWS), Math.ceil(count / shardRows)),
    );
    const threads = this.workload.threadsFor(
      graph.cost * (count + WEIGHT_ROWS) * (goesBackward(this.plan.purpose) ? 3 : 1),
    );
    this.tile = { start, count, perShard: Math.ceil(count / used), threads };
    this.eachShard((shard, first, rows) => {
      this.program.setRows(shard.index, rows);
      this.copyRows(x, 1, first, rows, shard.x.address);
      if (x.soft) this.copyRows({ ...x, data: x.soft.data }, x.soft.categories, first, rows, shard.soft.address);
    });
    this.program.run(threads, 0, this.forwardStages);
    this.eachShard((shard, first, rows) => this.readOutputs(shard, first, rows, logs));
  }

  /** Differentiates Σ cotangent · logs over the tile's exact rows. No cotangent may exceed 1 in size. */
  backward(logs: Float64Array, cotangent: number | ArrayLike<number>): void {
    const {
      bank,
      graph: { outputs },
      purpose,
    } = this.plan;
    const [{ units }, { f32 }] = [outputs[0], getHeap()];
    this.eachShard((shard, first, rows) => {
      if (purpose === 'learn' && rows > 0) bank.shardsUsed = Math.max(bank.shardsUsed, shard.index + 1);
      outputs.forEach((output, o) => {
        const [values, seeds] = [shard.value(output), shard.seeds[o]].map(
          ({ address }) => new MatrixView(address, units),
        );
        for (let row = 0; row < rows; row++) {
          const at = (first + row) * outputs.length * units;
          for (let k = units; k % 4; k++) f32[seeds.start(row) + k] = 0;
          for (let k = 0; k < units; k++) {
            const weight = typeof cotangent === 'number' ? cotangent : cotangent[at + o * units + k];
            f32[seeds.start(row) + k] = Number.isNaN(logs[at])
              ? 0
              : (weight * GRADIENT_UNIT) / f32[values.start(row) + k];
          }
        }
      });
    });
    this.program.run(this.tile.threads, this.forwardStages);
  }

  /** `record` names a routine that does what its argument does. */
  layOut(record: (work: () => void) => string): PassLayout {
    const { capacity, program, forwardStages } = this;
    const [[shard], { graph, pinned, purpose }] = [this.shards, this.plan];
    const addresses = (kind: 'value' | 'gradient'): number[] =>
      Array.from(graph.ofLayer, (step) => (pinned.has(step) ? shard[kind](step).address : 0));
    return {
      capacity,
      rowCount: program.rowCounts,
      x: shard.x.address,
      values: addresses('value'),
      derivatives: goesBackward(purpose) ? addresses('gradient') : [],
      seed: shard.seeds[0]?.address,
      forward: record(() => program.run(1, 0, forwardStages)),
      backward: record(() => program.run(1, forwardStages)),
    };
  }

  /** Turns to a row of the current tile, by its number in the batch. */
  show(row: number): RowView {
    const { start, perShard } = this.tile;
    this.shown = { shard: Math.floor((row - start) / perShard), row: (row - start) % perShard };
    return this;
  }

  weigh(
    quantity: 'values' | 'derivatives',
    layers: readonly number[],
    factors: Factors,
    at: number,
    out: Float64Array,
    onlyUnit?: number,
  ): number {
    const [shard, { f32 }] = [this.shards[this.shown.shard], getHeap()];
    let highest = -Infinity;
    if (layers.length > 1) for (const layer of layers) highest = Math.max(highest, this.scaleOf(quantity, layer));
    let size = 0;
    for (const layer of layers) {
      const step = this.plan.graph.ofLayer[layer];
      const { address } = quantity === 'values' ? shard.value(step) : shard.gradient(step);
      const start = (address + this.shown.row * strideOf(step.units) + HEADER) / 4 + (onlyUnit ?? 0);
      const alignment = layers.length > 1 ? 2 ** (this.scaleOf(quantity, layer) - highest) : 1;
      const count = onlyUnit === undefined ? step.units : 1;
      for (let i = 0; i < count; i++, size++) out[size] = f32[start + i] * factors.values[at + size] * alignment;
    }
    return size;
  }

  logValue(layer: number, unit: number): number {
    const step = this.plan.graph.ofLayer[layer];
    const row = this.shards[this.shown.shard].value(step).address + this.shown.row * strideOf(step.units);
    const { f32, f64 } = getHeap();
    return Math.log(f32[(row + HEADER) / 4 + unit]) + f64[(row + SCALE) / 8] * Math.LN2;
  }

  private scaleOf(quantity: 'values' | 'derivatives', layer: number): number {
    const step = this.plan.graph.ofLayer[layer];
    const address = this.shards[this.shown.shard].value(step).address + this.shown.row * strideOf(step.units);
    return getHeap().f64[(address + SCALE) / 8] * (quantity === 'values' ? 1 : -1);
  }

  private eachShard(visit: (shard: Shard, first: number, rows: number) => void): void {
    const { start, count, perShard } = this.tile;
    for (const shard of this.shards) {
      const before = shard.index * perShard;
      visit(shard, start + before, Math.max(0, Math.min(perShard, count - before)));
    }
  }

  /** Each of x's cells has `depth` numbers. */
  private copyRows(x: Rows, depth: number, first: number, rows: number, address: number): void {
    const [{ data }, columns, width, { f32 }] = [x, x.columns * depth, this.plan.width * depth, getHeap()];
    if (columns === width) return f32.set(data.subarray(first * width, (first + rows) * width), address / 4);
    for (let row = 0; row < rows; row++) {
      for (let v = 0; v < width; v++) f32[address / 4 + row * width + v] = data[(first + row) * columns + v];
    }
  }

  private readOutputs(shard: Shard, first: number, rows: number, logs: Float64Array): void {
    const { outputs } = this.plan.graph;
    const [{ units }, { f32 }] = [outputs[0], getHeap()];
    outputs.forEach((output, o) => {
      const matrix = new MatrixView(shard.value(output).address, units);
      for (let row = 0; row < rows; row++) {
        const at = (first + row) * outputs.length * units;
        let exact = true;
        for (let k = 0; k < units; k++) {
          const value = f32[matrix.start(row) + k];
          logs[at + o * units + k] = Math.log(value) + matrix.scale(row) * Math.LN2;
          exact &&= matrix.error(row) < TOLERANCE * value;
        }
        if (!exact) logs[at] = NaN;
      }
    });
  }
}
