import { activeTarget, getHeap } from '@tensorweave/kernels';
import type { HostLayers } from '../layers/host-layers.js';
import { givesConditionals, goesBackward, type Purpose } from '../row-view.js';
import { type Rows, widthOf } from '../rows.js';
import type { Allocations } from './allocations.js';
import { HEADER, strideOf } from './format.js';
import { type ShardPlan, pinnedSteps, recomputedSteps } from './shard.js';
import { PANEL_ROWS } from './kernels/panels/panel.js';
import { LeafTables } from './leaf-tables.js';
import { lower, type StepGraph } from './lower.js';
import { type Action, nameOf, ParameterBank } from './parameter-bank.js';
import { LEAST_SHARD_ROWS, Pass } from './pass.js';
import { type Schedule, subtrees, wholeCircuit } from './schedule.js';
import type { Slot } from './slots.js';
import type { MatrixRows } from './steps.js';
import { type Workload, worthOwnSums } from './workload.js';

/** About a core's second-level cache. */
const CACHE_BYTES = 2 ** 20;
/** The most that a pass keeps of its layers' values, whatever the number of rows. */
const KEPT_BYTES = 3 * 2 ** 27;
/** JavaScript takes longer over conditionals than the kernels do, so a larger tile of those would gain nothing. */
const UNREAD_BYTES = 2 ** 23;
/** The rows that a large model takes at a time. */
const LARGE_TILE = 256;
/** The panels that it scores at a time. They pass quickly, so with fewer the reading of its tables would bound them. */
const LARGE_PANELS = 8;

/** A circuit's steps, and how threads divide them: into subtrees, or else into shards of rows. */
interface Division {
  graph: StepGraph;
  subtrees?: Schedule;
  /** Whether many rows are scored in panels. In WebAssembly that would be more code to write at run time, for less gain. */
  hasPanels?: boolean;
}

/** Builds each kind of pass on first use, and keeps what it reads up to date. */
export class SimdEngine {
  readonly bank: ParameterBank;
  private readonly plain: Division;
  private readonly leafTables?: LeafTables;
  private withTables?: Division;
  private withSoftEvidence?: Division;
  private readonly passes = new Map<string, Pass>();
  private readonly onesByUnits = new Map<number, MatrixRows>();
  private readonly constants = new Map<number, number>();
  private scored = { version: -1, rows: 0 };

  constructor(
    private readonly host: HostLayers,
    private readonly memory: Allocations,
    private readonly workload: Workload,
    optimize: boolean,
  ) {
    this.bank = new ParameterBank(host, memory, this.workload);
    this.plain = this.divide(lower(host.circuit, this.bank, { ones: this.ones }));
    this.bank.setShards(this.plain.subtrees ? 1 : workload.threads);
    if (optimize) this.leafTables = new LeafTables(this.bank, memory, this.workload);
  }

  passFor(purpose: Purpose, { rows, soft }: Rows): Pass {
    this.bank.refresh();
    if (soft) return this.pass(purpose, this.softDivision(soft.categories), rows);
    // For cells they are used from the first row on, so that equal rows get equal results.
    const withTables = purpose === 'cells' || (purpose === 'score' && this.doTablesPay(rows));
    return this.pass(purpose, withTables ? this.tableDivision() : this.plain, rows);
  }

  /** With `prepareScoring`, lets other threads derive a large model's weights while this one links its first pass. */
  prepareWithoutValues(): void {
    if (this.isLarge && this.workload.threads > 1) this.bank.linkRefresh();
  }

  prepareScoring(): void {
    if (this.isLarge && this.workload.threads > 1) this.bank.refreshDirect(() => this.pass('score', this.plain, 1));
  }

  /**
   * A pass that takes `rows` as one tile and does `update` to each layer on its way back. That spares a large model
   * a copy of its size in sums, but takes layers that kernels train, each in a single step.
   */
  updatingPass(rows: number, update: readonly Action[]): Pass | undefined {
    const key = nameOf(update);
    if (!this.isLarge || rows > LARGE_TILE || (this.workload.threads > 1 && !this.plain.subtrees)) return undefined;
    if (!this.passes.has(key)) {
      const inOneStep = ({ kind, layer }: Slot): boolean => layer.inputs.length <= (kind === 'mixing' ? 2 : 1);
      if (![...this.bank.slots.values()].every((slot) => !slot.learns || (slot.direct && inOneStep(slot))))
        return undefined;
      this.passes.set(key, this.build('learn', this.plain, { shards: 1, readsAhead: this.readsAhead, update }));
    }
    this.bank.refresh();
    const pass = this.passes.get(key)!;
    return rows <= pass.capacity ? pass : undefined;
  }

  private pass(purpose: Purpose, division: Division, rows: number): Pass {
    const many = rows >= 2 * LEAST_SHARD_ROWS;
    const divides = many && !division.subtrees && (purpose !== 'learn' || worthOwnSums(3 * division.graph.cost * rows));
    const [shards, readsAhead] = [divides ? this.workload.threads : 1, many && this.readsAhead];
    const inPanels = purpose === 'score' && rows >= PANEL_ROWS && division.hasPanels;
    const key = `${purpose} ${shards} ${readsAhead} ${inPanels} ${division === this.plain} ${division.graph.softCategories}`;
    if (!this.passes.has(key)) this.passes.set(key, this.build(purpose, division, { shards, readsAhead, inPanels }));
    return this.passes.get(key)!;
  }

