import { ops, tf } from '@tensorweave/backend';
import { type Circuit, CircuitError } from '@tensorweave/circuit-core';
import { gatherRows, locate, type Rows } from '@tensorweave/circuit-core/internal';
import { type Batch, batchOf, type RowsData } from '../model/batch.js';
import { findGaps } from '../ops/gaps.js';

/** Rows that are checked once. They go to the device when a batch is first needed there, and stay until `dispose`. */
export class Dataset {
  readonly rows: number;
  readonly all: Rows;
  private readonly gaps: ReadonlySet<number>;
  private onDevice?: tf.Tensor;

  constructor(circuit: Circuit, x: RowsData, name: string) {
    try {
      this.all = batchOf(x, 'fit').host();
      this.rows = this.all.rows;
      if (this.rows === 0) throw new CircuitError('there are none.');
      this.gaps = findGaps(circuit, this.all);
    } catch (error) {
      throw locate(error, name);
    }
  }

  /** A hash of the values in order, to tell other rows from these. */
  digest(): number {
    const { data } = this.all;
    const words = new Int32Array(data.buffer, data.byteOffset, data.length);
    let hash = 0;
    // NaN has many bit patterns.
    for (let i = 0; i < words.length; i++) {
      hash = Math.imul(hash ^ (Number.isNaN(data[i]) ? -1 : words[i]), 0x9e3779b1) + 1;
      hash ^= hash >>> 15;
    }
    return hash;
  }

  take(indices: Int32Array): Batch {
    const { data, columns } = this.all;
    const rows = indices.length;
    const tensor = (): tf.Tensor => {
      this.onDevice ??= tf.keep(tf.tensor(data, [this.rows, columns]));
      return ops.gather(this.onDevice, tf.tensor1d(indices.slice(), 'int32'));
    };
    return { rows, columns, gaps: this.gaps, host: () => gatherRows(this.all, indices), tensor };
  }

  /** All the rows in order, at most `size` at a time. */
  *batches(size: number): Generator<Batch> {
    for (let start = 0; start < this.rows; start += size) {
      yield this.take(Int32Array.from({ length: Math.min(size, this.rows - start) }, (_, row) => start + row));
    }
  }

  dispose(): void {
    this.onDevice?.dispose();
  }
}
