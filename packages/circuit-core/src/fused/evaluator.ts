import { canCompile, compilesOnlyAtStart, Heap } from '@tensorweave/kernels';
import type { Seed } from '@tensorweave/host';
import { CircuitError } from '../errors.js';
import { isNormalised } from '../symbolic/analysis.js';
import type { Circuit } from '../symbolic/circuit.js';
import { sizeOf } from '../symbolic/checks.js';
import { HostLayers } from './layers/host-layers.js';
import { Interpreter, type Learning } from './log-domain/interpreter.js';
import { goesBackward, type Purpose, type RowView } from './row-view.js';
import { checkRows, emptyRow, type Rows, widthOf } from './rows.js';
import { Allocations } from './simd/allocations.js';
import type { Action, Settings } from './simd/parameter-bank.js';
import type { Pass } from './simd/pass.js';
import { SimdEngine } from './simd/simd-engine.js';
import { inputWithoutKernel } from './simd/slots.js';
import { Workload } from './simd/workload.js';
import { TensorStore } from './tensor-store.js';

export interface Sweep {
  purpose: Purpose;
  /** For a backward pass: one for each entry of the result, or one for all. None may exceed 1 in size. */
  cotangent?: number | ArrayLike<number>;
  learning?: Learning;
  /** Called for each row in order. It must not start another sweep. */
  visit?(row: number, view: RowView, logOutput: number): void;
  /** Takes every row through the interpreter. */
  inLogDomain?: boolean;
  /** The number of the first row, for messages. */
  firstRow?: number;
}

export interface EvaluatorOptions {
  seed: Seed;
  threads: number;
  optimize: boolean;
  simd: boolean;
  /** The passes to link at once, where a host compiles nothing later. */
  queries: readonly Purpose[];
}

/** The purposes of the queries that any circuit answers. */
export const QUERIES = ['score', 'posterior', 'trace', 'traceMax'] as const;

let hasWarned = false;

function warnOfInterpreter(): void {
  if (hasWarned) return;
  hasWarned = true;
  console.warn(
    'tensorweave: this host does not compile WebAssembly SIMD at this point, so a circuit runs in plain JavaScript, ' +
      'some twenty times slower. "tensorweave compile" writes its kernels beforehand.',
  );
}

/** Takes rows through a circuit: in SIMD, and again in the log domain where that may have lost precision. */
export class Evaluator {
  readonly host: HostLayers;
  simd?: SimdEngine;
  readonly outputSize: number;
  /** Whether the partition function is 1 whatever the parameters. */
  normalised = false;
  logDomainRows = 0;
  private readonly memory?: Allocations;
  private readonly refused = new Set<Purpose>();
  private interpreter?: Interpreter;
  private partition = { version: -1, log: 0 };

