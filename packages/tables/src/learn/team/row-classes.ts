import type { RandomStream } from '@tensorweave/host';
import type { ColumnModel } from '../../columns/column-model.js';
import { coarseLevels } from '../shape/choose-tree.js';
import type { RowList } from '../shared-work.js';

/** The classes are learned from so many rows, in levels that the fewest rows of a class can fill. */
const ROWS = { learned: 3000, ofClass: 500, atOnce: 4096 };
const STEPS = 12;
const ADDED_ROWS = { toLevel: 0.5, toCode: 20 };

/**
 * A latent class model: within a class, the variables' coarse levels are independent. It is plain JavaScript, so that the
 * processes of a shared fit divide the rows alike whatever their kernels round.
 */
export class RowClasses {
  /** By variable and code, a row of `logs`. The last row is that of a gap. */
  private readonly slots: Int32Array[];
  private readonly gap: number;
  /** By row and class, log p(level | class). The row of a gap stays 0. */
  private readonly logs: Float64Array;
  private readonly logShares: Float64Array;

  /** The listed rows are in random order. */
  constructor(
    private readonly variables: readonly ColumnModel[],
    readonly count: number,
    { store, rows }: RowList,
    private readonly stream: RandomStream,
  ) {
    let size = 0;
    this.slots = variables.map((variable) => {
      const own = Int32Array.from(coarseLevels(variable, ROWS.ofClass), (level) => size + level);
      size = Math.max(...own) + 1;
      return own;
    });
    this.gap = size;
    [this.logs, this.logShares] = [new Float64Array((size + 1) * count), new Float64Array(count)];
    const learned = this.slotsOf({ store, rows: rows.subarray(0, ROWS.learned) });
    for (let step = 0; step < STEPS; step++) this.improve(learned, step === 0);
  }

  /** Draws a class for each row, and gives the rows of each class in their order. Classes that meet thus overlap. */
  divide({ store, rows }: RowList): Int32Array[] {
    const parts = Array.from({ length: this.count }, (): number[] => []);
    for (let start = 0; start < rows.length; start += ROWS.atOnce) {
      const some = rows.subarray(start, start + ROWS.atOnce);
      const slots = this.slotsOf({ store, rows: some });
      some.forEach((row, i) => parts[this.draw(slots, i)].push(row));
    }
    return parts.map((part) => Int32Array.from(part));
  }

  /** By part and variable, the shares of the codes. A code with few rows is divided among the parts as its level is. */
  sharesIn(parts: readonly RowList[]): number[][][] {
    const total = parts.reduce((sum, { rows }) => sum + rows.length, 0);
    const zeros = (): { ofCodes: Float64Array[]; ofSlots: Float64Array } => ({
      ofCodes: this.variables.map(({ codes }) => new Float64Array(codes)),
      ofSlots: new Float64Array(this.gap),
    });
    const all = zeros();
    const counted = parts.map(({ store, rows }) => {
      const own = zeros();
      const { data, columns } = store.gather(rows);
      for (let at = 0; at < data.length; at++) if (data[at] >= 0) own.ofCodes[at % columns][data[at]]++;
      own.ofCodes.forEach((counts, variable) =>
        counts.forEach((count, code) => {
          all.ofCodes[variable][code] += count;
          for (const { ofSlots } of [own, all]) ofSlots[this.slots[variable][code]] += count;
        }),
      );
      return own;
    });
    return counted.map((own, part) =>
      this.variables.map(({ shares }, variable) => {
        const weights = shares.map((share, code) => {
          const slot = this.slots[variable][code];
          const ofLevel = (own.ofSlots[slot] + parts[part].rows.length / total) / (all.ofSlots[slot] + 1);
          const added = ADDED_ROWS.toCode;
          return (share * (own.ofCodes[variable][code] + added * ofLevel)) / (all.ofCodes[variable][code] + added);
        });
        const sum = weights.reduce((a, b) => a + b);
        return weights.map((weight) => weight / sum);
      }),
    );
  }

  /** By row and variable, where its entries of `logs` start. */
  private slotsOf({ store, rows }: RowList): Int32Array {
    const { data, columns } = store.gather(rows);
    const slots = new Int32Array(data.length);
    for (let at = 0; at < data.length; at++)
      slots[at] = this.count * (data[at] >= 0 ? this.slots[at % columns][data[at]] : this.gap);
    return slots;
  }

  /** A step of stochastic EM. The first one starts each class from a single row. */
  private improve(slots: Int32Array, isFirst: boolean): void {
    const { count, logs, logShares } = this;
    const columns = this.variables.length;
    const [counts, sizes] = [logs.map(() => ADDED_ROWS.toLevel), logShares.map(() => 1)];
    for (let row = 0; row < (isFirst ? count : slots.length / columns); row++) {
      const drawn = isFirst ? row : this.draw(slots, row);
      sizes[drawn]++;
      for (let at = row * columns; at < (row + 1) * columns; at++) counts[slots[at] + drawn]++;
    }
    sizes.forEach((size, each) => {
      logShares[each] = Math.log(size);
      for (const own of this.slots) {
        const places = [...new Set(own)].map((slot) => slot * count + each);
        const total = places.reduce((sum, at) => sum + counts[at], 0);
        for (const at of places) logs[at] = Math.log(counts[at] / total);
      }
    });
  }

  /** By the Gumbel-max trick. */
  private draw(slots: Int32Array, row: number): number {
    const { count, logs } = this;
    const columns = this.variables.length;
    let [drawn, greatest] = [0, -Infinity];
    for (let each = 0; each < count; each++) {
      let log = this.logShares[each];
      for (let at = row * columns, end = at + columns; at < end; at++) log += logs[slots[at] + each];
      log -= Math.log(-Math.log(this.stream.uniform()));
      if (log > greatest) [drawn, greatest] = [each, log];
    }
    return drawn;
  }
}
