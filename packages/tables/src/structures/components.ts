import { CircuitError } from '@tensorweave/circuit-core/internal/inference';
import { Gaussian, triangle } from './gaussian.js';

function widened(data: Float32Array, start: number, length: number): Float64Array {
  const part = new Float64Array(length);
  for (let i = 0; i < length; i++) part[i] = data[start + i];
  return part;
}

/**
 * Weighted distributions, each a Gaussian over `size` numbers times a table for each of some categories. In `data` each
 * has its weight, its mean, the Cholesky factor of its covariance, and then its tables.
 */
export class Components {
  readonly count: number;
  readonly stride: number;
  /** Where each table starts within a component. */
  readonly tableStarts: readonly number[];
  private readonly gaussians: Gaussian[] = [];

  constructor(
    readonly size: number,
    readonly widths: readonly number[],
    readonly data: Float32Array,
  ) {
    let start = 1 + size + triangle(size);
    this.tableStarts = widths.map((width) => (start += width) - width);
    this.stride = start;
    this.count = data.length / start;
    if (!Number.isInteger(this.count)) throw new CircuitError('the size of a mixture does not match its columns.');
  }

  static strideOf(size: number, widths: readonly number[]): number {
    return widths.reduce((sum, width) => sum + width, 1 + size + triangle(size));
  }

  weight(k: number): number {
    return this.data[k * this.stride];
  }

  gaussian(k: number): Gaussian {
    const { size, data } = this;
    const at = k * this.stride + 1;
    return (this.gaussians[k] ??= new Gaussian(widened(data, at, size), widened(data, at + size, triangle(size))));
  }

  /** The log-probability of an entry of each table. A negative or NaN entry is a gap. */
  logTables(k: number, entries: ArrayLike<number>): number {
    const { data, tableStarts } = this;
    const at = k * this.stride;
    let log = 0;
    let product = 1;
    for (let table = 0; table < tableStarts.length; table++) {
      const entry = entries[table];
      if (!(entry >= 0) || (product *= data[at + tableStarts[table] + (entry | 0)]) > 1e-250) continue;
      log += Math.log(product);
      product = 1;
    }
    return log + Math.log(product);
  }

  /** Where a table lies in `data`. */
  startOf(k: number, table: number): number {
    return k * this.stride + this.tableStarts[table];
  }

  table(k: number, table: number): Float32Array {
    const start = this.startOf(k, table);
    return this.data.subarray(start, start + this.widths[table]);
  }
}

/** Lays components out as `Components` reads them. */
export function packComponents(components: readonly (readonly ArrayLike<number>[])[]): Float32Array {
  const parts = components.flat();
  const data = new Float32Array(parts.reduce((sum, { length }) => sum + length, 0));
  parts.reduce((at: number, part) => (data.set(part, at), at + part.length), 0);
  return data;
}

/** Turns logs into shares in place, and gives the log of their total. */
export function normaliseLogs(logs: Float64Array | number[]): number {
  let most = -Infinity;
  for (let i = 0; i < logs.length; i++) if (logs[i] > most) most = logs[i];
  let total = 0;
  for (let i = 0; i < logs.length; i++) total += logs[i] = logs[i] - most > -50 ? Math.exp(logs[i] - most) : 0;
  for (let i = 0; i < logs.length; i++) logs[i] /= total;
  return most + Math.log(total);
}
