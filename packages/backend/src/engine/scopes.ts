// tfjs's stack of scopes, for containers whose handles move between scopes. docs/guides/memory.md has the rules.
import { engine, type tf } from '../tf.js';
import { isTensor } from './handles.js';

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

export const isInsideScope = (): boolean => engine.state.activeScope != null;

/** tfjs names the scope of each operation after it, as `randomNormal__op`. */
export const scopeName = (): string => engine.state.activeScope?.name ?? '';

/** A `tf.tidy` in two halves, for work that is awaited. Gives the function that ends it. */
export function openScope(): () => void {
  engine.startScope();
  return () => engine.endScope();
}

/** `tf.keep` for any handle. */
export function keepHandle(handle: Handle): void {
  handle.kept = true;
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

/** `scoped` for work that mostly makes no tensor but its result, and so needs no scope of its own. Call it inside one. */
export function keepingOnlyResult<Args>(work: (args: Args) => tf.Tensor, args: Args): tf.Tensor {
  const { id, track } = engine.state.activeScope;
  const start = track.length;
  const result = work(args);
  for (let i = start; i < track.length; i++) {
    if (track[i] !== result && track[i].scopeId === id && !track[i].kept) track[i].dispose();
  }
  return result;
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
