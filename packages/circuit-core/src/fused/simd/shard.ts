import { fixedValue } from '../layers/host-layers.js';
import { givesConditionals, goesBackward, type Purpose } from '../row-view.js';
import { strideOf, SUMMARY_ROWS } from './format.js';
import { Block, type Instruction, type Operand } from './instruction.js';
import { addGradient } from './kernels/blend.js';
import type { Semiring } from './kernels/matmul.js';
import { lookupConditional } from './kernels/inputs.js';
import { panelBytes, panelsToRows } from './kernels/panels/panel.js';
import { splitColumns } from './kernels/transpose.js';
import type { StepGraph } from './lower.js';
import type { Action, ParameterBank } from './parameter-bank.js';
import type { ShardLayout } from './shard-view.js';
import type { Slot } from './slots.js';
import type { MatrixRows, Step, Wiring } from './steps.js';

/** What the shards of a pass have in common. */
export interface ShardPlan {
  readonly graph: StepGraph;
  readonly purpose: Purpose;
  readonly bank: ParameterBank;
  /** The rows that a shard has room for, and their columns. */
  readonly rows: number;
  readonly width: number;
  /** Steps whose values are read after the pass. */
  readonly pinned: ReadonlySet<Step>;
  /** Steps that the backward pass computes again instead of keeping them. */
  readonly recomputed: ReadonlySet<Step>;
  /** Done to each slot right after its gradient, which then needs no room beyond the cache. */
  readonly update?: readonly Action[];
  /** Whether to ask for parameters ahead of their use. */
  readonly readsAhead: boolean;
  /** Whether the lanes hold rows, which serves only to score. */
  readonly inPanels?: boolean;
  constant(value: number): number;
}

export function pinnedSteps({ steps, ofLayer, outputs }: StepGraph, purpose: Purpose): Set<Step> {
  if (purpose === 'trace' || purpose === 'traceMax') return new Set(ofLayer.filter(Boolean));
  return new Set([...outputs, ...(purpose === 'posterior' ? steps.filter(({ inputs }) => inputs.length === 0) : [])]);
}

/** Lookups and products that only sums read: next to a sum they cost less than storing them would. */
export function recomputedSteps({ steps }: StepGraph, pinned: ReadonlySet<Step>): Set<Step> {
  const cheap = new Set(
    steps.filter((step) => (step.kind === 'lookup' || step.kind === 'product') && !pinned.has(step)),
  );
  for (const { kind, inputs } of steps)
    if (kind !== 'dense' && kind !== 'sparse') for (const input of inputs) cheap.delete(input);
  return cheap;
}

/** The memory of one share of a batch's rows, and the instructions that work on it. */
export class Shard implements Wiring {
  readonly semiring: Semiring;
  readonly x: Block;
  readonly soft: Block;
  /** For each output, where its gradient is put. */
  readonly seeds: readonly Block[];
  private readonly columns: Block;
  private readonly columnBytes: number;
  private readonly values = new Map<Step, Block>();
  private readonly valuesInPanels = new Map<Step, Block>();
  private readonly gradients = new Map<Step, Block[]>();
  private readonly conditionals: Block[][] = [];
  private updating?: { slot: Slot; block: Block };

  constructor(
    private readonly plan: ShardPlan,
    readonly index: number,
  ) {
    const { graph, purpose, rows, width } = plan;
    this.semiring = purpose === 'traceMax' ? 'max' : 'sum';
    this.x = new Block(4 * rows * width, true);
    this.soft = new Block(4 * rows * width * graph.softCategories, true);
    // Off a power of two, at which the columns would contend for one cache set.
    this.columnBytes = 4 * rows + (plan.inPanels ? 64 : 16);
    this.columns = new Block(this.columnBytes * width);
    this.seeds = goesBackward(purpose) ? graph.outputs.map((output) => this.addGradient(output, true)) : [];
  }

  /** Comes before any step. */
  prologue(): Instruction {
    const { x, columns, columnBytes } = this;
    return splitColumns({ x, width: this.plan.width, columns, columnBytes });
  }

  forward(steps: readonly Step[]): Instruction[] {
    if (!this.plan.inPanels) return steps.map((step) => step.forward(this));
    const instructions: Instruction[] = [];
    for (const step of steps) {
      instructions.push(step.inPanels!(this));
      if (this.plan.pinned.has(step))
        instructions.push(panelsToRows({ width: step.units, from: this.panels(step), out: this.value(step) }));
    }
    return instructions;
  }

