import { CircuitError, show } from '../../errors.js';
import { emRoles } from '../../symbolic/em-roles.js';
import type { Evaluator } from '../evaluator.js';
import type { Rows } from '../rows.js';
import { KernelCounts } from '../simd/kernel-counts.js';
import { LEAST_COUNT, type List, LISTS } from '../simd/kernels/running-counts.js';
import type { CountOptions, Em } from './em.js';

/**
 * How a `[units, width]` tensor's counts become its probabilities. Each list has `width` entries, and a unit's
 * probability of j is in proportion to prior[j] + count[j]. If the tensor has positions, it is in proportion to
 * prior[j] + own[j] · count[j] + borrowed[j] · Σᵢ count[i] · (the product of the decays after the lesser of i and j, up
 * to the greater).
 */
export interface CountSmoothing extends Readonly<Record<List, Float32Array>> {
  /** With positions: Σ count · (position − its unit's mean position)². `totals` then has the counts of all units. */
  readonly scatter: number;
}

/** The running counts become `kept` times themselves plus `added` times a batch's. */
export interface Blend {
  kept: number;
  added: number;
}

/** Where the counts are held, and the arithmetic on them. */
export interface CountHolder {
  /** Counts, lists and scatters as one array. Lent. */
  state(): Float32Array;
  /** A tensor's `LISTS` end to end, and its scatter. Lent. */
  lists(id: string): Float32Array;
  absorb(countsOf: (id: string) => Float64Array, blend: Blend): void;
  read(id: string, into: Float64Array): void;
  estimate(): void;
}

/** Stepwise EM (Cappé and Moulines, 2009): a moving average of the expected counts, and a smoothed estimate from it. */
export class RunningCounts {
  private readonly ids: readonly string[];
  private readonly holder: CountHolder;

  /** `positions` are for the tensors whose entries lie along a line, and so can share their counts. */
  constructor(
    evaluator: Evaluator,
    private readonly em: Em,
    positions: ReadonlyMap<string, ArrayLike<number>>,
  ) {
    const roles = emRoles(evaluator.circuit);
    const odd = roles.find(
      ({ kind, link, uses, indices }) => kind !== 'simplex' || link !== 'identity' || uses.length > 1 || indices,
    );
    if (odd) throw new CircuitError(`Running counts need untied, dense probabilities, which ${show(odd.id)} is not.`);
    const [ids, blurred] = [roles.map(({ id }) => id), new Set(positions.keys())];
    const bank = evaluator.simd?.bank;
    this.ids = ids;
    this.holder =
      bank && ids.every((id) => bank.trained.has(id))
        ? new KernelCounts(bank, blurred)
        : new HostCounts(evaluator, ids, blurred);
    for (const [id, list] of positions) smoothingIn(this.holder.lists(id)).positions.set(list);
  }

  /** A copy, laid out as `expectedCounts` gives them. */
  read(): Float64Array {
    const counts = new Float64Array(this.em.size);
    for (const id of this.ids) this.holder.read(id, this.em.countsOf(counts, id));
    return counts;
  }

  absorb(counts: Float64Array, blend: Blend): void {
    this.holder.absorb((id) => this.em.countsOf(counts, id), blend);
  }

  /** Absorbs the expected counts of `x`, which as a rule never leave the kernels. Gives the sum of its `logProb`. */
  absorbRows(x: Rows, blend: Blend, options: CountOptions = {}): number {
    const { holder } = this;
    const inKernels = holder instanceof KernelCounts;
    const { stayed, counts, sumLogProb } = this.em.count(x, options, inKernels);
    if (inKernels && stayed) holder.absorbSums(blend, options.observedOnly);
    else this.absorb(counts(), blend);
    return sumLogProb;
  }

  /** Gives the model the estimate. `smooth` fills in each tensor's lists, which it must not keep. */
  maximise(smooth: (id: string, smoothing: CountSmoothing) => void): void {
    for (const id of this.ids) smooth(id, smoothingIn(this.holder.lists(id)));
    this.holder.estimate();
  }

  /** `into` is an earlier snapshot to write over. */
  snapshot(into?: Float32Array): Float32Array {
    into?.set(this.holder.state());
    return into ?? this.holder.state().slice();
  }

  restore(snapshot: Float32Array): void {
    this.holder.state().set(snapshot);
  }
}

function smoothingIn(lists: Float32Array): CountSmoothing {
  const width = (lists.length - 1) / LISTS.length;
  const [positions, totals, prior, own, borrowed, decays] = LISTS.map((_, i) =>
    lists.subarray(i * width, (i + 1) * width),
  );
  return { positions, totals, prior, own, borrowed, decays, scatter: lists[lists.length - 1] };
}

/** The same in JavaScript, for a model without kernels. */
class HostCounts implements CountHolder {
  private readonly all: Float32Array;
  private readonly tensors = new Map<string, { counts: Float32Array; lists: Float32Array; width: number }>();

  constructor(
    private readonly evaluator: Evaluator,
    ids: readonly string[],
    private readonly blurred: ReadonlySet<string>,
  ) {
    const shapes = ids.map((id) => evaluator.circuit.tensors.get(id)!.shape);
    this.all = new Float32Array(shapes.reduce((size, [units, width]) => size + (units + LISTS.length) * width + 1, 0));
    let end = 0;
    const take = (size: number): Float32Array => this.all.subarray(end, (end += size));
    shapes.forEach(([units, width], i) =>
      this.tensors.set(ids[i], { counts: take(units * width), lists: take(LISTS.length * width + 1), width }),
    );
  }

  state(): Float32Array {
    return this.all;
  }

  lists(id: string): Float32Array {
    return this.tensors.get(id)!.lists;
  }

  absorb(countsOf: (id: string) => Float64Array, { kept, added }: Blend): void {
    for (const [id, { counts, lists, width }] of this.tensors) {
      countsOf(id).forEach((count, i) => (counts[i] = Math.max(kept * counts[i] + added * count, LEAST_COUNT)));
      if (!this.blurred.has(id)) continue;
      const { positions, totals } = smoothingIn(lists);
      let scatter = 0;
      totals.fill(0);
      for (let start = 0; start < counts.length; start += width) {
        const unit = counts.subarray(start, start + width);
        const sum = (of: (position: number) => number): number =>
          unit.reduce((total, count, j) => total + count * of(positions[j]), 0);
        const mean = sum((position) => position) / sum(() => 1);
        scatter += sum((position) => (position - mean) ** 2);
        unit.forEach((count, j) => (totals[j] += count));
      }
      lists[lists.length - 1] = scatter;
    }
  }

  read(id: string, into: Float64Array): void {
    into.set(this.tensors.get(id)!.counts);
  }

  estimate(): void {
    for (const [id, { counts, lists, width }] of this.tensors) {
      const { prior, own, borrowed, decays } = smoothingIn(lists);
      const values = Float64Array.from(counts);
      for (let start = 0; start < values.length; start += width) {
        const unit = values.subarray(start, start + width);
        if (this.blurred.has(id)) {
          for (let j = 1; j < width; j++) unit[j] += unit[j - 1] * decays[j];
          for (let j = width - 1, after = 0; j >= 0; after = (after + counts[start + j]) * decays[j--])
            unit[j] = own[j] * counts[start + j] + borrowed[j] * (unit[j] + after);
        }
        const total = unit.reduce((sum, weight, j) => sum + weight + prior[j], 0);
        unit.forEach((weight, j) => (unit[j] = (weight + prior[j]) / total));
      }
      this.evaluator.host.store.assign(id, values);
    }
  }
}
