import type { tf } from '@tensorweave/backend';
import { type Circuit, CircuitError } from '@tensorweave/circuit-core';
import {
  ADAM_OPTIONS,
  type AdamOptions,
  checkOptions,
  EM_OPTIONS,
  type EmOptions,
} from '@tensorweave/circuit-core/internal';
import type { Seed } from '@tensorweave/host';
import type { TensorDict } from '@tensorweave/tensordict';
import { type ParameterSlot, readStacks } from '../folding/parameter-store.js';
import { largestDomain } from '../ops/marginals.js';
import type { Semiring } from '../ops/scaled.js';
import { encodeModel } from './model-file.js';
import { fit, type FitOptions, type FitResult } from '../training/fit.js';
import { queryAsync } from './async-queries.js';
import { type Batch, batchOf, hostBatch, type RowsData } from './batch.js';
import {
  type CircuitSampleOptions,
  complete,
  type Completion,
  mostProbable,
  sample,
  toCompletion,
} from './completion.js';
import { ConditionalCircuit } from './conditional.js';
import { CircuitDistribution } from './distribution.js';
import type { EngineName } from './engine.js';
import { entropy, moment, type Moments, moments, type Powers } from './expectations.js';
import { assignValues, type NamedValues, toTensorDict } from './named-values.js';
import type { Runtime } from './runtime.js';
import { softBatch, type SoftOptions } from './soft-evidence.js';

/**
 * A circuit with values, ready to answer queries and to be trained. It holds variables, so it needs `dispose()`.
 *
 * In every method `x` is `[B, D]`: column v is variable v, NaN sums that variable out in that row, and columns outside
 * the scope are ignored. With `soft` evidence it may be null, for rows that are all gaps. Tensors that a method
 * returns are float32, and the caller's.
 *
 * @example
 * ```ts
 * import { compile, hmmCircuit } from '@tensorweave/circuits';
 *
 * const rows = Array.from({ length: 30 }, (_, row) => [row % 3, (row + 1) % 3]);
 * using model = await compile(hmmCircuit({ length: 2, units: 8, input: { type: 'categorical', categories: 3 } }));
 * await model.fit(rows, { epochs: 40 });
 * console.log(model.mpe([[1, null]]).arraySync()); // => [[1, 2]]
 * console.log(model.marginals([[1, null]]).shape, model.sample({ seed: 0, count: 5 }).shape); // => [1, 2, 3] [5, 2]
 * ```
 */
export class CompiledCircuit {
  readonly #runtime: Runtime;
  #parameters?: ReadonlyMap<string, ParameterSlot>;

  /** Use `compile`. */
  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** The circuit that was compiled, with its first values. `toCircuit()` has the present ones. */
  get circuit(): Circuit {
    return this.#runtime.circuit;
  }

  get engine(): EngineName {
    return this.#runtime.settings.engine;
  }

  /** Why the model runs on that engine, in a sentence. */
  get engineReason(): string {
    return this.#runtime.settings.engineReason;
  }

  get semiring(): Semiring {
    return this.#runtime.settings.semiring;
  }

