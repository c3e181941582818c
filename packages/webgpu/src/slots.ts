import type { Rows } from '@tensorweave/circuit-core/internal';
import type { Gpu, Span } from './device.js';
import { SLOT_HEADER, SLOTS_HEADER } from './wgsl/kernel.js';

/** What came back from some slots. */
export interface Results {
  /** The logs of each slot's outputs. */
  logs: Float64Array;
  /** The slots whose rows the CPU must take, in order. */
  failed: number[];
}

/** Rows on the device, and a slot for each time that one of them goes through the circuit. */
export class Slots {
  readonly buffers: Record<'rows' | 'slots', GPUBuffer>;
  readonly words: number;
  readonly columns: number;
  used = 0;

  constructor(
    private readonly gpu: Gpu,
    { rows, columns }: Pick<Rows, 'rows' | 'columns'>,
    readonly capacity: number,
    private readonly outputs = 1,
  ) {
    [this.words, this.columns] = [SLOT_HEADER + 2 * outputs, columns];
    this.buffers = { rows: gpu.buffer(rows * columns), slots: gpu.buffer(SLOTS_HEADER + capacity * this.words) };
  }

  writeRows({ data, rows, columns }: Rows): void {
    this.gpu.device.queue.writeBuffer(
      this.buffers.rows,
      0,
      data.subarray(0, rows * columns) as Float32Array<ArrayBuffer>,
    );
  }

  /** Takes a slot for each of `count` rows, and gives the first. */
  add(count: number, rowOf: (index: number) => number): number {
    const header = this.used === 0 ? SLOTS_HEADER : 0;
    const words = new Uint32Array(header + count * this.words);
    for (let i = 0; i < count; i++) words[header + i * this.words] = rowOf(i);
    this.gpu.device.queue.writeBuffer(this.buffers.slots, 4 * (SLOTS_HEADER - header + this.used * this.words), words);
    return (this.used += count) - count;
  }

  get span(): Span {
    return { buffer: this.buffers.slots, first: SLOTS_HEADER, words: this.used * this.words };
  }

  decode(contents: ArrayBuffer): Results {
    const [integers, floats, { words, outputs }] = [new Int32Array(contents), new Float32Array(contents), this];
    const results: Results = { logs: new Float64Array((integers.length / words) * outputs), failed: [] };
    for (let slot = 0; slot * words < integers.length; slot++) {
      if (integers[slot * words + 1]) results.failed.push(slot);
      for (let i = 0, at = slot * words + SLOT_HEADER; i < outputs; i++, at += 2)
        results.logs[slot * outputs + i] = Math.log(floats[at]) + integers[at + 1] * Math.LN2;
    }
    return results;
  }

  dispose(): void {
    for (const buffer of Object.values(this.buffers)) buffer.destroy();
  }
}
