import { assignLazily, isRecordingGradients, tf, variableVersion } from '@tensorweave/backend';
import { fillNow } from '@tensorweave/backend/internal';
import { type AdamOptions, type Circuit, type EmOptions, isDeterministic } from '@tensorweave/circuit-core';
import { type AdamState, FusedModel } from '@tensorweave/circuit-core/internal';
import type { Seed } from '@tensorweave/host';
import { joinFolds, readStacks, splitFolds, type Stack } from '../folding/parameter-store.js';
import { type Batch, hostBatch } from './batch.js';
import type { Engine, Query } from './engine.js';

/** `customGrad` spreads its inputs over the call stack, which has room for only so many. */
const INPUTS_PER_NODE = 20_000;

/** A copy of `y` whose gradient also reaches `inputs`, by a function that runs only if one of them needs it. */
function dependingOn(y: tf.Tensor, inputs: tf.Tensor[], gradients: (dy: tf.Tensor) => tf.Tensor[]): tf.Tensor {
  const node = tf.customGrad(() => ({ value: tf.zerosLike(y), gradFunc: gradients }));
  return tf.add(y, node(...inputs));
}

/**
 * A `FusedModel` kept in step with variables. It reads a variable when it finds that it was assigned, and a variable
 * copies from it when something uses that variable, so a loop of steps or queries copies nothing.
 */
export class FusedEngine implements Engine {
  private readonly model: FusedModel;
  private readonly learnable: readonly Stack[];
  /** For each stack, the version of its variable that the model holds. */
  private readonly versions = new Map<Stack, object>();
  private deterministic?: boolean;

  /** `rowGradient` serves the rare gradient by the rows themselves, which the fused kernels do not have. */
  constructor(
    private readonly circuit: Circuit,
    private readonly stacks: readonly Stack[],
    options: { seed?: Seed; threads?: number; optimize?: boolean },
    private readonly rowGradient?: (batch: Batch, dy: tf.Tensor, query: Query) => tf.Tensor,
  ) {
    this.model = new FusedModel(circuit, options);
    this.learnable = stacks.filter(({ specs }) => specs[0].learnable);
  }

  /** Makes the model's own values those of the variables. */
  publish(stacks = this.stacks): void {
    for (const stack of stacks) {
      assignLazily(stack.variable, (into) => {
        for (const [id, fold] of splitFolds(stack.specs, into)) fold.set(this.model.values(id));
      });
      this.versions.set(stack, variableVersion(stack.variable));
    }
    this.deterministic = undefined;
  }

  publishLearnable(): void {
    this.publish(this.learnable);
  }

  /** The model, with the variables' present values. */
  current(): FusedModel {
    for (const stack of this.stacks) {
      if (this.versions.get(stack) === variableVersion(stack.variable)) continue;
      this.assign(readStacks([stack]));
      this.versions.set(stack, variableVersion(stack.variable));
    }
    return this.model;
  }

  /** The variables that `current` would read. */
  get changedVariables(): tf.Variable[] {
    const changed = this.stacks.filter((stack) => this.versions.get(stack) !== variableVersion(stack.variable));
    return changed.map(({ variable }) => variable);
  }

  /** Changes the model alone, and not the variables. Only for an engine that never publishes. */
  assign(values: ReadonlyMap<string, Float32Array>): void {
    for (const [id, tensor] of values) this.model.assign(id, tensor);
    this.deterministic = undefined;
  }

  /** Makes `current` read these tensors from the variables again, after `assign`. */
  forget(ids: ReadonlySet<string>): void {
    for (const stack of this.stacks) if (stack.specs.some(({ id }) => ids.has(id))) this.versions.delete(stack);
  }

  /** Whether `mpe` is certain to be exact. */
  isDeterministic(): boolean {
    const model = this.current();
    return (this.deterministic ??= isDeterministic(this.circuit, (id) => model.values(id)));
  }

  evaluate(batch: Batch, query: Query): tf.Tensor {
    const { layers, outputs } = this.circuit;
    const shape = query === 'forward' ? [batch.rows, outputs.length, layers[outputs[0]].units] : [batch.rows];
    const values = new Float32Array(this.current()[query](batch.host()));
    if (!isRecordingGradients()) return tf.tensor(values, shape);
    return tf.tidy(() => this.recorded(tf.tensor(values, shape), batch, query));
  }

  marginals(batch: Batch): tf.Tensor {
    const { data, categories } = this.current().marginals(batch.host());
    return tf.tensor(data, [batch.rows, batch.columns, categories]);
  }

  emStep(batch: Batch, options: EmOptions): number {
    const before = this.current().emStep(batch.host(), options);
    this.publishLearnable();
    return before;
  }

  adamStep(batch: Batch, options: AdamOptions): number {
    const before = this.current().adamStep(batch.host(), options);
    this.publishLearnable();
    return before;
  }

  adamState(): AdamState {
    return this.model.adamState();
  }

  restoreAdam(state: AdamState): void {
    this.model.restoreAdam(state);
  }

  dispose(): void {
    // Variables that other models share must copy their values out while there is still time.
    for (const { variable } of this.stacks) if (!variable.isDisposed) fillNow(variable);
    this.model.dispose();
  }

  private recorded(result: tf.Tensor, batch: Batch, query: Query): tf.Tensor {
    const rows = batch.host();
    for (let start = 0; start < this.learnable.length; start += INPUTS_PER_NODE) {
      const stacks = this.learnable.slice(start, start + INPUTS_PER_NODE);
      const variables = stacks.map(({ variable }) => variable);
      result = dependingOn(result, variables, (dy) => {
        const gradients = this.current().gradients(rows, dy.dataSync(), query);
        return stacks.map((stack) => joinFolds(stack, (id) => gradients.get(id)));
      });
    }
    const soft = batch.soft?.source;
    if (soft) {
      result = dependingOn(result, [soft], (dy) => [
        tf.tidy(() => tf.mul(tf.tensor(this.current().softGradient(rows), soft.shape), tf.reshape(dy, [-1, 1, 1]))),
      ]);
    }
    const { rowGradient } = this;
    if (batch.source?.dtype !== 'float32' || !rowGradient) return result;
    return dependingOn(result, [batch.source], (dy) => [rowGradient(hostBatch(rows), dy, query)]);
  }
}
