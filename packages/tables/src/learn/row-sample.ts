import { random, RandomStream } from '@tensorweave/host';
import type { ValueRows } from '../relations/relations.js';
import { pickRows } from '../structures/structure.js';

const MOST_ROWS = 20_000;
const MOST_CELLS = 2 ** 21;

export const sampleRoom = (columns: number): number => Math.min(MOST_ROWS, Math.floor(MOST_CELLS / columns));

/** Rows with their values, in random order. Relations and the members beside the hidden trees are learned from them. */
export interface RowSample extends ValueRows {
  /** By row, how many rows with a value came before it. */
  readonly positions: Int32Array;
}

export function isEmptyRow({ codes: { data, columns } }: ValueRows, row: number): boolean {
  for (let at = row * columns; at < (row + 1) * columns; at++) if (data[at] === data[at]) return false;
  return true;
}

export function subset({ values, codes }: ValueRows, rows: ArrayLike<number>): ValueRows {
  const pick = (own: Float64Array): Float64Array => {
    const picked = new Float64Array(rows.length);
    for (let i = 0; i < rows.length; i++) picked[i] = own[rows[i]];
    return picked;
  };
  return { values: values.map(pick), codes: pickRows(codes, rows) };
}

export function firstRows(rows: ValueRows, most: number): ValueRows {
  const { values, codes } = rows;
  if (codes.rows <= most) return rows;
  const data = codes.data.subarray(0, most * codes.columns);
  return { values: values.map((own) => own.subarray(0, most)), codes: { ...codes, data, rows: most } };
}

/** Keeps a uniform sample of the rows that have a value. */
export class RowSampler {
  private offered = 0;
  private readonly sample: RowSample;
  private readonly stream = new RandomStream(1);

  constructor(
    columns: number,
    private readonly room: number,
  ) {
    this.sample = {
      values: Array.from({ length: columns }, () => new Float64Array(room)),
      codes: { data: new Float32Array(room * columns), rows: room, columns },
      positions: new Int32Array(room),
    };
  }

  add(run: ValueRows): void {
    const { values, codes, positions } = this.sample;
    for (let row = 0; row < run.codes.rows; row++) {
      if (isEmptyRow(run, row)) continue;
      const slot = this.offered < this.room ? this.offered : Math.floor(this.stream.uniform() * (this.offered + 1));
      this.offered++;
      if (slot >= this.room) continue;
      positions[slot] = this.offered - 1;
      for (let column = 0; column < values.length; column++) {
        values[column][slot] = run.values[column][row];
        codes.data[slot * values.length + column] = run.codes.data[row * values.length + column];
      }
    }
  }

  finish(): RowSample {
    const order = random.permutation(0, Math.min(this.offered, this.room));
    return { ...subset(this.sample, order), positions: order.map((slot) => this.sample.positions[slot]) };
  }
}
