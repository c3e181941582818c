import { mixingWeights } from '../../symbolic/analysis.js';
import type { Circuit } from '../../symbolic/circuit.js';
import { domainSize, kindOf, type Layer } from '../../symbolic/layer.js';
import type { ParameterGraph } from '../../symbolic/parameter-graph.js';
import { sparseWeights } from '../../symbolic/sparse.js';
import { reachableLayers } from '../../symbolic/structure.js';
import { learns } from '../layers/host-layers.js';
import { GaussianRow, strideOf, SUMMARY_ROWS } from './format.js';

/** The place of one layer's parameter matrix: in the region of weights, and likewise in those of sums and moments. */
export interface Slot {
  readonly position: number;
  readonly layer: Layer;
  /** A sparse sum's matrix is one row, with its `height` entries. */
  readonly kind: 'dense' | 'mixing' | 'sparse' | 'table' | 'gaussian';
  readonly height: number;
  readonly offset: number;
  readonly learns: boolean;
  /** Set where kernels derive and update the matrix. The others go through float64 on the host. */
  readonly direct?: { id: string; softmax: boolean };
}

/** The type of an input that the kernels, on any target, cannot compute. They take a discrete one as a table. */
export const inputWithoutKernel = ({ layers }: Circuit): string | undefined =>
  layers.find((layer) => kindOf(layer) === 'input' && layer.type !== 'gaussian' && !domainSize(layer))?.type;

/** A tensor as it is, or its softmax along the last axis. */
function simpleForm({ nodes, shape }: ParameterGraph): Slot['direct'] {
  const { 0: first, 1: second } = nodes;
  if (first.op !== 'tensor' || shape.length !== 2) return undefined;
  if (nodes.length === 1) return { id: first.id!, softmax: false };
  return nodes.length === 2 && second.op === 'softmax' && second.axis === 1
    ? { id: first.id!, softmax: true }
    : undefined;
}

function countReaders({ layers }: Circuit): Map<string, number> {
  const readers = new Map<string, number>();
  for (const { parameters } of layers) {
    for (const name in parameters)
      for (const id of parameters[name].tensors.keys()) readers.set(id, (readers.get(id) ?? 0) + 1);
  }
  return readers;
}

/** The slots by layer position, and the bytes of a region that holds them all. */
export function layOutSlots(circuit: Circuit): { slots: Map<number, Slot>; bytes: number } {
  const [reachable, readers] = [reachableLayers(circuit.layers, circuit.outputs), countReaders(circuit)];
  const slots = new Map<number, Slot>();
  let offset = 0;
  circuit.layers.forEach((layer, position) => {
    const { type, parameters } = layer;
    if (!reachable[position] || type === 'hadamard' || type === 'kronecker') return;
    const entries = sparseWeights(layer)?.columns.length;
    if (entries) {
      slots.set(position, { position, layer, kind: 'sparse', height: entries, offset, learns: learns(layer) });
      offset += Math.ceil(strideOf(entries) / 64) * 64;
      return;
    }
    const mixing = type === 'sum' ? mixingWeights(circuit, layer) : undefined;
    const kind = mixing ? 'mixing' : type === 'sum' ? 'dense' : type === 'gaussian' ? 'gaussian' : 'table';
    const linear = mixing ?? parameters.weight ?? parameters.probs;
    const height =
      kind === 'gaussian' ? GaussianRow.count : kind === 'table' ? (domainSize(layer) ?? 1) : linear.shape[1];
    const form = linear && simpleForm(linear);
    const learning = learns(layer);
    // The layers that read a tied tensor must pool their sums before it changes.
    const direct = form && (!learning || readers.get(form.id) === 1) ? form : undefined;
    slots.set(position, { position, layer, kind, height, offset, learns: learning, direct });
    offset += Math.ceil(((height + SUMMARY_ROWS) * strideOf(layer.units)) / 64) * 64;
  });
  return { slots, bytes: offset };
}
