import { isHostDType } from '@tensorweave/host';
import { InputError, InputSyntaxError } from '@tensorweave/host/internal';
import { DenseNode } from '../core/dense-node.js';
import type { Entry } from '../core/entries.js';
import { produce } from '../core/wrapper.js';
import { fitEntry } from '../core/fit.js';
import { MAX_DEPTH } from '../core/paths.js';
import { checkNames, checkShape, repeated, type Shape, sizeOf } from '../core/shapes.js';
import { zerosTensor } from '../layout/move-leaves.js';
import { BufferStorage } from '../leaves/buffer.js';
import { MetaData, NonTensorData, NonTensorStack } from '../leaves/non-tensor.js';
import { tensorOf } from '../leaves/numeric.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';
import type { TensorDict } from '../tensor-dict.js';

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const ENTRY = new RegExp(String.raw`^(${QUOTED}|[^\s:"]+): (.*)$`);
const NAMES = String.raw`(?:, names=(\[(?:${QUOTED}|[nul, ])*\]))?`;
const LEVEL = new RegExp(String.raw`^[^\s(]+\(batchSize=(\[[\d, ]*\])${NAMES}[\w, =]*\) \{(\})?$`);
const TENSOR = /^(Tensor|Variable|Storage|UnbatchedTensor)\(shape=(\[[-\d, ]*\]), dtype=(\w+)(?:, disposed)?\)$/;
const NON_TENSOR =
  /^(NonTensorData|MetaData|TensorAttrs|NonTensorStack)\((?:shape=\[[\d, ]*\](?:, )?)?(?:data=(.*))?\)$/;

/** The most elements that one printed shape may ask for. */
const MAX_ELEMENTS = 2 ** 28;

function parseShape(text: string): Shape {
  const shape: number[] = JSON.parse(text);
  if (shape.includes(-1)) throw new InputError('a ragged entry has no one shape');
  if (sizeOf(checkShape(shape)) > MAX_ELEMENTS) throw new InputError(`a shape may have up to ${MAX_ELEMENTS} elements`);
  return shape;
}

/** Undefined for a value that was cut off, or that has no JSON. */
function parseValue(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? '');
  } catch {
    return undefined;
  }
}

function parseLeaf(text: string, key: string, { batchSize }: DenseNode): Entry {
  const [, kind, shapeText, dtype] = TENSOR.exec(text) ?? [];
  if (kind) {
    const shape = parseShape(shapeText);
    if (dtype !== 'complex64' && !isHostDType(dtype)) throw new InputError(`${dtype} is no dtype`);
    const zeros = dtype === 'complex64' ? zerosTensor(shape, dtype) : BufferStorage.zeros(shape, dtype);
    if (kind === 'Storage') return zeros;
    return kind === 'UnbatchedTensor' ? new UnbatchedTensor(tensorOf(zeros, [key])) : tensorOf(zeros, [key]);
  }
  const [, wrapper, data] = NON_TENSOR.exec(text) ?? [];
  if (!wrapper) throw new InputError('expected a tensor, non-tensor data or a tensordict');
  const value = parseValue(data) ?? null;
  if (wrapper !== 'NonTensorStack') return wrapper === 'MetaData' ? new MetaData(value) : new NonTensorData(value);
  const isWhole = Array.isArray(value) && value.length === sizeOf(batchSize);
  return NonTensorStack.over(isWhole ? value : repeated(null, sizeOf(batchSize)), batchSize);
}

/** Reads one line. `open` has the levels that have begun and not ended, and the level that begins is returned. */
function parseLine(line: string, open: DenseNode[]): DenseNode | undefined {
  const holder = open.at(-1);
  if (holder && line === '}') return void open.pop();
  const [, label, body = line] = (holder && ENTRY.exec(line)) || [];
  if (holder && label === undefined)
    throw new InputError('expected "key: value" or "}"; was it cut off by maxEntries?');
  const key: string = label?.startsWith('"') ? JSON.parse(label) : label;
  if (holder?.peek(key)) throw new InputError('the key is there twice');
  const [, batchText, names = 'null', isClosed] = LEVEL.exec(body) ?? [];
  if (!batchText) {
    if (!holder) throw new InputError('expected "TensorDict(batchSize=[...]) {"');
    return void holder.add(key, fitEntry(parseLeaf(body, key, holder), holder, [], key));
  }
  const batchSize = parseShape(batchText);
  const level = new DenseNode(batchSize, checkNames(JSON.parse(names), batchSize));
  holder?.add(key, fitEntry(level, holder, [], key));
  if (!isClosed && open.push(level) > MAX_DEPTH) throw new InputError(`it nests over ${MAX_DEPTH} levels deep`);
  return level;
}

/**
 * A tensordict of zeros with the printed keys, shapes, dtypes and names, for reproducing a problem from a log.
 * Non-tensor values come back if they were printed whole, and are otherwise `null`.
 */
export function parseTensorDictString(text: string): TensorDict {
  return produce(() => {
    const open: DenseNode[] = [];
    let root: DenseNode | undefined;
    for (const [number, raw] of text.split(/\r\n?|\n/).entries()) {
      const line = raw.trim();
      try {
        if (line && root && open.length === 0) throw new InputError('the tensordict has ended');
        const level = line ? parseLine(line, open) : undefined;
        root ??= level;
      } catch (cause) {
        const shown = JSON.stringify(line.slice(0, 60));
        throw new InputSyntaxError(`Cannot parse line ${number + 1}, ${shown}: ${(cause as Error).message}`, { cause });
      }
    }
    if (!root || open.length > 0) throw new InputSyntaxError('The text ends before its tensordict does.');
    return root;
  });
}
