import type { Seed } from '@tensorweave/host';
import { availableThreads } from '@tensorweave/kernels';
import { CircuitError, show } from '../errors.js';
import { requireDistribution } from '../symbolic/analysis.js';
import { checkInteger } from '../symbolic/checks.js';
import type { Circuit } from '../symbolic/circuit.js';
import { layerDefinitions } from '../symbolic/layer-definitions.js';
import { nodeDefinitions } from '../symbolic/node-definitions.js';
import { Evaluator, QUERIES } from './evaluator.js';
import type { HostLayers } from './layers/host-layers.js';
import { Conditionals, type Marginals } from './queries/conditionals.js';
import { drawGaps, drawMany, mostProbable } from './queries/top-down.js';
import type { Purpose } from './row-view.js';
import { emptyRow, type Rows, type SoftEvidence, widthOf } from './rows.js';

export interface FusedOptions {
  /** For the tensors that have `init` instead of `data`. Default 0. */
  seed?: Seed;
  /** Default one for each core. Small jobs use one whatever this says. */
  threads?: number;
  /** Whether to make leaf tables when many rows are scored. Default true. */
  optimize?: boolean;
  /** False runs all rows in plain JavaScript, as happens where WebAssembly cannot be compiled. */
  simd?: boolean;
}

const MOST_THREADS = 256;

const checkThreads = (threads: unknown): number => checkInteger('threads', threads, 1, MOST_THREADS);

const disposedError = (): CircuitError => new CircuitError('This model has been disposed. Compile or load it again.');

/** What in the circuit keeps it from the fused engine, if anything. */
export function whyNotFused({ layers, tensors }: Circuit): string | undefined {
  for (const { id, imag } of tensors.values()) if (imag) return `the tensor ${show(id)} is complex`;
  for (const { type, parameters } of layers) {
    if (!layerDefinitions.isBuiltIn(type)) return `the layer type ${show(type)} has no fused kernel`;
    for (const name in parameters) {
      const custom = parameters[name].nodes.find(({ op }) => !nodeDefinitions.isBuiltIn(op));
      if (custom) return `the parameter node ${show(custom.op)} has no fused kernel`;
    }
  }
  return undefined;
}

/** A circuit with values, on typed arrays and in the log semiring: the fused engine without tfjs or training. */
export class FixedModel {
  private live?: Evaluator;
  private givenOthers?: Conditionals;

  constructor(
    readonly circuit: Circuit,
    options: FusedOptions = {},
  ) {
    const { seed = 0, threads = Math.min(availableThreads(), MOST_THREADS), optimize = true, simd = true } = options;
    const obstacle = whyNotFused(circuit);
    if (obstacle)
      throw new CircuitError(`The fused engine cannot run this circuit: ${obstacle}. Use the engine 'ops'.`);
    this.live = new Evaluator(circuit, {
      seed,
      threads: checkThreads(threads),
      optimize,
      simd,
      queries: this.queries,
    });
  }

  /** How many rows have been computed in the log domain, which is many times slower. */
  get logDomainRows(): number {
    return this.evaluator.logDomainRows;
  }

  /** The values and the layers' parameters, for an engine that runs this model elsewhere. */
  get host(): HostLayers {
    return this.evaluator.host;
  }

  /** A tensor's values, lent until the next call on any model. */
  values(id: string): Float32Array {
    return this.evaluator.host.store.values(id);
  }

  assign(id: string, values: ArrayLike<number>): void {
    this.evaluator.host.store.assign(id, values);
  }

  /** The circuit with the current values as its data. */
  toCircuit(): Circuit {
    return this.circuit.withValues(new Map(Array.from(this.circuit.tensors.keys(), (id) => [id, this.values(id)])));
  }

  /** The logs of the outputs, `[rows, outputs, units]`. */
  forward(x: Rows): Float64Array {
    return this.evaluator.sweep(x, { purpose: 'score' });
  }

  /** log f(x) − log Z for each row. */
  logProb(x: Rows): Float64Array {
    return this.normalise(this.distribution('logProb').sweep(x, { purpose: 'score' }));
  }

  /** P(variable = c | the row's observed values), padded with zeros to the largest domain. */
  marginals(x: Rows): Marginals {
    this.distribution('marginals');
    return this.inputs.marginals(x);
  }

  /** `x` with its gaps filled along the largest terms, which in a deterministic circuit is the most probable way. */
  mpe(x: Rows): Float32Array {
    return mostProbable(this.distribution('mpe'), x);
  }

  /** `[count, columns]` exact draws given one row of `evidence`. */
  sample(options: { seed: Seed; count: number; evidence?: Float32Array; soft?: SoftEvidence }): Float32Array {
    const { seed, count, evidence, soft } = options;
    const row = evidence ?? emptyRow(widthOf(this.circuit)).data;
    return drawMany(this.distribution('sample'), row, checkInteger('count', count, 0), seed, soft);
  }

  /** `x` with an exact draw in each row's gaps. */
  complete(x: Rows, seed: Seed): Float32Array {
    return drawGaps(this.distribution('complete'), x, seed);
  }

  /** Frees the model's memory now, instead of when it is collected. */
  dispose(): void {
    this.live?.dispose();
    this.live = undefined;
    this.givenOthers = undefined;
  }

  protected get queries(): readonly Purpose[] {
    return QUERIES;
  }

  protected get evaluator(): Evaluator {
    if (!this.live) throw disposedError();
    return this.live;
  }

  protected distribution(method: string): Evaluator {
    requireDistribution(this.circuit, method);
    return this.evaluator;
  }

  protected get inputs(): Conditionals {
    return (this.givenOthers ??= new Conditionals(this.evaluator));
  }

  private normalise(logs: Float64Array): Float64Array {
    const logPartition = this.evaluator.logPartition();
    for (let row = 0; row < logs.length; row++) logs[row] -= logPartition;
    return logs;
  }
}
