import { ops, tf, withOwnTape } from '@tensorweave/backend';
import { dropSlot, slotsOf } from '@tensorweave/backend/internal';
import { CircuitError } from '@tensorweave/circuit-core';
import {
  ADAM_OPTIONS,
  type AdamOptions,
  checkChoice,
  EM_OPTIONS,
  type EmOptions,
  emRoles,
  show,
} from '@tensorweave/circuit-core/internal';
import type { Update } from '@tensorweave/webgpu/internal';
import type { Batch } from '../model/batch.js';
import type { Engine } from '../model/engine.js';
import type { Runtime } from '../model/runtime.js';

/** A constant, or the first and last values of a geometric decay over the whole run. */
export type Schedule = number | readonly [first: number, last: number];

export interface MethodOptions extends Omit<EmOptions & AdamOptions, 'stepSize' | 'learningRate'> {
  /** Default `em` where every learnable tensor has an EM update and no option of Adam's is given, and else `adam`. */
  method?: 'em' | 'adam';
  /** Any `tf.train` optimizer, in place of `method`. It stays the caller's to dispose. */
  optimizer?: tf.Optimizer;
  /** For EM. Default `[0.5, 0.05]`, or 1 if all rows fit in one batch. `pseudocount` defaults to 0.01. */
  stepSize?: Schedule;
  /** For Adam. Default `[0.5, 0.1]` where all that is learnt is logits, and else 0.01. */
  learningRate?: Schedule;
}

/** A way to take steps, with whatever it remembers between them as named arrays. */
export interface Method {
  /** What a checkpoint must agree on. */
  readonly settings: Readonly<Record<string, unknown>>;
  step(batch: Batch, fractionDone: number): number;
  /** The same step as data, if a GPU can take it. */
  updateAt?(fractionDone: number): Update;
  state(): Map<string, Float32Array>;
  restore(state: ReadonlyMap<string, Float32Array>): void;
}

export const METHOD_OPTIONS = ['method', 'optimizer', ...EM_OPTIONS, ...ADAM_OPTIONS];

export function scheduled(name: string, schedule: Schedule): (fractionDone: number) => number {
  const ends = typeof schedule === 'number' ? [schedule, schedule] : schedule;
  if (!Array.isArray(ends) || ends.length !== 2 || !ends.every((end) => Number.isFinite(end) && end > 0)) {
    throw new CircuitError(`${name} must be a positive number, or a first and a last, but got ${show(schedule)}.`);
  }
  const [first, last] = ends;
  return (fractionDone) => first * (last / first) ** fractionDone;
}

function em(engine: Engine, options: MethodOptions, oneBatch: boolean): Method {
  const { stepSize = oneBatch ? 1 : [0.5, 0.05], pseudocount = 0.01, minStddev } = options;
  const stepSizeAt = scheduled('stepSize', stepSize);
  const optionsAt = (done: number): EmOptions => ({ stepSize: stepSizeAt(done), pseudocount, minStddev });
  return {
    settings: { method: 'em', stepSize, pseudocount, minStddev },
    step: (batch, done) => engine.emStep(batch, optionsAt(done)),
    updateAt: (done) => ({ em: optionsAt(done) }),
    state: () => new Map(),
    restore() {},
  };
}

/** A count as two float32 values, each of which is exact. */
const packCount = (count: number): Float32Array => Float32Array.of(Math.floor(count / 2 ** 24), count % 2 ** 24);
const unpackCount = (packed?: Float32Array): number => (packed ? packed[0] * 2 ** 24 + packed[1] : 0);

function adam(engine: Engine, ids: readonly string[], options: MethodOptions, usualRate: Schedule): Method {
  const { learningRate = usualRate, beta1, beta2, epsilon } = options;
  const rateAt = scheduled('learningRate', learningRate);
  const optionsAt = (done: number): AdamOptions => ({ learningRate: rateAt(done), beta1, beta2, epsilon });
  return {
    settings: { method: 'adam', learningRate, beta1, beta2, epsilon },
    step: (batch, done) => engine.adamStep(batch, optionsAt(done)),
    updateAt: (done) => ({ adam: optionsAt(done) }),
    state() {
      const { step, moments } = engine.adamState();
      const state = new Map([['step', packCount(step)]]);
      for (const [id, [first, second]] of moments) state.set(`first/${id}`, first).set(`second/${id}`, second);
      return state;
    },
    restore(state) {
      const moments = new Map<string, [Float32Array, Float32Array]>();
      for (const id of ids) {
        const [first, second] = [state.get(`first/${id}`), state.get(`second/${id}`)];
        if (first && second) moments.set(id, [first, second]);
      }
      engine.restoreAdam({ step: unpackCount(state.get('step')), moments });
    },
  };
}

