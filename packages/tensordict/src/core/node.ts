import type { tf } from '@tensorweave/backend';
import type { Entry } from './entries.js';
import type { RecordClass } from './wrapper.js';
import { currentMoment, type Handle, isRecording } from './ownership.js';
import type { Names, Shape } from './shapes.js';

/** `inherited` is the lock of an enclosing tensordict, which only that one can lift. */
export type Lock = 'none' | 'own' | 'inherited';

interface CachedTensor {
  tensor: tf.Tensor;
  /** What the tensor was made from. It is made again when any of these differs. */
  sources: readonly unknown[];
}

/**
 * One level of a tensordict. The public classes are thin wrappers of nodes, so that every algorithm is written once for
 * dense tensordicts, lazy stacks and tensorclasses.
 */
export abstract class DictNode {
  abstract readonly batchSize: Shape;
  abstract readonly names: Names;
  abstract readonly lock: Lock;
  abstract readonly isLazy: boolean;

  /** The tensorclass of this level, if it has one. */
  kind: RecordClass | undefined = undefined;
  /** The level in which this one is an entry. */
  parent: DictNode | undefined = undefined;
  wrapper: object | undefined = undefined;
  birth = currentMoment();
  isDisposed = false;
  private cache: Map<string, CachedTensor> | undefined = undefined;

  abstract keys(): string[];

  /** The entry, lent. It throws if the entry was freed, or is ragged. */
  abstract entry(key: string): Entry | undefined;

  /** An entry of the same kind as `entry(key)`, at no cost and with no checks. Its shape may differ. */
  abstract peek(key: string): Entry | undefined;

  /** The same entries under new handles. A `linked` copy sees later writes to this node, and makes them. */
  abstract copy(linked?: boolean): DictNode;

  /** The nodes that this one owns: its nested levels or its members. */
  abstract children(): DictNode[];

  /** Lends a tensor that has to be made, and gives the same one again while its sources are unchanged. */
  lend(key: string, sources: readonly unknown[], make: () => tf.Tensor): tf.Tensor {
    // A tensor made earlier is not on the tape; and the recording's own scope frees the new one.
    if (isRecording()) return make();
    const cached = this.cache?.get(key);
    const isCurrent =
      cached?.sources.length === sources.length && sources.every((item, i) => item === cached.sources[i]);
    if (isCurrent && !cached.tensor.isDisposed) return cached.tensor;
    const tensor = make();
    this.dropCached(key);
    (this.cache ??= new Map()).set(key, { tensor, sources });
    return tensor;
  }

  dropCached(key: string): void {
    this.cache?.get(key)?.tensor.dispose();
    this.cache?.delete(key);
  }

  visitCached(visit: (handle: Handle) => void): void {
    this.cache?.forEach(({ tensor }) => visit(tensor));
  }

  abstract visitHandles(visit: (handle: Handle) => void): void;

  abstract dispose(): void;

  /** This node and every node that it owns, parents first. */
  visitNodes(visit: (node: DictNode) => void): void {
    visit(this);
    for (const child of this.children()) child.visitNodes(visit);
  }
}