  constructor(
    readonly circuit: Circuit,
    { seed, threads, optimize, simd, queries }: EvaluatorOptions,
  ) {
    checkSize(circuit);
    if (simd && !canCompile()) warnOfInterpreter();
    if (simd && canCompile() && !inputWithoutKernel(circuit)) this.memory = new Allocations();
    this.outputSize = circuit.outputs.length * circuit.layers[circuit.outputs[0]].units;
    const workload = new Workload(threads);
    try {
      this.host = new HostLayers(circuit, new TensorStore(circuit, this.memory));
      this.host.store.fill(seed, workload, () => {
        this.normalised = isNormalised(circuit);
        if (this.memory) this.simd = new SimdEngine(this.host, this.memory, workload, optimize);
        this.simd?.prepareWithoutValues();
      });
      this.simd?.prepareScoring();
      if (compilesOnlyAtStart()) this.linkQueries(queries);
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  /** The logs of the outputs, `[rows, outputs, units]`. */
  sweep(x: Rows, { purpose, cotangent = 1, learning, visit, inLogDomain, firstRow }: Sweep): Float64Array {
    checkRows(x, this.circuit);
    const { outputSize } = this;
    const logs = new Float64Array(x.rows * outputSize).fill(NaN);
    const pass = inLogDomain ? undefined : this.passFor(purpose, x);
    const tileRows = pass?.tileFor(x.rows) ?? x.rows;
    for (let start = 0; start < x.rows; start += tileRows) {
      const end = Math.min(x.rows, start + tileRows);
      pass?.forward(x, start, end - start, logs);
      if (goesBackward(purpose)) pass?.backward(logs, cotangent);
      for (let row = start; row < end; row++) {
        const at = row * outputSize;
        if (pass && !Number.isNaN(logs[at])) {
          visit?.(row, pass.show(row), logs[at]);
          continue;
        }
        const interpreter = (this.interpreter ??= new Interpreter(this.host));
        interpreter.forward(x, row, logs, purpose === 'traceMax', firstRow);
        if (goesBackward(purpose))
          interpreter.backward((i) => (typeof cotangent === 'number' ? cotangent : cotangent[at + i]), learning);
        this.logDomainRows++;
        visit?.(row, interpreter, logs[at]);
      }
    }
    return logs;
  }

  /** log Z: the output when every variable is summed out. */
  logPartition(): number {
    const { version } = this.host.store;
    if (this.normalised || this.partition.version === version) return this.partition.log;
    const [log] = this.sweep(emptyRow(widthOf(this.circuit)), { purpose: 'score' });
    if (!Number.isFinite(log))
      throw new CircuitError('The circuit is zero everywhere, so it is no distribution. Check its weights.');
    this.partition = { version, log };
    return log;
  }

  /** A whole training step in one pass, where the engine has one. Gives Σ log f, or undefined with nothing changed. */
  stepInOnePass(x: Rows, cotangent: number, actions: readonly Action[], settings: Settings): number | undefined {
    checkRows(x, this.circuit);
    const pass = this.simd?.updatingPass(x.rows, actions);
    if (!pass) return undefined;
    const logs = new Float64Array(x.rows);
    pass.forward(x, 0, x.rows, logs);
    const sumOfLogs = logs.reduce((sum, log) => sum + log);
    if (Number.isNaN(sumOfLogs)) return undefined;
    this.simd!.bank.configure(settings);
    pass.backward(logs, cotangent);
    this.simd!.bank.noteUpdate();
    return sumOfLogs;
  }

  /** Lets the kernels update the tensors that they train, and gives the others the values in `others`. */
  update(actions: readonly Action[], settings: Settings, others: ReadonlyMap<string, Float32Array>): void {
    const assignOthers = (): void => others.forEach((values, id) => this.host.store.assign(id, values));
    if (this.simd) this.simd.bank.update(actions, settings, assignOthers);
    else assignOthers();
  }

  dispose(): void {
    this.memory?.dispose();
  }

  /** None where the host refuses to compile it. */
  private passFor(purpose: Purpose, x: Rows): Pass | undefined {
    if (this.refused.has(purpose)) return undefined;
    try {
      return this.simd?.passFor(purpose, x);
    } catch (error) {
      if (!compilesOnlyAtStart() || !(error instanceof WebAssembly.CompileError)) throw error;
      this.refused.add(purpose);
      return void warnOfInterpreter();
    }
  }

  private linkQueries(queries: readonly Purpose[]): void {
    const row = emptyRow(widthOf(this.circuit));
    for (const purpose of queries) this.passFor(purpose, row);
    this.passFor('score', { ...row, rows: Number.MAX_SAFE_INTEGER }); // with leaf tables
  }
}

/** Scoring needs the tensors, and as much again for what the kernels read. */
function checkSize({ tensors }: Circuit): void {
  let bytes = 0;
  for (const { shape } of tensors.values()) bytes += 2 * 4 * sizeOf(shape);
  if (bytes <= Heap.CAPACITY) return;
  throw new CircuitError(
    `This circuit needs ${(bytes / 2 ** 30).toFixed(1)} GiB, but the fused engine can address 4 GiB. Use fewer units.`,
  );
}
