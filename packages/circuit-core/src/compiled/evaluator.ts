// In a compiled circuit model this takes the place of fused/evaluator.ts: its passes are linked already, and in model.wasm.
import type { Sweep } from '../fused/evaluator.js';
import { HostLayers } from '../fused/layers/host-layers.js';
import { Interpreter } from '../fused/log-domain/interpreter.js';
import { goesBackward, type Purpose } from '../fused/row-view.js';
import { checkRows, emptyRow, type Rows, widthOf } from '../fused/rows.js';
import type { TensorStore } from '../fused/tensor-store.js';
import type { Circuit } from '../symbolic/circuit.js';
import type { Compiled } from './linked.js';
import { runStoredPass } from './stored-pass.js';

export class Evaluator {
  readonly host: HostLayers;
  logDomainRows = 0;
  #interpreter?: Interpreter;
  #logPartition?: number;

  constructor(readonly circuit: Circuit & Compiled) {
    const store = { version: 0, values: (id: string) => circuit.tensors.get(id)!.data! };
    this.host = new HostLayers(circuit, store as TensorStore);
    const { instance, linked, tensors } = circuit;
    const floats = new Float32Array(instance.buffer);
    let at = linked.tensors / 4;
    for (const { data } of tensors.values()) {
      floats.set(data!, at);
      at += data!.length;
    }
    instance.routines[linked.prepare]();
  }

  sweep(x: Rows, { purpose, visit, inLogDomain }: Sweep): Float64Array {
    const { circuit } = this;
    checkRows(x, circuit);
    const outputSize = circuit.outputs.length * circuit.layers[circuit.outputs[0]].units;
    return runStoredPass(circuit, circuit.linked.passes[purpose]!, circuit.instance, x, (row, logs, shown) => {
      const view = shown && !inLogDomain ? shown : this.#interpret(x, row, logs, purpose);
      visit?.(row, view, logs[row * outputSize]);
    });
  }

  logPartition(): number {
    if (this.circuit.linked.normalised) return 0;
    return (this.#logPartition ??= this.sweep(emptyRow(widthOf(this.circuit)), { purpose: 'score' })[0]);
  }

  #interpret(x: Rows, row: number, logs: Float64Array, purpose: Purpose): Interpreter {
    const interpreter = (this.#interpreter ??= new Interpreter(this.host));
    interpreter.forward(x, row, logs, purpose === 'traceMax');
    if (goesBackward(purpose)) interpreter.backward(() => 1);
    this.logDomainRows++;
    return interpreter;
  }
}