  /** Call it on the groups of later stages first. */
  backward(steps: readonly Step[]): Instruction[] {
    return steps.toReversed().flatMap((step) => {
      const [to, ...others] = this.gradients.get(step)!;
      const again = step.inputs.filter((input) => this.plan.recomputed.has(input));
      for (const input of again) this.values.delete(input);
      const before = [...others.map((from) => addGradient({ units: step.units, from, to })), ...this.forward(again)];
      return [...before, ...this.withUpdate(step.backward(this))];
    });
  }

  value(step: Step): Block {
    if (!this.values.has(step)) this.values.set(step, this.block(step, this.plan.pinned.has(step)));
    return this.values.get(step)!;
  }

  panels(step: Step): Block {
    if (!this.valuesInPanels.has(step))
      this.valuesInPanels.set(step, new Block(panelBytes(this.plan.rows, step.units)));
    return this.valuesInPanels.get(step)!;
  }

  words(): Block {
    return new Block(4 * this.plan.rows);
  }

  gradient(step: Step): Block {
    return this.gradients.get(step)![0];
  }

  gradientFor(step: Step): Block {
    return this.addGradient(step, this.plan.pinned.has(step) && !this.gradients.has(step));
  }

  source({ layer }: Slot): { x: Operand; xStride: number } {
    const fixed = fixedValue(layer);
    if (fixed !== undefined) return { x: this.plan.constant(fixed), xStride: 0 };
    return { x: { block: this.columns, offset: this.columnBytes * layer.variable! }, xStride: 4 };
  }

  softSource({ layer }: Slot): { soft: Operand; softStride: number } {
    const bytes = 4 * this.plan.graph.softCategories;
    return { soft: { block: this.soft, offset: bytes * layer.variable! }, softStride: bytes * this.plan.width };
  }

  sums({ slot, row = 0 }: MatrixRows): Operand | undefined {
    if (this.plan.purpose !== 'learn' || !slot?.learns) return undefined;
    const stride = strideOf(slot.layer.units);
    if (!this.plan.update) return this.plan.bank.sums(slot, this.index) + row * stride;
    this.updating ??= { slot, block: new Block((slot.height + SUMMARY_ROWS) * stride) };
    return { block: this.updating.block, offset: row * stride };
  }

  conditional(slot: Slot, table: MatrixRows, step: Step): Instruction[] {
    const { purpose, rows } = this.plan;
    if (!givesConditionals(purpose)) return [];
    const [categories, gradient] = [slot.height, this.gradient(step)];
    const out = new Block(4 * rows * categories, true);
    (this.conditionals[slot.layer.variable!] ??= []).push(out);
    const operands = { units: step.units, ...this.source(slot), gradient, table: table.address, categories, out };
    return [lookupConditional({ ...operands, observedToo: Number(purpose === 'cells') })];
  }

  /** Call it once the program is linked. */
  layOut(): ShardLayout {
    const { graph, pinned, purpose } = this.plan;
    const addresses = (kind: 'value' | 'gradient'): number[] =>
      Array.from(graph.ofLayer, (step) => (pinned.has(step) ? this[kind](step).address : 0));
    return {
      values: addresses('value'),
      derivatives: purpose === 'posterior' ? addresses('gradient') : [],
      conditionals: Array.from(this.conditionals, (blocks = []) => blocks.map(({ address }) => address)),
    };
  }

  /** Follows a step's backward instructions with the update of the slot whose sums they asked for. */
  private withUpdate(backward: Instruction[]): Instruction[] {
    const {
      updating,
      plan: { bank, update },
    } = this;
    this.updating = undefined;
    if (!updating) return backward;
    const act = (action: Action): Instruction[] => bank.instructions(action, updating.slot, updating.block);
    return [...act('clear'), ...backward, ...update!.flatMap(act)];
  }

  private addGradient(step: Step, pinned: boolean): Block {
    const blocks = this.gradients.get(step) ?? [];
    this.gradients.set(step, blocks);
    blocks.push(this.block(step, pinned));
    return blocks[blocks.length - 1];
  }

  /** With a spare vector for what a Kronecker product spills. */
  private block({ units }: Step, pinned: boolean): Block {
    return new Block(this.plan.rows * strideOf(units) + 16, pinned);
  }
}
