// In a compiled model this takes the place of fused/evaluator.ts: its passes are linked already, and in model.wasm.
import type { Sweep } from '../fused/evaluator.js';
import { HostLayers } from '../fused/layers/host-layers.js';
import { Interpreter } from '../fused/log-domain/interpreter.js';
import { goesBackward } from '../fused/row-view.js';
import { checkRows, emptyRow, type Rows, widthOf } from '../fused/rows.js';
import type { TensorStore } from '../fused/tensor-store.js';
import type { Circuit } from '../symbolic/circuit.js';
import type { Compiled, Instance } from './linked.js';
import { StoredPass } from './stored-pass.js';

export class Evaluator {
  readonly host: HostLayers;
  logDomainRows = 0;
  readonly #instance: Instance;
  #interpreter?: Interpreter;
  #logPartition?: number;

  constructor(readonly circuit: Circuit & Compiled) {
    const store = { version: 0, values: (id: string) => circuit.tensors.get(id)!.data! };
    this.host = new HostLayers(circuit, store as TensorStore);
    this.#instance = this.#acquire();
  }

  sweep(x: Rows, { purpose, visit, inLogDomain }: Sweep): Float64Array {
    const { circuit } = this;
    checkRows(x, circuit);
    const layout = circuit.linked.passes[purpose]!;
    const pass = inLogDomain ? undefined : new StoredPass(circuit, layout, this.#instance);
    const outputSize = circuit.outputs.length * circuit.layers[circuit.outputs[0]].units;
    const logs = new Float64Array(x.rows * outputSize).fill(NaN);
    for (let start = 0; start < x.rows; start += layout.capacity) {
      const end = Math.min(x.rows, start + layout.capacity);
      pass?.run(x, start, end - start, logs);
      for (let row = start; row < end; row++) {
        const at = row * outputSize;
        if (pass && !Number.isNaN(logs[at])) {
          visit?.(row, pass.show(row - start), logs[at]);
          continue;
        }
        const interpreter = (this.#interpreter ??= new Interpreter(this.host));
        interpreter.forward(x, row, logs, purpose === 'traceMax');
        if (goesBackward(purpose)) interpreter.backward(() => 1);
        this.logDomainRows++;
        visit?.(row, interpreter, logs[at]);
      }
    }
    return logs;
  }

  logPartition(): number {
    if (this.circuit.linked.normalised) return 0;
    return (this.#logPartition ??= this.sweep(emptyRow(widthOf(this.circuit)), { purpose: 'score' })[0]);
  }

  dispose(): void {
    this.circuit.instances.idle.push(this.#instance);
  }

  #acquire(): Instance {
    const { instances, linked, tensors } = this.circuit;
    const instance = instances.idle.pop() ?? instances.start();
    const floats = new Float32Array(instance.buffer);
    let at = linked.tensors / 4;
    for (const { data } of tensors.values()) {
      floats.set(data!, at);
      at += data!.length;
    }
    instance.routines[linked.prepare]();
    return instance;
  }
}
