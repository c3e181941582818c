import type { DenseNode } from '../core/dense-node.js';
import type { Edit } from '../core/edit.js';
import { type NonTensorDataBase, NonTensorStack, sameValue } from '../leaves/non-tensor.js';

/** Stores new values of an entry, or throws. `elements` are their row-major positions in the batch of its level. */
export type NonTensorSink = (key: readonly string[], elements: readonly number[], values: readonly unknown[]) => void;

export const sinks = new WeakMap<DenseNode, NonTensorSink>();

export function sinkOf(node: DenseNode): NonTensorSink | undefined {
  return node.peers.map((peer) => sinks.get(peer)).find(Boolean);
}

/** Passes the values of some rows on to a sink, if any of them is new. */
export function planSinkWrite(
  edit: Edit,
  sink: NonTensorSink,
  [key, old]: [string, NonTensorDataBase],
  rows: Int32Array,
  values: readonly unknown[],
): void {
  const rowSize = values.length / rows.length;
  const elements = values.map((_, i) => rows[Math.floor(i / rowSize)] * rowSize + (i % rowSize));
  const before = (element: number): unknown => (old instanceof NonTensorStack ? old.values[element] : old.toList());
  if (elements.some((element, i) => !sameValue(before(element), values[i])))
    edit.store(() => sink([key], elements, values));
}
