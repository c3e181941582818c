import type { Rows } from '@tensorweave/circuit-core/internal';
import { RandomStream } from '@tensorweave/host';
import type { Relations, ValueRows } from '../relations/relations.js';
import { isEmptyRow } from './row-sample.js';

const GAP = 0xffff;
/** So many rows are gathered behind the stored ones, and then made floats in one call. That is four times a loop's speed. */
const STAGED_ROWS = 64;

/** The codes of the variables, at two bytes each. Where more rows come than it has room for, it keeps a uniform sample. */
export class CodeStore {
  rows = 0;
  /** How many rows with a value were offered. */
  offered = 0;
  readonly columns: number;
  private logShares = 0;
  private hasGaps = false;
  private readonly codes: Uint16Array;
  /** By row, how many were offered before it. Until the room is full, that is the row itself. */
  private positions?: Int32Array;
  private buffer = new Float32Array(0);
  private readonly stream = new RandomStream(0);

  constructor(
    private readonly relations: Relations,
    private readonly room: number,
  ) {
    this.columns = relations.variables.length;
    this.codes = new Uint16Array((room + STAGED_ROWS) * this.columns);
  }

  static of(relations: Relations, rows: ValueRows): CodeStore {
    const store = new CodeStore(relations, rows.codes.rows);
    store.add(rows);
    return store;
  }

  /** What to add to the circuit's mean log-probability to get the mean log-density in the table's own units. */
  get meanLogShare(): number {
    return this.logShares / this.offered || 0;
  }

  add(run: ValueRows): void {
    const { columns, codes, room } = this;
    const logShares = new Float64Array(run.codes.rows);
    const { data, rows } = this.relations.encode(run, logShares, true);
    this.hasGaps ||= data.includes(NaN);
    for (let row = 0; row < rows; row++) {
      this.logShares += logShares[row];
      if (isEmptyRow(run, row)) continue;
      const slot = ++this.offered <= room ? this.rows++ : Math.floor(this.stream.uniform() * this.offered);
      if (slot >= room) continue;
      if (this.offered > room) (this.positions ??= this.allRows())[slot] = this.offered - 1;
      for (let v = 0, at = row * columns; v < columns; v++)
        codes[slot * columns + v] = data[at + v] >= 0 ? data[at + v] : GAP;
    }
  }

  allRows(): Int32Array {
    return new Int32Array(this.rows).map((_, row) => row);
  }

  /** For each listed row, how many were offered before it. */
  positionsOf(rows: Int32Array): Int32Array {
    const { positions } = this;
    return positions ? rows.map((row) => positions[row]) : rows;
  }

  /** The listed rows as the circuit takes them, in a buffer that the next call overwrites. */
  gather(rows: Int32Array): Rows {
    const { columns, codes, room } = this;
    if (this.buffer.length < rows.length * columns) this.buffer = new Float32Array(rows.length * columns);
    const data = this.buffer.subarray(0, rows.length * columns);
    const stage = room * columns;
    for (let first = 0; first < rows.length; first += STAGED_ROWS) {
      const count = Math.min(STAGED_ROWS, rows.length - first);
      // A loop this short has many rows on their way from memory at once, where the copies would wait for each.
      for (let i = 0; i < count; i++) {
        const from = rows[first + i] * columns;
        codes[stage + i] = codes[from] | codes[from + (columns >> 1)] | codes[from + columns - 1];
      }
      for (let i = 0; i < count; i++) {
        const from = rows[first + i] * columns;
        codes.copyWithin(stage + i * columns, from, from + columns);
      }
      data.set(codes.subarray(stage, stage + count * columns), first * columns);
    }
    if (this.hasGaps) for (let at = 0; at < data.length; at++) if (data[at] === GAP) data[at] = NaN;
    return { data, rows: rows.length, columns };
  }
}
