// The reduction of a tensordict. The leaves of each dtype are one stream, which is read from the input's memory and
// written to the result's a segment at a time.
import { detach, tf } from '@tensorweave/backend';
import { byteLengthOf, bytesOf, hostArrayOf, type HostArray, type HostDType } from '@tensorweave/host';
import { InputTypeError } from '@tensorweave/host/internal';
import type { TensorDict } from '@tensorweave/tensordict';
import { allocate, hasDirectMemory, isTensorDType, leafOver, showKey } from '@tensorweave/tensordict/internal';
import { borrowBytes, putTogether, structureOf, takeApart, type NumericLeaf, type Part } from '../transfer/layout.js';
import type { NumberStream } from './collectives.js';
import type { Step } from './job.js';
import { favourNaN, swapOrder } from './ordered-bits.js';

export const REDUCE_OPS = ['sum', 'mean', 'prod', 'min', 'max'] as const;
export type ReduceOp = (typeof REDUCE_OPS)[number];

/** The memory of a leaf. `bytes` must be asked each time, since the wasm heap may have grown. */
interface Memory {
  bytes(): Uint8Array;
  toLeaf(): NumericLeaf;
  release(): void;
}

const inTensor = (tensor: tf.Tensor): Memory => ({
  bytes: () => borrowBytes(tensor),
  toLeaf: () => tensor,
  release: () => tensor.dispose(),
});

const inArray = ({ dtype, shape }: Part, bytes: Uint8Array): Memory => ({
  bytes: () => bytes,
  toLeaf: () => leafOver(hostArrayOf(dtype, shape, bytes)),
  release() {},
});

const isDirect = ({ dtype }: Part): boolean => isTensorDType(dtype) && hasDirectMemory(dtype);

/** The present values, whatever becomes of the leaf. */
function hold(part: Part): Memory {
  const { leaf } = part;
  return leaf instanceof tf.Tensor && isDirect(part)
    ? inTensor(tf.keep(detach(leaf)))
    : inArray(part, borrowBytes(leaf).slice());
}

function roomLike(part: Part): Memory {
  return isDirect(part)
    ? inTensor(allocate(part.shape, part.dtype as tf.DataType))
    : inArray(part, new Uint8Array(byteLengthOf(part.dtype, part.shape)));
}

/** Gives a function that pairs each next stretch of the memories, taken end to end, with its place in a segment. */
function cursorOver(memories: readonly Memory[], copy: (stretch: Uint8Array, place: Uint8Array) => void) {
  let [index, offset] = [0, 0];
  return (segment: Uint8Array): void => {
    for (let at = 0; at < segment.length;) {
      const bytes = memories[index].bytes();
      const length = Math.min(bytes.length - offset, segment.length - at);
      copy(bytes.subarray(offset, (offset += length)), segment.subarray(at, (at += length)));
      if (offset === bytes.length) [index, offset] = [index + 1, 0];
    }
  };
}

function checkReducible({ key, dtype }: Part, op: ReduceOp): void {
  const isExtreme = op === 'min' || op === 'max';
  const fits = dtype === 'bool' ? isExtreme : dtype.includes('int') ? op !== 'mean' : !dtype.endsWith('float16');
  if (!fits) throw new InputTypeError(`${showKey(key)} is ${dtype}, which cannot hold a ${op}. Cast it with float().`);
}

interface SameDtype {
  dtype: HostDType;
  length: number;
  inputs: Memory[];
  outputs: Memory[];
}

function streamOf({ dtype, length, inputs, outputs }: SameDtype, op: ReduceOp, ranks: number): NumberStream {
  const isExtreme = op === 'min' || op === 'max';
  const read = cursorOver(inputs, (stretch, place) => place.set(stretch));
  const write = cursorOver(outputs, (stretch, place) => stretch.set(place));
  const numbersIn = (data: HostArray['data']): HostArray => hostArrayOf(dtype, [data.length], bytesOf(data));
  return {
    dtype: (isExtreme ? `int${8 * byteLengthOf(dtype, [])}` : dtype) as NumberStream['dtype'],
    length,
    fill(segment) {
      read(bytesOf(segment));
      if (!isExtreme) return;
      favourNaN(numbersIn(segment), op);
      swapOrder(numbersIn(segment));
    },
    drain(segment) {
      if (isExtreme) swapOrder(numbersIn(segment));
      if (op === 'mean') for (let i = 0; i < segment.length; i++) (segment as Float32Array)[i] /= ranks;
      write(bytesOf(segment));
    },
  };
}

/** The result goes to `root` or, without one, to all. */
export function prepareReduction(tensordict: TensorDict, op: ReduceOp, root?: number): Step<TensorDict | undefined> {
  const { layout, parts, classes } = takeApart(tensordict);
  for (const part of parts) checkReducible(part, op);
  const inputs = parts.map(hold);
  let outputs: Memory[] = [];
  return {
    facts: structureOf(layout),
    async run(collectives) {
      const receives = (root ?? collectives.rank) === collectives.rank;
      if (receives) outputs = parts.map(roomLike);
      // By key, since ranks may have set their entries in different orders.
      const keys = parts.map(({ key }) => JSON.stringify(key));
      const groups = new Map<HostDType, SameDtype>();
      for (const i of [...keys.keys()].sort((a, b) => (keys[a] < keys[b] ? -1 : 1))) {
        const { dtype, shape } = parts[i];
        const group = groups.get(dtype) ?? { dtype, length: 0, inputs: [], outputs: [] };
        group.length += byteLengthOf('uint8', shape);
        group.inputs.push(inputs[i]);
        group.outputs.push(outputs[i]);
        groups.set(dtype, group);
      }
      for (const group of groups.values()) {
        await collectives.reduce(streamOf(group, op, collectives.size), op === 'mean' ? 'sum' : op, root);
      }
      return receives ? putTogether(layout, (_, i) => outputs[i].toLeaf(), classes) : undefined;
    },
    release: () => [...inputs, ...outputs].forEach((memory) => memory.release()),
  };
}
