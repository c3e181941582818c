import { isRecordingGradients, isTracing, ops, selectBackend, tf, tidy, variableVersion } from '@tensorweave/backend';
import { type Circuit, CircuitError } from '@tensorweave/circuit-core';
import {
  adamSettings,
  checkBoolean,
  checkInteger,
  checkOptions,
  FusedModel,
  requireDistribution,
  runEpochs,
  show,
  widthOf,
} from '@tensorweave/circuit-core/internal';
import { random, type Seed } from '@tensorweave/host';
import { TensorDict } from '@tensorweave/tensordict';
import { type Batch, batchOf, type RowsData } from '../model/batch.js';
import { modelBytes, requireMemory } from '../model/memory.js';
import { entriesOf, type NamedValues, requireTensor } from '../model/named-values.js';
import { Adam } from '../ops/adam.js';
import { Dataset } from '../training/dataset.js';
import { type FitOptions, type FitResult, meanLogProb } from '../training/fit.js';
import { scheduled } from '../training/methods.js';
import { circuitAt, familiesOf, type IntegralTemplate } from './latent-axes.js';
import { WeightNetwork } from './weight-network.js';

export interface IntegralOptions {
  /** The quadrature points of each latent variable while training. Default 32. */
  points?: number;
  /** The width of the networks. Default 64. */
  hidden?: number;
  /** Whether like inputs are one function of their latent variable, as suits pixels. Default false. */
  shareInputs?: boolean;
  /** Default 0. */
  seed?: Seed;
  /** Default one for each core. */
  threads?: number;
}

const FIT_OPTIONS = [
  'valid',
  'epochs',
  'batchSize',
  'seed',
  'patience',
  'learningRate',
  'signal',
  'onProgress',
] as const;

export type IntegralFitOptions = Pick<FitOptions, (typeof FIT_OPTIONS)[number]>;

/**
 * A circuit whose latent variables are continuous (Gala et al., 2024): small networks give its weights at quadrature
 * points, and the fused engine does the rest. It holds variables, so it needs `dispose()`.
 */
export class IntegralCircuit {
  readonly points: number;
  readonly #template: IntegralTemplate;
  readonly #networks: readonly WeightNetwork[];
  readonly #model: FusedModel;
  /** Those of the variables when the engine was last given its weights. */
  #versions: readonly object[] = [];
  #disposed = false;

