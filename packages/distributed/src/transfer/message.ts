// A tensordict as one run of bytes: the length of the layout (uint32), the layout as V8 serialises it, and the leaves.
// Each starts at a multiple of 8. The Redis store keeps these, so a change needs a new version of its layout.
import { deserialize, serialize } from 'node:v8';
import { byteLengthOf, hostArrayOf } from '@tensorweave/host';
import { InputTypeError } from '@tensorweave/host/internal';
import type { TensorDict } from '@tensorweave/tensordict';
import { leafOver } from '@tensorweave/tensordict/internal';
import { messageOf } from '../checks.js';
import { borrowBytes, putTogether, type LevelLayout, type Pieces } from './layout.js';

const PREFIX = 8;
const padded = (bytes: number): number => Math.ceil(bytes / 8) * 8;

/** Non-tensor data as bytes. It keeps what `structuredClone` keeps. */
export function serializeValue(value: unknown): Buffer {
  try {
    return serialize(value);
  } catch (cause) {
    const remedy = 'Exclude that entry, or use values that structuredClone can copy.';
    throw new InputTypeError(`Non-tensor data cannot leave this thread: ${messageOf(cause)} ${remedy}`, { cause });
  }
}

/** `checkSize` may refuse the message before it is made. */
export function toMessage({ layout, parts }: Pieces, checkSize?: (bytes: number) => void): Uint8Array {
  const header = serializeValue(layout);
  let end = PREFIX + padded(header.length);
  const starts = parts.map(({ dtype, shape }) => {
    const start = end;
    end += padded(byteLengthOf(dtype, shape));
    return start;
  });
  checkSize?.(end);
  const message = new Uint8Array(end);
  new DataView(message.buffer).setUint32(0, header.length, true);
  message.set(header, PREFIX);
  parts.forEach(({ leaf }, i) => message.set(borrowBytes(leaf), starts[i]));
  return message;
}

/** The tensordict is the caller's, and takes over the message's memory. */
export function fromMessage(message: Uint8Array, classes?: Pieces['classes']): TensorDict {
  const length = new DataView(message.buffer, message.byteOffset).getUint32(0, true);
  const layout = deserialize(message.subarray(PREFIX, PREFIX + length)) as LevelLayout;
  let start = PREFIX + padded(length);
  return putTogether(
    layout,
    ({ dtype, shape }) => {
      const bytes = message.subarray(start, start + byteLengthOf(dtype, shape));
      start += padded(bytes.length);
      return leafOver(hostArrayOf(dtype, shape, bytes));
    },
    classes,
  );
}
