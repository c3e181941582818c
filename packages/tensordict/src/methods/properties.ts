import type { tf } from '@tensorweave/backend';
import { checkInteger } from '@tensorweave/host/internal';
import { DenseNode } from '../core/dense-node.js';
import { isFrozen, isLocked } from '../core/edit.js';
import { locked, LockError, ShapeError, showShape } from '../core/errors.js';
import { NodeWrapper, NODE, nodeOf, produce } from '../core/wrapper.js';
import { inferBatchSizes, resize, writeNames } from '../core/fit.js';
import { DictNode } from '../core/node.js';
import { scoped } from '../core/ownership.js';
import { checkDim, checkNames, checkShape, type Names, sizeOf, startsWith, unnamed } from '../core/shapes.js';
import { heldLeaves, placesIn } from '../core/walk.js';

/** New names for all the dims, `{oldName: newName}` for some, or `null` for none. */
export type Renaming = Names | Readonly<Record<string, string | null>> | null;

function renamed({ names, batchSize }: DictNode, renaming: Renaming): Names {
  if (renaming === null || Array.isArray(renaming)) return checkNames(renaming, batchSize);
  const changes = new Map(Object.entries(renaming));
  const absent = [...changes.keys()].find((name) => !names.includes(name));
  if (absent !== undefined) throw new ShapeError(`No dim is named "${absent}"; they are ${JSON.stringify(names)}.`);
  const next = names.map((name) => (name !== null && changes.has(name) ? changes.get(name)! : name));
  return checkNames(next, batchSize);
}

/** Changes batch sizes on a copy first, so that a change that fails leaves the level as it was. */
function rebatch(node: DictNode, change: (node: DictNode) => void): void {
  if (isLocked(node)) throw locked('change the batch size', isFrozen(node));
  const outer = node.parent?.batchSize ?? [];
  scoped(() => {
    const trial = node.copy(node instanceof DenseNode && node.peers.length > 1);
    change(trial);
    if (startsWith(trial.batchSize, outer)) return;
    throw new ShapeError(
      `A nested batch size must start with the enclosing one, ${showShape(outer)}; got ${showShape(trial.batchSize)}.`,
    );
  });
  change(node);
}

/** The batch size, the names of its dims, and totals over the leaves. */
export class PropertyMethods extends NodeWrapper {
  /** The leading dims that every entry has. Setting it checks the entries, and changes no data. */
  get batchSize(): number[] {
    return this[NODE].batchSize.slice();
  }

  set batchSize(batchSize: readonly number[]) {
    rebatch(nodeOf(this), (node) => resize(node, checkShape(batchSize), []));
  }

  /** The batch size. */
  get shape(): number[] {
    return this.batchSize;
  }

  /** The number of batch dims. */
  get batchDims(): number {
    return this[NODE].batchSize.length;
  }

  /** The number of batch dims. */
  get ndim(): number {
    return this.batchDims;
  }

  /** The size of the first batch dim, or 0 if there is none. */
  get length(): number {
    return this[NODE].batchSize[0] ?? 0;
  }

  /** The number of batch dims. */
  dim(): number {
    return this.batchDims;
  }

  /** The number of batch dims. */
  ndimension(): number {
    return this.batchDims;
  }

  /** The batch size, or the size of one of its dims. */
  size(): number[];
  size(dim: number): number;
  size(dim?: number): number[] | number {
    return dim === undefined ? this.batchSize : this.batchSize[checkDim(dim, this.batchSize)];
  }

  /** The number of elements in the batch. */
  numel(): number {
    return sizeOf(this[NODE].batchSize);
  }

  /** Gives each level the longest batch size that its entries share, of at most `batchDims` dims. */
  autoBatchSize_(batchDims?: number): this {
    const most = batchDims === undefined ? Infinity : checkInteger('batchDims', batchDims, 0);
    rebatch(nodeOf(this), (node) => inferBatchSizes(node, most));
    return this;
  }

  /** A name or `null` for each batch dim. */
  get names(): (string | null)[] {
    return this[NODE].names.slice();
  }

  set names(names: Names | null) {
    this.rename_(names);
  }

  /** The same entries with other names for the batch dims. */
  rename(names: Renaming): this {
    return produce<this>(() => {
      const copy = nodeOf(this).copy();
      writeNames(copy, renamed(copy, names));
      return copy;
    });
  }

  rename_(names: Renaming): this {
    const node = nodeOf(this);
    if (isFrozen(node)) throw new LockError('Cannot rename the dims of a frozen class in place. Use rename.');
    writeNames(node, renamed(node, names));
    return this;
  }

  /** Names the unnamed dims, in place, and checks the others. One `'...'` stands for the dims that are not listed. */
  refineNames(names: Names): this {
    const [old, rest] = [this.names, names.indexOf('...')];
    const listed = rest < 0 ? names : names.toSpliced(rest, 1, ...unnamed(old.length - names.length + 1));
    const next = checkNames(listed, this.batchSize).map((name, dim) => {
      if (name === null || old[dim] === null || name === old[dim]) return name ?? old[dim];
      throw new ShapeError(`Dim ${dim} is named "${old[dim]}", not "${name}". Use rename to change a name.`);
    });
    return this.rename_(next);
  }

  /** How many levels lie between this one and its deepest entry. */
  get depth(): number {
    return placesIn(nodeOf(this)).reduce(
      (depth, { path, sample }) => (sample instanceof DictNode ? depth : Math.max(depth, path.length - 1)),
      0,
    );
  }

  /** The dtype of the tensors, if all have the same. */
  get dtype(): tf.DataType | undefined {
    const dtypes = new Set(heldLeaves(nodeOf(this)).map((leaf) => leaf.dtype));
    return dtypes.size === 1 ? [...dtypes][0] : undefined;
  }

  /** Whether every tensor is float32. */
  isFloatingPoint(): boolean {
    return heldLeaves(nodeOf(this)).every((leaf) => leaf.dtype === 'float32');
  }
}
