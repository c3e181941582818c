import { getHeap } from '@tensorweave/kernels';
import { goesBackward, type RowView } from '../row-view.js';
import type { Rows } from '../rows.js';
import type { Allocations } from './allocations.js';
import type { Instruction } from './instruction.js';
import { STRIP_ROWS } from './kernels/panels/panel.js';
import { Shard, type ShardPlan } from './shard.js';
import { copyRows, type Outputs, readOutputs, type Share, writeSeeds } from './shard-ends.js';
import { Program, type Stage } from './program.js';
import { withReadAhead } from './read-ahead.js';
import type { Schedule } from './schedule.js';
import { type ShardLayout, ShardView } from './shard-view.js';
import type { Workload } from './workload.js';

/** A shard with fewer rows spends its time reading weights. */
export const LEAST_SHARD_ROWS = 16;
/** Reading the weights costs as much as this many more rows. */
const WEIGHT_ROWS = 4;

/** A pass of one shard as plain data: the addresses that JavaScript reads and writes, and the routines that run it. */
export interface PassLayout extends ShardLayout {
  readonly capacity: number;
  readonly rowCount: number;
  readonly x: number;
  /** The gradient of the first output, if the pass goes backward. */
  readonly seed?: number;
  readonly forward: string;
  readonly backward: string;
}

/** A linked program that takes a tile of rows forward, and perhaps backward. It then shows any one of those rows. */
export class Pass {
  /** The most rows in a tile. */
  readonly capacity: number;
  /** Tiles and shards are best cut at multiples of this many rows. */
  private readonly grain: number;
  private readonly shards: Shard[];
  private readonly program: Program;
  private readonly forwardStages: number;
  private tile = { start: 0, count: 0, perShard: 1, threads: 1 };
  private views?: ShardView[];

  constructor(
    private readonly plan: ShardPlan,
    schedule: Schedule,
    shards: number,
    memory: Allocations,
    private readonly workload: Workload,
  ) {
    this.capacity = shards * plan.rows;
    this.grain = plan.inPanels ? STRIP_ROWS : 1;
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

  /** How many of `rows` to take at a time, so that the tiles are of like size. */
  tileFor(rows: number): number {
    return this.grain * Math.ceil(rows / Math.ceil(rows / this.capacity) / this.grain);
  }

  /** Puts the outputs of `count` rows in their place in `logs`, with NaN first in a row that may be inexact. */
  forward(x: Rows, start: number, count: number, logs: Float64Array): void {
    const { graph, rows: shardRows, width } = this.plan;
    const used = Math.min(
      this.shards.length,
      Math.max(Math.floor(count / LEAST_SHARD_ROWS), Math.ceil(count / shardRows)),
    );
    const threads = this.workload.threadsFor(
      graph.cost * (count + WEIGHT_ROWS) * (goesBackward(this.plan.purpose) ? 3 : 1),
    );
    this.tile = { start, count, perShard: this.grain * Math.ceil(count / used / this.grain), threads };
    const [heap, { soft }] = [getHeap(), x];
    this.eachShard((shard, share) => {
      this.program.setRows(shard.index, share.count);
      copyRows(heap, shard.x.address, width, x, share);
      if (!soft) return;
      const factors = { data: soft.data, columns: x.columns * soft.categories };
      copyRows(heap, shard.soft.address, width * soft.categories, factors, share);
    });
    this.program.run(threads, 0, this.forwardStages);
    this.eachShard((shard, share) => readOutputs(heap, this.outputsOf(shard), share, logs));
  }

  /** Differentiates Σ cotangent · logs over the tile's exact rows. No cotangent may exceed 1 in size. */
  backward(logs: Float64Array, cotangent: number | ArrayLike<number>): void {
    const { bank, purpose } = this.plan;
    this.eachShard((shard, share) => {
      if (purpose === 'learn' && share.count > 0) bank.shardsUsed = Math.max(bank.shardsUsed, shard.index + 1);
      const seeds = shard.seeds.map(({ address }) => address);
      writeSeeds(getHeap(), seeds, this.outputsOf(shard), share, logs, cotangent);
    });
    this.program.run(this.tile.threads, this.forwardStages);
  }

  /** `record` names a routine that does what its argument does. */
  layOut(record: (work: () => void) => string): PassLayout {
    const { capacity, program, forwardStages } = this;
    const [shard] = this.shards;
    return {
      capacity,
      rowCount: program.rowCounts,
      x: shard.x.address,
      ...shard.layOut(),
      seed: shard.seeds[0]?.address,
      forward: record(() => program.run(1, 0, forwardStages)),
      backward: record(() => program.run(1, forwardStages)),
    };
  }

  /** Turns to a row of the current tile, by its number in the batch. */
  show(row: number): RowView {
    const { start, perShard } = this.tile;
    this.views ??= this.shards.map((shard) => new ShardView(this.plan.graph.ofLayer, shard.layOut()));
    return this.views[Math.floor((row - start) / perShard)].show(getHeap(), (row - start) % perShard);
  }

  private eachShard(visit: (shard: Shard, share: Share) => void): void {
    const { start, count, perShard } = this.tile;
    for (const shard of this.shards) {
      const before = shard.index * perShard;
      visit(shard, { first: start + before, count: Math.max(0, Math.min(perShard, count - before)) });
    }
  }

  private outputsOf(shard: Shard): Outputs {
    const { outputs } = this.plan.graph;
    return { addresses: outputs.map((output) => shard.value(output).address), units: outputs[0].units };
  }
}