  /** Use `compileIntegral`. */
  constructor(template: IntegralTemplate, options: IntegralOptions) {
    checkOptions('compileIntegral', options, ['points', 'hidden', 'shareInputs', 'seed', 'threads']);
    const { points = 32, hidden = 64, shareInputs = false, threads } = options;
    const seed = random.key(options.seed ?? 0);
    checkInteger('hidden', hidden, 1, 4096);
    checkBoolean('shareInputs', shareInputs);
    const families = familiesOf(template);
    const circuit = circuitAt(template, families, checkInteger('points', points, 1));
    requireDistribution(circuit, 'compileIntegral');
    requireMemory(
      `A circuit of ${points} points`,
      3 * modelBytes([circuit], circuit.tensors),
      undefined,
      'Use fewer points.',
    );
    [this.points, this.#template, this.#model] = [points, template, new FusedModel(circuit, { threads })];
    this.#networks = families.map((family, n) => {
      const heads = family.isInput && shareInputs ? 1 : family.ids.length;
      return new WeightNetwork(family, heads, hidden, random.foldIn(seed, n));
    });
  }

  /** The networks' weights, lent: the list to give an optimizer. */
  get variables(): tf.Variable[] {
    return [...this.#named().values()].filter(({ trainable }) => trainable);
  }

  /** The numbers that training changes. They do not depend on the points. */
  get numParameters(): number {
    return this.variables.reduce((total, { size }) => total + size, 0);
  }

  /** `[B]`, as a model's `logProb`. Differentiable once, by `variables`. */
  logProb(x: RowsData): tf.Tensor1D {
    return this.#logProb(batchOf(x, 'logProb', widthOf(this.#model.circuit))) as tf.Tensor1D;
  }

  /** Trains by Adam, as a model's `fit` does. `learningRate` defaults to `[0.01, 0.001]`. */
  async fit(x: RowsData, options: IntegralFitOptions = {}): Promise<FitResult> {
    checkOptions('fit', options, FIT_OPTIONS);
    const { epochs = 20, batchSize = 256, seed = 0, patience = 5, learningRate = [0.01, 0.001], signal } = options;
    const [rateAt, { circuit }] = [scheduled('learningRate', learningRate), this.#model];
    const train = new Dataset(circuit, x, 'The training rows');
    const valid = options.valid && new Dataset(circuit, options.valid, 'The validation rows');
    const stacks = this.#alive().flatMap(({ trained }) => trained.map((each) => ({ ...each, specs: [] })));
    const [before, adam] = [this.toTensorDict(), new Adam(stacks)];
    let best: TensorDict | undefined;
    try {
      const learner = {
        step: (rows: Int32Array, fractionDone: number): number => {
          const loss = (): tf.Tensor => ops.neg(ops.mean(this.#logProb(train.take(rows))));
          return -tf.tidy(() => adam.descend(loss, adamSettings({ learningRate: rateAt(fractionDone) })).dataSync()[0]);
        },
        validate: valid && (() => meanLogProb((batch) => this.#logProb(batch), valid, Math.max(batchSize, 256))),
        keepBest: (): void => {
          best?.dispose();
          best = this.toTensorDict();
        },
      };
      const result = await runEpochs(learner, {
        rows: train.rows,
        epochs,
        batchSize,
        seed,
        patience,
        signal,
        onProgress: options.onProgress,
      });
      if (best) this.assign(best);
      return result;
    } catch (error) {
      if (!this.#disposed) this.assign(before);
      throw error;
    } finally {
      for (const part of [before, best, adam]) part?.dispose();
    }
  }

  /** A plain circuit with the networks' present values at any number of points, by default that of training. */
  toCircuit(options: { points?: number } = {}): Circuit {
    checkOptions('toCircuit', options, ['points']);
    const points = checkInteger('points', options.points ?? this.points, 1);
    const families = this.#alive().map(({ family }) => family);
    const circuit = circuitAt(this.#template, families, points);
    requireMemory(
      `A circuit of ${points} points`,
      modelBytes([circuit], circuit.tensors),
      undefined,
      'Use fewer points.',
    );
    const values = new Map<string, Float32Array>();
    for (const network of this.#networks) tf.tidy(() => network.spread(points, (id, data) => values.set(id, data)));
    return circuit.withValues(values);
  }

  /** Copies of the networks' weights, for `assign` on a model of the same template and options. It is the caller's. */
  toTensorDict(): TensorDict {
    const copies = (): [string, tf.Tensor][] =>
      Array.from(this.#named(), ([name, variable]) => [name, tf.clone(variable)]);
    return tidy(() => new TensorDict(Object.fromEntries(copies()), { batchSize: [] }));
  }

  assign(values: NamedValues): void {
    const named = this.#named();
    const checked = entriesOf(values).map(([name, value]) => {
      const variable = named.get(name);
      if (!variable)
        throw new CircuitError(`The networks have no weight ${show(name)}. They have ${show([...named.keys()])}.`);
      return [variable, requireTensor(`The value of ${show(name)}`, value, variable.shape)] as const;
    });
    for (const [variable, value] of checked) variable.assign(value);
  }

  dispose(): void {
    if (this.#disposed) return;
    tf.dispose([...this.#named().values()]);
    this.#model.dispose();
    this.#disposed = true;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #alive(): readonly WeightNetwork[] {
    if (this.#disposed) throw new CircuitError('This model is disposed. Compile it again.');
    return this.#networks;
  }

  #named(): Map<string, tf.Variable> {
    return new Map(
      this.#alive().flatMap(({ variables }, n) =>
        Object.entries(variables).map(([name, variable]) => [`network${n}.${name}`, variable] as const),
      ),
    );
  }

  /** The engine, with the weights that the variables now give. `outputs` saves running the networks again. */
  #current(outputs?: readonly tf.Tensor[]): FusedModel {
    const versions = Array.from(this.#named().values(), (variable) => variableVersion(variable));
    if (versions.every((version, i) => version === this.#versions[i])) return this.#model;
    const assign = (id: string, values: Float32Array): void => this.#model.assign(id, values);
    this.#networks.forEach((network, n) => tf.tidy(() => network.spread(this.points, assign, outputs?.[n])));
    this.#versions = versions;
    return this.#model;
  }

  #logProb(batch: Batch): tf.Tensor {
    if (isTracing())
      throw new CircuitError('An integral circuit cannot run inside jit or vmap. Compile its toCircuit() for that.');
    const rows = batch.host();
    const scores = (outputs?: tf.Tensor[]): tf.Tensor =>
      tf.tensor1d(new Float32Array(this.#current(outputs).logProb(rows)));
    if (!isRecordingGradients()) return scores();
    return tf.tidy(() => {
      const outputs = this.#networks.map((network) => network.evaluate(this.points));
      const gradFunc = (dy: tf.Tensor): tf.Tensor[] => {
        const gradients = this.#current().gradients(rows, dy.dataSync(), 'logProb');
        return outputs.map(({ shape }, n) => tf.tensor(this.#networks[n].collect(this.points, gradients), shape));
      };
      return tf.customGrad(() => ({ value: scores(outputs), gradFunc }))(...outputs);
    });
  }
}

/**
 * Makes the units of a template the quadrature points of continuous latent variables.
 *
 * @example
 * ```ts
 * import { compileIntegral, hiddenTreeCircuit } from '@tensorweave/circuits';
 *
 * const input = { type: 'categorical', categories: 2 } as const;
 * const template = (units: number) => hiddenTreeCircuit({ parents: [-1, 0], units, input });
 * using integral = await compileIntegral(template, { points: 4, hidden: 8 });
 * console.log(integral.toCircuit({ points: 16 }).numParameters === template(16).numParameters); // => true
 * ```
 */
export async function compileIntegral(
  template: IntegralTemplate,
  options: IntegralOptions = {},
): Promise<IntegralCircuit> {
  await selectBackend();
  return new IntegralCircuit(template, options);
}
