import { random, type Seed } from '@tensorweave/host';
import { getHeap } from '@tensorweave/kernels';
import { CircuitError, show } from '../errors.js';
import { sizeOf } from '../symbolic/checks.js';
import type { Circuit } from '../symbolic/circuit.js';
import { initialValues, prepareToDraw } from './initial-values.js';
import type { Allocations } from './simd/allocations.js';

/** The current values of a circuit's tensors, end to end: in the kernels' heap, or without one in an array. */
export class TensorStore {
  /** Rises whenever a value changes. */
  version = 0;
  readonly bytes: number;
  readonly address: number = 0;
  private readonly array?: Float32Array;
  private readonly places = new Map<string, { offset: number; size: number }>();

  constructor(circuit: Circuit, seed: Seed, memory?: Allocations) {
    let offset = 0;
    for (const { id, shape } of circuit.tensors.values()) {
      this.places.set(id, { offset, size: sizeOf(shape) });
      offset += 4 * sizeOf(shape);
    }
    this.bytes = offset;
    if (memory) this.address = memory.allocate(this.bytes);
    else this.array = new Float32Array(this.bytes / 4);

    const specs = [...circuit.tensors.values()];
    if (specs.some(({ init }) => init?.type === 'normal')) prepareToDraw();
    specs.forEach((spec, i) => initialValues(spec, random.foldIn(seed, i), this.values(spec.id)));
  }

  /** Lent until the heap next grows. With `base`, the tensor's place in another region of this layout. */
  values(id: string, base: number = this.address): Float32Array {
    const { offset, size } = this.place(id);
    return this.array?.subarray(offset / 4, offset / 4 + size) ?? getHeap().floats(base + offset, size);
  }

  assign(id: string, values: ArrayLike<number>): void {
    const target = this.values(id);
    if (values.length !== target.length) {
      throw new CircuitError(`Tensor ${show(id)} holds ${target.length} values, but got ${values.length}.`);
    }
    target.set(values);
    this.version++;
  }

  place(id: string): { offset: number; size: number } {
    const place = this.places.get(id);
    if (!place) throw new CircuitError(`The circuit has no tensor with the id ${show(id)}.`);
    return place;
  }
}