  /** Leaf tables are made once going without them has cost more than they do. */
  private doTablesPay(rows: number): boolean {
    const { version } = this.host.store;
    this.scored = { version, rows: rows + (this.scored.version === version ? this.scored.rows : 0) };
    return this.scored.rows >= 1.5 * (this.leafTables?.breakEvenRows ?? Infinity);
  }

  private tableDivision(): Division {
    const { leafTables, host } = this;
    if (!leafTables || leafTables.breakEvenRows === Infinity) return this.plain;
    this.withTables ??= this.divide(lower(host.circuit, this.bank, { ones: this.ones, leafTable: leafTables.add }));
    leafTables.refresh(host.store.version);
    return this.withTables;
  }

  private softDivision(softCategories: number): Division {
    if (this.withSoftEvidence) return this.withSoftEvidence;
    const graph = lower(this.host.circuit, this.bank, { ones: this.ones, softCategories });
    // The bank has sums for as many shards as the plain division takes.
    return (this.withSoftEvidence = { graph, subtrees: this.plain.subtrees && wholeCircuit(graph) });
  }

  private get isLarge(): boolean {
    return this.bank.bytes > 4 * CACHE_BYTES;
  }

  private get readsAhead(): boolean {
    return this.isLarge && activeTarget().name === 'native';
  }

  /** In shards every thread reads all weights and has its own sums, which only a small model can afford. */
  private divide(graph: StepGraph): Division {
    return {
      graph,
      hasPanels: activeTarget().name === 'native' && graph.steps.every(({ inPanels }) => inPanels),
      subtrees: this.isLarge && this.workload.threads > 1 ? subtrees(graph, this.workload.threads) : undefined,
    };
  }

  private build(
    purpose: Purpose,
    { graph, subtrees }: Division,
    {
      shards,
      readsAhead,
      inPanels,
      update,
    }: Pick<ShardPlan, 'readsAhead' | 'inPanels' | 'update'> & { shards: number },
  ): Pass {
    const pinned = pinnedSteps(graph, purpose);
    const recomputed = recomputedSteps(graph, pinned);
    const kept = goesBackward(purpose) ? graph.steps.filter((step) => !recomputed.has(step)) : [...pinned];
    const width = widthOf(this.host.circuit);
    const widest = graph.steps.reduce((most, { units }) => Math.max(most, units), 0);
    const tables = givesConditionals(purpose)
      ? [...this.bank.slots.values()].filter(({ kind }) => kind === 'table')
      : [];
    const inputBytes = tables.reduce((bytes, { height }) => bytes + 4 * height, 4 * width * (1 + graph.softCategories));
    const rowBytes = kept.reduce((bytes, { units }) => bytes + strideOf(units), inputBytes + 4 * strideOf(widest));
    // A small model keeps its rows in the cache; a large one needs many rows for each reading of its weights.
    // One that is large only by the number of its layers has few weights in each, and would waste memory on more rows.
    // Each tile on its way back transposes the weights, which takes more rows to pay for in wide layers.
    const least = goesBackward(purpose) && widest >= 32 ? 128 : 64;
    const wanted = this.isLarge
      ? Math.min(LARGE_TILE, Math.max(32, Math.ceil(widest ** 2 / 4)))
      : Math.min(512, Math.max(least, Math.floor(CACHE_BYTES / rowBytes)));
    const room = Math.floor(KEPT_BYTES / (shards * rowBytes));
    const unread = givesConditionals(purpose) ? Math.max(LEAST_SHARD_ROWS, Math.floor(UNREAD_BYTES / rowBytes)) : room;
    const panels = Math.min(this.isLarge ? LARGE_PANELS : 2, Math.ceil(widest / 2), Math.floor(room / PANEL_ROWS));
    inPanels &&= panels > 0;
    const rows = inPanels ? panels * PANEL_ROWS : Math.max(1, Math.min(wanted, room, unread));
    const plan = {
      readsAhead,
      inPanels,
      graph,
      purpose,
      bank: this.bank,
      rows,
      width,
      pinned,
      recomputed,
      update,
      constant: this.constant,
    };
    return new Pass(plan, subtrees ?? wholeCircuit(graph), shards, this.memory, this.workload);
  }

  private readonly ones = (units: number): MatrixRows => {
    if (!this.onesByUnits.has(units)) {
      const address = this.memory.allocate(strideOf(units));
      getHeap()
        .floats(address + HEADER, units)
        .fill(1);
      this.onesByUnits.set(units, { address });
    }
    return this.onesByUnits.get(units)!;
  };

  private readonly constant = (value: number): number => {
    if (!this.constants.has(value)) {
      const address = this.memory.allocate(4);
      getHeap().f32[address / 4] = value;
      this.constants.set(value, address);
    }
    return this.constants.get(value)!;
  };
}
