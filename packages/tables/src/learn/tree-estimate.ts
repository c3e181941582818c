import type { Circuit } from '@tensorweave/circuit-core';
import type { FusedModel, Rows, RunningCounts } from '@tensorweave/circuit-core/internal';
import type { RandomStream } from '@tensorweave/host';
import type { ColumnModel } from '../columns/column-model.js';
import { isNumeric } from '../columns/number-model.js';
import { borrowCounts } from './borrow-counts.js';
import { BinSmoother } from './smooth-bins.js';

/** How far the parameters are drawn from the expected counts. */
export interface Smoothing {
  /** Rows added to each state's transitions, spread evenly. */
  transitions: number;
  /** Rows added to each state's values, spread like the column overall. */
  values: number;
  /** Scales the kernel over the bins of a number. */
  bandwidth: number;
}

/** The first probability that a state passes itself on, and that it gives its prototype's code, beyond noise. */
const START = { sameState: 0.5, prototype: 0.7 };
/** How far two halves of a state lean apart: in their codes, towards their own side's states, and by chance. */
const LEAN = { codes: 0.5, side: 0.5, noise: 0.3 };

/** Of the added rows, a finished tree keeps this share, and borrows so many times as many from similar states. */
const FINISH = { kept: 0.03, borrowed: 2 };
/** Borrowing takes time in the cube of the states, so a tree with more of them keeps its even prior. */
const MOST_BORROWING_STATES = 256;

/** One tensor, whose rows are distributions. */
interface Block {
  states: number;
  width: number;
  /** Set where the tensor gives a column's codes, rather than hidden states. */
  variable?: number;
  smoother?: BinSmoother;
}

/** The parameters of one hidden tree under stepwise EM, with smoothing in the M-step. */
export class TreeEstimate {
  /** The running estimate of the expected counts over all training rows. */
  readonly counts: RunningCounts;
  private readonly blocks = new Map<string, Block>();

  constructor(
    circuit: Circuit,
    private readonly engine: FusedModel,
    columns: readonly ColumnModel[],
    private readonly shares: readonly (readonly number[])[],
  ) {
    const positions = new Map<string, Float64Array>();
    for (const { parameters, variable } of circuit.layers) {
      for (const { id, shape } of (parameters.probs ?? parameters.weight)?.tensors.values() ?? []) {
        const column = columns[variable ?? -1];
        const smoother =
          column && isNumeric(column) && column.codes > 2 ? new BinSmoother(column, shares[variable!]) : undefined;
        this.blocks.set(id, { states: shape[0], width: shape[1], variable, smoother });
        if (smoother) positions.set(id, smoother.positions);
      }
    }
    this.counts = engine.runningCounts(positions);
  }

  /**
   * Starts near a mixture whose state k, in every column, is centred on row k of `prototypes`. States that mean the
   * same throughout the tree let EM pick up at once what ties distant columns together.
   */
  initialise(prototypes: Rows, trainingRows: number, stream: RandomStream): void {
    const all = this.counts.read();
    for (const [id, { states, width, variable }] of this.blocks) {
      const counts = this.engine.countsOf(all, id);
      for (let state = 0; state < states; state++) {
        const row = counts.subarray(state * width, (state + 1) * width);
        let total = 0;
        for (let i = 0; i < width; i++) {
          const noise = -Math.log(stream.uniform());
          total += row[i] = variable === undefined ? noise : (0.5 + noise) * this.shares[variable][i];
        }
        const centre =
          variable === undefined
            ? states > 1
              ? state
              : NaN
            : prototypes.data[(state % prototypes.rows) * prototypes.columns + variable];
        const pull = Number.isNaN(centre) ? 0 : variable === undefined ? START.sameState : START.prototype;
        for (let i = 0; i < width; i++)
          row[i] = (((1 - pull) * row[i]) / total + (i === centre ? pull : 0)) * (trainingRows / states);
      }
    }
    this.counts.absorb(all, { kept: 0, added: 1 });
  }

  /** Starts from a tree with half the units. Each of its states becomes two, which lean to opposite sides. */
  splitFrom(smaller: TreeEstimate, stream: RandomStream): void {
    const [all, known] = [this.counts.read(), smaller.counts.read()];
    const noise = (): number => 2 * stream.uniform() - 1;
    for (const [id, { states, width, variable, smoother }] of this.blocks) {
      const [counts, from] = [this.engine.countsOf(all, id), smaller.engine.countsOf(known, id)];
      const { states: oldStates, width: oldWidth } = smaller.blocks.get(id)!;
      const share = (count: number, first: number, second: number, lean: number): void => {
        counts[first] = (count * (1 + lean)) / 2;
        counts[second] = (count * (1 - lean)) / 2;
      };
      for (let state = 0; state < (variable === undefined ? states : oldStates); state++) {
        const [row, at] = [from.subarray((state % oldStates) * oldWidth).subarray(0, oldWidth), state * width];
        if (variable === undefined) {
          const side = states === 1 ? 0 : state < oldStates ? LEAN.side : -LEAN.side;
          for (let i = 0; i < oldWidth; i++)
            share((row[i] * oldStates) / states, at + i, at + oldWidth + i, side + LEAN.noise * noise());
          continue;
        }
        // A number's halves take its lower and its higher bins.
        const [total, direction] = [row.reduce((sum, count) => sum + count, 1e-30), Math.sign(noise())];
        for (let i = 0, below = 0; i < width; below += row[i++]) {
          const lean = smoother ? direction * ((2 * below + row[i]) / total - 1) : noise();
          share(row[i], at + i, at + oldStates * width + i, LEAN.codes * lean);
        }
      }
    }
    this.counts.absorb(all, { kept: 0, added: 1 });
  }

  /**
   * The parameters of a finished tree, by tensor. The even prior keeps states alive in training, but lets samples jump
   * between kinds of rows that never meet.
   */
  finished(smoothing: Smoothing): Map<string, Float32Array> {
    const { counts, engine } = this;
    const { transitions, values, bandwidth } = smoothing;
    const current = (): Map<string, Float32Array> =>
      new Map(Array.from(this.blocks.keys(), (id) => [id, engine.values(id).slice()]));
    if ([...this.blocks.values()].some(({ states }) => states > MOST_BORROWING_STATES)) return current();
    const [before, all] = [counts.snapshot(), counts.read()];
    for (const [id, { width, variable }] of this.blocks)
      borrowCounts(engine.countsOf(all, id), width, FINISH.borrowed * (variable === undefined ? transitions : values));
    counts.absorb(all, { kept: 0, added: 1 });
    this.maximise({ transitions: FINISH.kept * transitions, values: FINISH.kept * values, bandwidth });
    const parameters = current();
    counts.restore(before);
    this.maximise(smoothing);
    return parameters;
  }

  /** Gives the engine the parameters that the running counts imply. */
  maximise({ transitions, values, bandwidth }: Smoothing): void {
    this.counts.maximise((id, lists) => {
      const { states, width, variable, smoother } = this.blocks.get(id)!;
      smoother?.smooth(lists, states, bandwidth);
      if (variable === undefined) return void lists.prior.fill(transitions / width);
      const shares = this.shares[variable];
      for (let i = 0; i < width; i++) lists.prior[i] = values * shares[i];
    });
  }
}