  /** Where each learnable tensor lives, by id. Every query sees what is assigned to these variables. */
  get parameters(): ReadonlyMap<string, ParameterSlot> {
    return (this.#parameters ??= this.#runtime.store.slotsOf(this.circuit.tensors));
  }

  /** Each variable of `parameters` once, lent: the list to give an optimizer. */
  get variables(): tf.Variable[] {
    return this.#runtime.variables;
  }

  /**
   * The outputs, `[B, outputs, units]`: logarithms under `lse-sum` and values under `sum-product`. `complex-lse-sum`
   * adds a last axis with the log modulus and the phase. With an empty scope, `x` may be left out. Differentiable.
   */
  forward(x?: RowsData | null, options?: SoftOptions): tf.Tensor {
    return this.#runtime.evaluate(this.#forwardBatch(x, options), 'forward');
  }

  /** `[B]`: log |f(x)| − log |Z|, where Z is f with everything missing. Differentiable. */
  logProb(x: RowsData | null, options?: SoftOptions): tf.Tensor1D {
    return this.#runtime.evaluate(this.#batch(x, 'logProb', options), 'logProb') as tf.Tensor1D;
  }

  /**
   * `[B, D, C]`: P(variable = c | the row's values), padded with zeros to the largest domain C. A continuous variable has
   * only zeros.
   */
  marginals(x: RowsData | null, options?: SoftOptions): tf.Tensor3D {
    const engine = this.#runtime.engineFor('marginals');
    const batch = this.#batch(x, 'marginals', options);
    this.#runtime.requireRoomFor('marginals', [batch.rows, batch.columns, largestDomain(this.circuit)]);
    return engine.marginals(batch) as tf.Tensor3D;
  }

  /** `forward`, on the GPU if the engine is `webgpu`. Like the next two it is not differentiable. */
  async forwardAsync(x?: RowsData | null, options?: SoftOptions): Promise<tf.Tensor> {
    return queryAsync(this.#runtime, 'forward', this.#forwardBatch(x, options), () => this.forward(x, options));
  }

  /** `logProb`, on the GPU if the engine is `webgpu`. */
  async logProbAsync(x: RowsData | null, options?: SoftOptions): Promise<tf.Tensor1D> {
    const batch = this.#batch(x, 'logProbAsync', options);
    return (await queryAsync(this.#runtime, 'logProb', batch, () => this.logProb(x, options))) as tf.Tensor1D;
  }

  /** `marginals`, on the GPU if the engine is `webgpu`. */
  async marginalsAsync(x: RowsData | null, options?: SoftOptions): Promise<tf.Tensor3D> {
    const batch = this.#batch(x, 'marginalsAsync', options);
    return (await queryAsync(this.#runtime, 'marginals', batch, () => this.marginals(x, options))) as tf.Tensor3D;
  }

  /**
   * `x` with its gaps filled by the max-product completion. The result's `exact` says whether that is certain to be the
   * most probable one, which it is when the circuit is deterministic.
   */
  mpe(x: RowsData | null, options?: SoftOptions): Completion {
    this.#runtime.engineFor('mpe');
    const rows = this.#batch(x, 'mpe', options).host();
    const { data, exact } = mostProbable(this.circuit, this.#runtime.fused('mpe'), rows);
    return toCompletion(data, rows, exact);
  }

  /** `[count, D]`: exact draws, given `evidence` if there is any. */
  sample(options: CircuitSampleOptions): tf.Tensor2D {
    return sample(this.#runtime, options);
  }

  /** `x` with each row's gaps filled by one exact draw given the rest of that row. */
  complete(x: RowsData | null, options: { seed: Seed } & SoftOptions): tf.Tensor2D {
    checkOptions('complete', options, ['seed', 'soft']);
    return complete(this.#runtime, this.#batch(x, 'complete', { soft: options.soft }).host(), options.seed);
  }

  /** `[B]`: the entropy of each row's gaps given the rest, in nats; without `x`, of everything. Needs determinism. */
  entropy(x?: RowsData): tf.Tensor1D {
    return entropy(this.#runtime, x);
  }

  /** `[B]`: the expected product of variables to whole powers, given each row. `{ 0: 2, 3: 1 }` is E[X₀² · X₃]. */
  moment(powers: Powers, x?: RowsData): tf.Tensor1D {
    return moment(this.#runtime, powers, x);
  }

  /** Each `[B, D]`: every variable's mean and variance given the row; without `x`, given nothing. */
  moments(x?: RowsData): Moments {
    return moments(this.#runtime, x);
  }

  /** One step of expectation-maximisation. Gives the mean `logProb` before it. */
  emStep(x: RowsData, options: EmOptions = {}): number {
    checkOptions('emStep', options, EM_OPTIONS);
    return this.#runtime.engineFor('emStep').emStep(trainingBatch(x, 'emStep'), options);
  }

  /** One step of Adam up the mean `logProb`. Gives that mean before the step. The model keeps Adam's moments. */
  adamStep(x: RowsData, options: AdamOptions = {}): number {
    checkOptions('adamStep', options, ADAM_OPTIONS);
    return this.#runtime.engineFor('adamStep').adamStep(trainingBatch(x, 'adamStep'), options);
  }

  /**
   * Trains on mini-batches, by EM, Adam or a `tf.train` optimizer. With `valid`, the model ends with the values of its
   * best epoch. If it fails or is aborted, the model is left as it was.
   */
  fit(x: RowsData, options: FitOptions = {}): Promise<FitResult> {
    return fit(this.#runtime, x, options);
  }

  /** This model with the tensors `ids` given anew for each row, say by a network. */
  conditional(ids: readonly string[]): ConditionalCircuit {
    this.#runtime.requireAlive();
    return new ConditionalCircuit(this.#runtime, ids);
  }

  /** The model as a `Distribution` with the event shape `[D]`, for bijectors, mixtures and the like. */
  toDistribution(): CircuitDistribution {
    this.#runtime.engineFor('toDistribution');
    return new CircuitDistribution(this);
  }

  /** Copies of the learnable tensors, by id, in a tensordict without batch axes. It is the caller's. */
  toTensorDict(): TensorDict {
    this.#runtime.requireAlive();
    return toTensorDict(this.#runtime);
  }

  /** Gives new values to the tensors that `values` names. */
  assign(values: NamedValues): void {
    this.#runtime.requireAlive();
    assignValues(this.#runtime, values);
  }

  /** The circuit with copies of the present values as its data. */
  toCircuit(): Circuit {
    this.#runtime.requireAlive();
    return this.circuit.withValues(readStacks(this.#runtime.stacks));
  }

  /** One safetensors file with the structure, the semiring and the present values, for `loadModel`. */
  toBytes(): Uint8Array {
    return encodeModel(this.toCircuit(), this.semiring);
  }

  /** Frees the model. Variables that `compileTogether` shared out are freed with the last model. */
  dispose(): void {
    this.#runtime.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #forwardBatch(x: RowsData | null | undefined, options?: SoftOptions): Batch {
    const noRows = x === undefined && this.circuit.scope.length === 0;
    return noRows ? hostBatch({ data: new Float32Array(1), rows: 1, columns: 1 }) : this.#batch(x!, 'forward', options);
  }

  #batch(x: RowsData | null, method: string, options?: SoftOptions): Batch {
    // As the callback of a list's `map`, a method gets an index here.
    if (typeof options === 'object') checkOptions(method, options, ['soft']);
    return softBatch(this.circuit, x, options?.soft, method);
  }
}

function trainingBatch(x: RowsData, method: string): Batch {
  const batch = batchOf(x, method);
  if (batch.rows === 0) throw new CircuitError(`${method} needs at least one row.`);
  return batch;
}
