import { commonUnbatched, joinLeaves } from '../layout/join-leaves.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';
import type { DenseNode } from './dense-node.js';
import { type Entry, isNumeric, type Leaf } from './entries.js';
import { ShapeError, showKey, showShape } from './errors.js';
import { DictNode, type Lock } from './node.js';
import type { Handle } from './ownership.js';
import { type Names, sameShape, type Shape } from './shapes.js';

function ragged(key: string, a: Shape, b: Shape): Error {
  return new ShapeError(
    `${showKey([key])} is ragged: it has the shapes ${showShape(a)} and ${showShape(b)} in the members of the stack. ` +
      'Read it with {asList: true} or {asPaddedTensor: true}, or pad the stack with toPaddedTensor.',
  );
}

/** A level that holds the tensordicts of a stack, and stacks an entry only when it is read. */
export class LazyNode extends DictNode {
  readonly isLazy = true;
  /** The stacks of nested levels that were lent. Their members belong to this node's members. */
  private readonly views = new Map<string, LazyNode>();

  constructor(
    readonly members: DictNode[],
    readonly stackDim: number,
    public stackName: string | null = null,
    readonly isView = false,
  ) {
    super();
  }

  get batchSize(): Shape {
    return this.members[0].batchSize.toSpliced(this.stackDim, 0, this.members.length);
  }

  get names(): Names {
    return this.members[0].names.toSpliced(this.stackDim, 0, this.stackName);
  }

  get lock(): Lock {
    return this.members.some((member) => member.lock === 'none') ? 'none' : this.members[0].lock;
  }

  /** A stack like this one of other members, which it takes over. */
  mapMembers(make: (member: DictNode, position: number) => DictNode): LazyNode {
    return new LazyNode(this.members.map(make), this.stackDim, this.stackName);
  }

  keys(): string[] {
    return this.members[0].keys().filter((key) => this.has(key));
  }

  private has(key: string): boolean {
    return this.members.every((member) => member.peek(key) !== undefined);
  }

  peek(key: string): Entry | undefined {
    if (!this.has(key)) return undefined;
    const parts = this.members.map((member) => member.peek(key)!);
    return parts.every((part) => part instanceof DictNode)
      ? this.view(key, parts)
      : parts.find((part) => !(part instanceof DictNode));
  }

  private view(key: string, members: DictNode[]): LazyNode {
    const known = this.views.get(key);
    if (known?.members.length === members.length && members.every((member, i) => member === known.members[i])) {
      known.stackName = this.stackName;
      return known;
    }
    known?.visitCached((cached) => cached.dispose());
    const view = new LazyNode(members, this.stackDim, this.stackName, true);
    this.views.set(key, view);
    return view;
  }

  /** Stacks a leaf afresh, so call it inside `scoped`. An unbatched tensor is that of the first member. */
  entry(key: string): Entry | undefined {
    const sample = this.peek(key);
    if (sample === undefined || sample instanceof DictNode) return sample;
    const parts = this.members.map((member) => member.entry(key) as Leaf);
    if (parts.every(isNumeric)) {
      const other = parts.find(({ shape }) => !sameShape(shape, parts[0].shape));
      if (other) throw ragged(key, parts[0].shape, other.shape);
    }
    if (parts.every((part) => part instanceof UnbatchedTensor)) return commonUnbatched(parts, [key]);
    const batches = this.members.map((member) => member.batchSize);
    return joinLeaves(parts, batches, { dim: this.stackDim, stacks: true }, [key]);
  }

  copy(linked = false): LazyNode {
    return this.mapMembers((member) => member.copy(linked));
  }

  children(): DictNode[] {
    return this.members;
  }

  override visitCached(visit: (handle: Handle) => void): void {
    super.visitCached(visit);
    this.views.forEach((view) => view.visitCached(visit));
  }

  visitHandles(visit: (handle: Handle) => void): void {
    for (const member of this.members) member.visitHandles(visit);
    this.visitCached(visit);
  }

  dispose(): void {
    this.isDisposed = true;
    for (const member of this.members) member.dispose();
    this.views.forEach((view) => view.dispose());
    this.visitCached((cached) => cached.dispose());
  }
}

/** Rebuilds a dense level, or each member of a lazy one. */
export function perMember(node: DictNode, rebuild: (level: DictNode) => DictNode): DictNode {
  return node instanceof LazyNode ? node.mapMembers((member) => perMember(member, rebuild)) : rebuild(node);
}

/** The dense levels that hold this level's entries. */
export function denseLevels(node: DictNode): DenseNode[] {
  return node instanceof LazyNode ? node.members.flatMap(denseLevels) : [node as DenseNode];
}
