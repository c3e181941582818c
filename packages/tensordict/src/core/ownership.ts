// Every container holds handles of its own, which sit in tfjs scopes like any tensor. This file moves them between
// scopes; docs/guides/memory.md states the rules that follow.
import { isRecordingGradients, isTracing, ops, tf } from '@tensorweave/backend';
import type { Shape } from './shapes.js';

export const engine: ReturnType<typeof tf.engine> = tf.engine();

/** What a scope frees when it ends: a tensor or a `Lease`. */
export interface Handle {
  kept: boolean;
  scopeId: number;
  dispose(): void;
}

export type Scope = { id: number; track: Handle[] } | null;

/** Anything that holds handles. */
export interface Holder {
  visitHandles(visit: (handle: Handle) => void): void;
}

const NO_SCOPE = -1;

/** Whether operations must go through tfjs, so that a gradient tape or a tracer sees them. */
export function isRecording(): boolean {
  return isRecordingGradients() || isTracing();
}

/** Whether the active backend holds a tensor as a plain run of elements. */
export function hasFlatMemory(): boolean {
  return engine.backendName === 'wasm' || engine.backendName === 'cpu';
}

/** Quicker than `instanceof tf.Tensor`, and not fooled by a `Lease`. */
export function isTensor(value: unknown): value is tf.Tensor {
  const candidate = value as Partial<tf.Tensor> | null | undefined;
  return candidate?.dataId !== undefined && typeof candidate.dataSync === 'function';
}

export function isVariable(tensor: tf.Tensor): tensor is tf.Variable {
  return (tensor as Partial<tf.Variable>).trainable !== undefined;
}

/** A new handle on the present data of `x`, through which gradients flow. Nothing is copied. */
export function alias(x: tf.Tensor, shape: Shape = x.shape): tf.Tensor {
  if (isRecording()) return shape === x.shape ? ops.alias(x) : tf.reshape(x, shape as number[]);
  // Other backends keep a shape with the data, so there one buffer cannot have two.
  if (shape !== x.shape && !hasFlatMemory()) return tf.reshape(x, shape as number[]);
  const { dataId, dtype } = x;
  const { backend } = engine.state.tensorInfo.get(dataId)!;
  backend.incRef(dataId);
  return engine.makeTensorFromTensorInfo({ dataId, shape: shape as number[], dtype }, backend);
}

/** A stamp for something made now. Scopes that open later have this id or a higher one. */
export function currentMoment(): number {
  return engine.state.nextScopeId;
}

/**
 * The scope that frees something made at `birth`. Whatever outlives its scope was returned to the one around it, so
 * that is the innermost open scope that is older.
 */
export function homeScope(birth: number): Scope {
  const stack = engine.state.scopeStack;
  let depth = stack.length - 1;
  while (depth >= 0 && stack[depth].id >= birth) depth--;
  return depth < 0 ? null : stack[depth];
}

/** Hands a handle of the innermost `scoped` call over to another scope, or to none. */
export function moveToScope(handle: Handle, scope: Scope): void {
  handle.scopeId = scope ? scope.id : NO_SCOPE;
  scope?.track.push(handle);
}

/** Whether the innermost scope made this tensor, so that nobody outside holds it. */
export function isTemporary(tensor: tf.Tensor): boolean {
  return !tensor.kept && tensor.scopeId === engine.state.activeScope.id;
}

function visitResult(result: unknown, visit: (handle: Handle) => void): void {
  if (isTensor(result)) visit(result);
  else if (Array.isArray(result)) for (const item of result) visitResult(item, visit);
  else (result as Partial<Holder> | undefined)?.visitHandles?.(visit);
}

/** A cheap `tf.tidy` for a tensor, a holder or arrays of them, which also honours `moveToScope`. */
export function scoped<T>(work: () => T): T {
  const { state } = engine;
  const outer = state.activeScope;
  engine.startScope();
  const { id, track } = state.activeScope;
  try {
    const result = work();
    visitResult(result, (handle) => {
      if (handle.scopeId === id) moveToScope(handle, outer);
    });
    return result;
  } finally {
    for (const handle of track) if (handle.scopeId === id && !handle.kept) handle.dispose();
    state.scopeStack.pop();
    state.activeScope = outer;
  }
}

/** Frees all that `work` makes, and does not search its result, which must be plain data. */
export function transient<T>(work: () => T): T {
  let result!: T;
  scoped(() => void (result = work()));
  return result;
}

let leaseCount = 0;

/**
 * A claim on something that is not a tensor, which ends as a tensor would: by `dispose`, by `tf.dispose` of its holder
 * or with its scope. tfjs takes any object with `data`, `dataSync` and `throwIfDisposed` for a tensor.
 */
export class Lease implements Handle {
  readonly id = -++leaseCount;
  readonly data = true;
  readonly dataSync = true;
  readonly throwIfDisposed = true;
  kept = false;
  scopeId = NO_SCOPE;
  isDisposed = false;

  constructor(
    private readonly onEnd: () => void,
    scope: Scope = engine.state.activeScope,
  ) {
    moveToScope(this, scope);
  }

  dispose(): void {
    if (this.isDisposed) return;
    this.isDisposed = true;
    this.onEnd();
  }
}