function stockOptimizer(runtime: Runtime, optimizer: tf.Optimizer): Method {
  const { variables } = runtime;
  return {
    settings: { method: optimizer.getClassName(), ...optimizer.getConfig() },
    step: (batch) =>
      tf.tidy(() => {
        const loss = (): tf.Scalar => tf.neg(ops.mean(runtime.evaluate(batch, 'logProb'))) as tf.Scalar;
        const { value, grads } = withOwnTape(() => tf.variableGrads(loss, variables));
        // Optimizers match their state to gradients by position, so the list must never change.
        optimizer.applyGradients(variables.map(({ name }) => ({ name, tensor: grads[name] ?? null })));
        return -value.dataSync()[0];
      }),
    state: () => new Map(Array.from(slotsOf(optimizer), ([name, slot]) => [name, slot.dataSync<'float32'>()])),
    restore(state) {
      tf.tidy(() => {
        // An optimizer makes its variables at its first step. The model's own values are restored after this.
        if (slotsOf(optimizer).size < state.size) {
          optimizer.applyGradients(variables.map(({ name, shape }) => ({ name, tensor: tf.zeros(shape) })));
        }
        for (const [name, slot] of slotsOf(optimizer)) {
          const values = state.get(name);
          if (values) slot.assign(tf.tensor(values.slice(), slot.shape));
          else dropSlot(optimizer, name, slot);
        }
      });
    },
  };
}

function suitsEm({ circuit, settings }: Runtime): boolean {
  try {
    emRoles(circuit);
    return settings.semiring === 'lse-sum';
  } catch (error) {
    if (error instanceof CircuitError) return false;
    throw error;
  }
}

/**
 * Adam moves a value by about its rate at each step, and logits have several units to go. A run that was saved at the
 * plain rate goes on at that.
 */
function usualRate(runtime: Runtime, savedRate: unknown): Schedule {
  const isLogit = ({ link }: { link: string }): boolean => link === 'softmax' || link === 'sigmoid';
  return savedRate !== 0.01 && suitsEm(runtime) && emRoles(runtime.circuit).every(isLogit) ? [0.5, 0.1] : 0.01;
}

export function chooseMethod(runtime: Runtime, options: MethodOptions, oneBatch: boolean, savedRate?: unknown): Method {
  const engine = runtime.engineFor('fit');
  const firstGiven = (names: readonly (keyof MethodOptions)[]): string | undefined =>
    names.find((name) => options[name] !== undefined);
  const refuse = (names: readonly (keyof MethodOptions)[], method: string): void => {
    const name = firstGiven(names);
    if (name) throw new CircuitError(`${name} has no effect with ${method}. Leave one of the two out.`);
  };
  if (runtime.variables.length === 0) throw new CircuitError('The circuit has no learnable tensor to fit.');
  if (options.optimizer) {
    refuse(['method', ...EM_OPTIONS, ...ADAM_OPTIONS], 'an optimizer');
    if (options.optimizer instanceof tf.Optimizer) return stockOptimizer(runtime, options.optimizer);
    throw new CircuitError(
      `optimizer must come from tf.train, but got ${show(options.optimizer)}. For a name, use method.`,
    );
  }
  const prefersEm = (): boolean => !!firstGiven(EM_OPTIONS) || (!firstGiven(ADAM_OPTIONS) && suitsEm(runtime));
  const method = checkChoice('method', options.method ?? (prefersEm() ? 'em' : 'adam'), ['em', 'adam']);
  refuse(method === 'em' ? ADAM_OPTIONS : EM_OPTIONS, `the method '${method}'`);
  return method === 'em'
    ? em(engine, options, oneBatch)
    : adam(engine, [...runtime.circuit.tensors.keys()], options, usualRate(runtime, savedRate));
}
