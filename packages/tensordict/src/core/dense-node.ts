import { UnbatchedTensor } from '../leaves/unbatched.js';
import { disposeEntry, type Entry, isFreed, shareEntry, visitEntry } from './entries.js';
import { disposed } from './errors.js';
import type { RecordClass } from './wrapper.js';
import { DictNode, type Lock } from './node.js';
import { claim } from './owned-variables.js';
import { type Handle, homeScope, isTensor, isVariable, Lease, moveToScope } from './ownership.js';
import type { Names, Shape } from './shapes.js';

/** Gives an entry that the innermost `scoped` call made the lifetime of `owner`. */
export function adopt(entry: Entry, owner: DictNode): void {
  const home = homeScope(owner.birth);
  visitEntry(entry, (handle) => moveToScope(handle, home));
  if (entry instanceof DictNode) entry.visitNodes((node) => (node.birth = owner.birth));
}

/** A level that holds its entries. */
export class DenseNode extends DictNode {
  readonly isLazy = false;
  readonly entries = new Map<string, Entry>();
  lock: Lock = 'none';
  /**
   * Nodes that stand for one tensordict, as a lazy stack's member and the tensordict that it was given do. Each has
   * handles of its own, so that any can be freed first, and every write is repeated in all of them.
   */
  private link: { peers: Set<DenseNode>; lease: Lease } | undefined = undefined;
  private claims: Map<string, Lease> | undefined = undefined;

  constructor(
    public batchSize: Shape,
    public names: Names,
    kind?: RecordClass,
  ) {
    super();
    this.kind = kind;
  }

  /** An empty node with the batch size, names and class of another. */
  static like(node: DictNode): DenseNode {
    return new DenseNode(node.batchSize, node.names, node.kind);
  }

  /** This node and those linked to it. */
  get peers(): DenseNode[] {
    return this.link ? [...this.link.peers] : [this];
  }

  keys(): string[] {
    return [...this.entries.keys()];
  }

  entry(key: string): Entry | undefined {
    const entry = this.entries.get(key);
    if (entry !== undefined && isFreed(entry)) throw disposed([...this.path(), key]);
    return entry;
  }

  /** The keys that lead here from the outermost dense level. */
  private path(): string[] {
    const { parent } = this;
    if (!(parent instanceof DenseNode)) return [];
    return [...parent.path(), ...parent.keys().filter((key) => parent.peek(key) === this)];
  }

  peek(key: string): Entry | undefined {
    return this.entries.get(key);
  }

  /** Takes over an entry while the node is being built. */
  add(key: string, entry: Entry): this {
    this.entries.set(key, entry);
    if (entry instanceof DictNode) entry.parent = this;
    const tensor = entry instanceof UnbatchedTensor ? entry.data : entry;
    const lease = isTensor(tensor) && isVariable(tensor) ? claim(tensor) : undefined;
    if (lease) (this.claims ??= new Map()).set(key, lease);
    return this;
  }

  /** Takes over an entry that the innermost `scoped` call made, or removes the key, and frees what was there. */
  write(key: string, entry: Entry | undefined): void {
    for (const peer of this.peers) if (peer !== this) peer.install(key, entry && shareEntry(entry, true));
    this.install(key, entry);
  }

  private install(key: string, entry: Entry | undefined): void {
    const [old, oldClaim] = [this.entries.get(key), this.claims?.get(key)];
    this.claims?.delete(key);
    this.dropCached(key);
    if (entry === undefined) this.entries.delete(key);
    else adopt(entry, this.add(key, entry));
    const newClaim = this.claims?.get(key);
    if (newClaim) moveToScope(newClaim, homeScope(this.birth));
    if (old !== undefined && old !== entry) disposeEntry(old);
    oldClaim?.dispose();
  }

  copy(linked = false): DenseNode {
    const copy = DenseNode.like(this);
    for (const key of this.entries.keys()) copy.add(key, shareEntry(this.entry(key)!, linked));
    if (linked) {
      copy.lock = this.lock;
      copy.join(this.link?.peers ?? this.join(new Set()));
    }
    return copy;
  }

  private join(peers: Set<DenseNode>): Set<DenseNode> {
    const leave = (): void => {
      peers.delete(this);
      this.link = undefined;
    };
    this.link = { peers: peers.add(this), lease: new Lease(leave, homeScope(this.birth)) };
    return peers;
  }

  children(): DictNode[] {
    return [...this.entries.values()].filter((entry) => entry instanceof DictNode);
  }

  visitHandles(visit: (handle: Handle) => void): void {
    for (const entry of this.entries.values()) visitEntry(entry, visit);
    this.visitCached(visit);
    this.claims?.forEach((lease) => visit(lease));
    if (this.link) visit(this.link.lease);
  }

  dispose(): void {
    if (this.isDisposed) return;
    this.isDisposed = true;
    for (const entry of this.entries.values()) disposeEntry(entry);
    this.visitCached((cached) => cached.dispose());
    this.claims?.forEach((lease) => lease.dispose());
    this.link?.lease.dispose();
    this.entries.clear();
  }
}
