import { isOnHost, selectBackend, tf } from '@tensorweave/backend';
import { Circuit, CircuitError } from '@tensorweave/circuit-core';
import {
  checkChoice,
  checkInteger,
  checkList,
  checkOptions,
  show,
  whyNotFused,
} from '@tensorweave/circuit-core/internal';
import { random, type Seed } from '@tensorweave/host';
import { ParameterStore } from '../folding/parameter-store.js';
import { layOutCircuits } from '../folding/tensor-layout.js';
import { type Semiring, SEMIRINGS } from '../ops/scaled.js';
import { decodeModel } from './model-file.js';
import { CompiledCircuit } from './compiled-circuit.js';
import type { EngineName } from './engine.js';
import { DEFAULT_MEMORY_LIMIT, modelBytes, requireMemory } from './memory.js';
import { Runtime, type Settings } from './runtime.js';
import { hasRealGpu, loadWebgpu } from './webgpu.js';

export interface CompileOptions {
  /**
   * Default `fused` on a CPU backend and `ops` on a GPU's. `webgpu` runs `fit` and the asynchronous queries on a GPU,
   * whatever the backend. What the fused engine cannot run goes to `ops`: see `engineReason`.
   */
  engine?: EngineName;
  /** Default `lse-sum`, or `complex-lse-sum` for a circuit with complex tensors. */
  semiring?: Semiring;
  /** Whether like layers run as one and share variables. Default true. It changes no result. */
  fold?: boolean;
  /** Whether the fused engine may merge layers. Default true. It changes no result. */
  optimize?: boolean;
  /** For the tensors that have `init`. Default 0. */
  seed?: Seed;
  /** The most threads that the fused engine uses. Default one for each core. */
  threads?: number;
  /** In bytes. A circuit that would need more is refused before anything is allocated. Default 3.5 GiB. */
  memoryLimit?: number;
}

const OPTIONS = ['engine', 'semiring', 'fold', 'optimize', 'seed', 'threads', 'memoryLimit'];

function chooseSemiring(circuit: Circuit, asked: Semiring | undefined): Semiring {
  let complex: string | undefined;
  for (const { id, imag } of circuit.tensors.values()) if (imag) complex ??= id;
  const semiring = checkChoice('semiring', asked ?? (complex ? 'complex-lse-sum' : 'lse-sum'), SEMIRINGS);
  if (!complex || semiring === 'complex-lse-sum') return semiring;
  throw new CircuitError(`The tensor ${show(complex)} is complex, so the semiring must be 'complex-lse-sum'.`);
}

function chooseEngine(
  circuit: Circuit,
  semiring: Semiring,
  asked: EngineName | undefined,
  realGpu: boolean,
): [EngineName, reason: string] {
  if (asked !== undefined) checkChoice('engine', asked, ['fused', 'ops', 'webgpu']);
  if (asked === 'ops') return ['ops', 'It was asked for.'];
  if (semiring !== 'lse-sum') return ['ops', `The fused engine has no ${semiring} semiring.`];
  const obstacle = whyNotFused(circuit);
  if (obstacle) return ['ops', `The fused engine cannot run this circuit: ${obstacle}.`];
  if (asked) return [asked, 'It was asked for.'];
  if (realGpu) return ['webgpu', 'The backend is webgpu.'];
  if (tf.getBackend() === 'webgpu') return ['fused', 'The webgpu engine is not installed, or its adapter is software.'];
  return isOnHost() ? ['fused', 'It is the fastest on a CPU.'] : ['ops', `The ${tf.getBackend()} backend is a GPU.`];
}

function settingsFor(circuit: Circuit, options: CompileOptions, realGpu: boolean): Settings {
  if (!(circuit instanceof Circuit)) {
    throw new CircuitError(`compile takes a Circuit, but got ${show(circuit)}. Read JSON with Circuit.fromJSON.`);
  }
  checkOptions('compile', options, OPTIONS);
  const { fold = true, optimize = true, seed = 0, threads, memoryLimit = DEFAULT_MEMORY_LIMIT } = options;
  if (threads !== undefined) checkInteger('threads', threads, 1);
  if (!(memoryLimit > 0))
    throw new CircuitError(`memoryLimit must be a number of bytes, but got ${show(memoryLimit)}.`);
  const semiring = chooseSemiring(circuit, options.semiring);
  const [engine, engineReason] = chooseEngine(circuit, semiring, options.engine, realGpu);
  return { engine, engineReason, semiring, fold, optimize, seed: random.key(seed), threads, memoryLimit };
}

