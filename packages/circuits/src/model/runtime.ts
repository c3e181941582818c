import { isTracing, pullback, tf } from '@tensorweave/backend';
import { isRecordingSecondOrder } from '@tensorweave/backend/internal';
import { type Circuit, CircuitError } from '@tensorweave/circuit-core';
import { requireDistribution, show, sizeOf, whyNotFused } from '@tensorweave/circuit-core/internal';
import type { Seed } from '@tensorweave/host';
import type { GpuModel } from '@tensorweave/webgpu/internal';
import type { ParameterStore, Stack } from '../folding/parameter-store.js';
import { OpsEngine } from '../ops/ops-engine.js';
import type { Semiring } from '../ops/scaled.js';
import type { Batch } from './batch.js';
import type { Engine, EngineName, Query } from './engine.js';
import { FusedEngine } from './fused-engine.js';
import { requireMemory } from './memory.js';

/** The options of `compile`, with nothing left open. */
export interface Settings {
  engine: EngineName;
  engineReason: string;
  semiring: Semiring;
  fold: boolean;
  optimize: boolean;
  seed: Seed;
  threads?: number;
  memoryLimit: number;
}

/** The inside of a compiled model: its variables and its engines. The engine that it does not use is built on demand. */
export class Runtime {
  readonly stacks: readonly Stack[];
  /** The `webgpu` engine, which follows the fused one. Synchronous calls stay with that. */
  gpu?: GpuModel;
  private fusedEngine?: FusedEngine;
  private scratchEngine?: FusedEngine;
  private opsEngine?: OpsEngine;
  private disposed = false;

  /** With `drawsValues`, the fused engine's first values replace the store's, which saves drawing them twice. */
  constructor(
    readonly circuit: Circuit,
    readonly store: ParameterStore,
    readonly settings: Settings,
    drawsValues: boolean,
  ) {
    this.stacks = store.stacksOf(circuit.tensors);
    if (settings.engine === 'ops') this.ops();
    else if (drawsValues) this.fused('compile').publish();
    else this.fused('compile');
    store.retain();
  }

  /** The variables that training changes. */
  get variables(): tf.Variable[] {
    return this.stacks.filter(({ specs }) => specs[0].learnable).map(({ variable }) => variable);
  }

  /** The variables that the next call on the fused engine reads. */
  get unreadVariables(): tf.Variable[] {
    return this.fusedEngine?.changedVariables ?? [];
  }

  get isAlive(): boolean {
    return !this.disposed;
  }

  requireAlive(): void {
    if (this.disposed) throw new CircuitError('This model is disposed. Compile the circuit again.');
  }

  /** The model's engine, for a method that needs the circuit to be a distribution. */
  engineFor(method: string): Engine {
    this.requireAlive();
    requireDistribution(this.circuit, method);
    return this.settings.engine === 'ops' ? this.ops() : this.fused(method);
  }

  evaluate(batch: Batch, query: Query): tf.Tensor {
    this.requireAlive();
    if (query === 'logProb') requireDistribution(this.circuit, query);
    // Neither a trace nor a second derivative can see through the fused kernels.
    const needsOps = this.settings.engine === 'ops' || isTracing() || isRecordingSecondOrder();
    return (needsOps ? this.ops() : this.fused(query)).evaluate(batch, query);
  }

  /** The fused engine. The top-down queries run on it whichever engine the model has. */
  fused(method: string): FusedEngine {
    return (this.fusedEngine ??= this.newFusedEngine(method));
  }

  /** A second fused engine, for queries under other values than the variables'. */
  scratch(method: string): FusedEngine {
    return (this.scratchEngine ??= this.newFusedEngine(method));
  }

  /** Refuses a result that is too large, which is held twice on its way into a tensor. */
  requireRoomFor(method: string, shape: readonly number[]): void {
    const subject = `The result of ${method}, of shape ${show(shape)},`;
    requireMemory(subject, 8 * sizeOf(shape), this.settings.memoryLimit, 'Ask for fewer rows at a time.');
  }

  private newFusedEngine(method: string): FusedEngine {
    const obstacle = this.settings.engine === 'ops' ? whyNotFused(this.circuit) : undefined;
    if (obstacle)
      throw new CircuitError(`${method} needs built-in layers and nodes with real weights, but ${obstacle}.`);
    const { seed, threads, optimize } = this.settings;
    return new FusedEngine(this.circuit, this.stacks, { seed, threads, optimize }, (batch, dy, query) =>
      this.rowGradient(batch, dy, query),
    );
  }

  dispose(): void {
    if (this.disposed) return;
    this.disposed = true;
    this.store.release();
    this.gpu?.dispose();
    this.fusedEngine?.dispose();
    this.scratchEngine?.dispose();
    this.opsEngine?.dispose();
  }

  private ops(): OpsEngine {
    return (this.opsEngine ??= new OpsEngine(this.circuit, this.store, this.settings));
  }

  private rowGradient(batch: Batch, dy: tf.Tensor, query: Query): tf.Tensor {
    const x = batch.tensor();
    return pullback(() => this.ops().evaluate({ ...batch, tensor: () => x }, query), [x], dy)[0];
  }
}