/**
 * Compiles circuits that have tensors in common, such as a circuit and what operators made of it, into models that share
 * those variables: training one trains the others. Each model needs `dispose()`.
 *
 * @example
 * ```ts
 * import { compileTogether, hmmCircuit, integrate } from '@tensorweave/circuits';
 *
 * const chain = hmmCircuit({ length: 2, units: 2, input: { type: 'categorical', categories: 2 } });
 * const [joint, first] = await compileTogether([chain, integrate(chain, { scope: [1] })]);
 * joint.emStep([[1, 0], [1, 1], [0, 0]]);
 * const [a, b] = [joint, first].map((model) => model.logProb([[1, null]]).dataSync()[0]);
 * console.log(Math.abs(a - b) < 1e-5); // => true
 * ```
 */
export async function compileTogether<const Circuits extends readonly Circuit[]>(
  circuits: Circuits,
  options: CompileOptions = {},
): Promise<{ -readonly [Index in keyof Circuits]: CompiledCircuit }> {
  if (checkList('The circuits', circuits).length === 0) throw new CircuitError('There is no circuit to compile.');
  const realGpu = (await selectBackend()) === 'webgpu' && (await hasRealGpu());
  const settings = circuits.map((circuit) => settingsFor(circuit, options, realGpu));
  const { fold, seed, memoryLimit } = settings[0];
  const layout = layOutCircuits(circuits, fold);
  const parameters = circuits.reduce((most, { numParameters }) => Math.max(most, numParameters), 0);
  // The first toLocaleString of a process takes as long as compiling a small circuit.
  const subject = `A circuit of ${String(parameters).replace(/\B(?=(\d{3})+$)/g, ',')} parameters`;
  requireMemory(subject, modelBytes(circuits, layout.tensors), memoryLimit, 'Use fewer units, or raise memoryLimit.');

  const store = new ParameterStore(layout, seed).retain();
  const models: CompiledCircuit[] = [];
  try {
    for (const [index, circuit] of circuits.entries()) {
      const runtime = new Runtime(circuit, store, settings[index], index === 0);
      models.push(new CompiledCircuit(runtime));
      if (settings[index].engine !== 'webgpu') continue;
      const { GpuModel } = await loadWebgpu();
      runtime.gpu = await GpuModel.open(runtime.fused('compile').current());
    }
    return models as { -readonly [Index in keyof Circuits]: CompiledCircuit };
  } catch (error) {
    for (const model of models) model.dispose();
    throw error;
  } finally {
    store.release();
  }
}

/**
 * Gives a model with its own copy of the circuit's values, on the active backend or else the best that loads.
 *
 * @example
 * ```ts
 * import { compile, hmmCircuit } from '@tensorweave/circuits';
 *
 * const circuit = hmmCircuit({ length: 3, units: 4, input: { type: 'categorical', categories: 2 } });
 * using model = await compile(circuit, { seed: 1 });
 * console.log(model.engine, model.logProb([[0, null, 1]]).shape); // => fused [1]
 * ```
 */
export async function compile(circuit: Circuit, options: CompileOptions = {}): Promise<CompiledCircuit> {
  const [model] = await compileTogether([circuit], options);
  return model;
}

/**
 * Compiles what `model.toBytes()` or a checkpoint of `fit` holds. `source` names the file in errors.
 *
 * @example
 * ```ts
 * import { compile, hmmCircuit, loadModel } from '@tensorweave/circuits';
 *
 * using model = await compile(hmmCircuit({ length: 3, units: 2, input: { type: 'gaussian' } }));
 * using copy = await loadModel(model.toBytes());
 * console.log(copy.circuit.scope); // => [0, 1, 2]
 * ```
 */
export async function loadModel(
  bytes: Uint8Array | ArrayBuffer,
  options: CompileOptions & { source?: string } = {},
): Promise<CompiledCircuit> {
  const { source, ...rest } = options;
  const { circuit, semiring } = decodeModel(bytes, source);
  return compile(circuit, { ...rest, semiring: rest.semiring ?? semiring });
}
