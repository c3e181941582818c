import { DataError, InputError, InputRangeError, InputTypeError } from './errors.js';
import { byteLengthOf, bytesOf, hostArrayOf, isShape, type HostArray, type HostDType } from './host-array.js';

const CODES: Record<HostDType, string> = {
  bool: 'BOOL',
  uint8: 'U8',
  int8: 'I8',
  uint16: 'U16',
  int16: 'I16',
  uint32: 'U32',
  int32: 'I32',
  uint64: 'U64',
  int64: 'I64',
  float16: 'F16',
  bfloat16: 'BF16',
  float32: 'F32',
  float64: 'F64',
};
const METADATA = '__metadata__';
/** The limit that the format's reference reader sets. */
const MAX_HEADER_BYTES = 100_000_000;

/** What a safetensors header says of one tensor. `start` counts from the start of the file. */
export interface SafetensorsEntry {
  readonly dtype: HostDType;
  readonly shape: readonly number[];
  readonly start: number;
}

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The start of a safetensors file, and the order in which the tensors' bytes must follow it so that all are aligned. */
export function safetensorsHeader<T extends Pick<HostArray, 'dtype' | 'shape'>>(
  entries: readonly (readonly [string, T])[],
  metadata?: Readonly<Record<string, string>>,
): { header: Uint8Array; order: T[] } {
  const fields = new Map<string, unknown>(metadata && [[METADATA, metadata]]);
  for (const [name, value] of Object.entries(metadata ?? {})) {
    if (typeof value !== 'string') throw new InputTypeError(`The metadata '${name}' must be text. Use JSON.stringify.`);
  }
  for (const [name] of entries) {
    if (fields.has(name) || name === METADATA) throw new InputError(`The tensor name '${name}' is taken. Rename it.`);
    fields.set(name, null); // the header keeps the caller's order
  }
  const widestFirst = entries.toSorted(([, a], [, b]) => byteLengthOf(b.dtype, []) - byteLengthOf(a.dtype, []));
  let size = 0;
  for (const [name, { dtype, shape }] of widestFirst) {
    fields.set(name, { dtype: CODES[dtype], shape, data_offsets: [size, (size += byteLengthOf(dtype, shape))] });
  }
  const json = new TextEncoder().encode(JSON.stringify(Object.fromEntries(fields)));
  const length = Math.ceil(json.length / 8) * 8;
  if (length > MAX_HEADER_BYTES) throw new InputRangeError(`The header is over ${MAX_HEADER_BYTES} bytes long.`);
  const header = new Uint8Array(8 + length).fill(0x20, 8);
  new DataView(header.buffer).setUint32(0, length, true);
  header.set(json, 8);
  return { header, order: widestFirst.map(([, tensor]) => tensor) };
}

/**
 * The bytes of a safetensors file. Equal input gives equal bytes.
 *
 * @example
 * ```ts
 * import { decodeSafetensors, encodeSafetensors } from '@tensorweave/host';
 *
 * const bytes = encodeSafetensors({ bias: { dtype: 'float32', shape: [2], data: Float32Array.of(1, 2) } });
 * console.log(decodeSafetensors(bytes).tensors.get('bias')?.shape); // => [2]
 * ```
 */
export function encodeSafetensors(
  tensors: Readonly<Record<string, HostArray>> | Iterable<readonly [string, HostArray]>,
  metadata?: Readonly<Record<string, string>>,
): Uint8Array {
  const entries = Symbol.iterator in tensors ? [...tensors] : Object.entries(tensors);
  for (const [name, { dtype, shape, data }] of entries) {
    if (isShape(shape) && data.byteLength === byteLengthOf(dtype, shape)) continue;
    throw new InputRangeError(
      `The ${data.byteLength} bytes of '${name}' are not ${dtype} of shape [${shape.join(', ')}].`,
    );
  }
  const { header, order } = safetensorsHeader(entries, metadata);
  const bytes = new Uint8Array(order.reduce((size, { data }) => size + data.byteLength, header.length));
  let position = 0;
  for (const part of [header, ...order.map(({ data }) => bytesOf(data))]) {
    bytes.set(part, position);
    position += part.length;
  }
  return bytes;
}

/**
 * Checks and reads the header of a file of `size` bytes, without its tensors. `read` gives a range of the file,
 * and `source` names it in errors. The tensors must cover the rest of the file exactly.
 */
export function readSafetensorsHeader(
  read: (start: number, length: number) => Uint8Array,
  size: number,
  source = 'The data',
): { entries: Map<string, SafetensorsEntry>; metadata: Record<string, string> } {
  const refuse = (why: string): Error => new DataError(`${source} is not a valid safetensors file: ${why}.`);
  if (size < 10) throw refuse(size === 0 ? 'it is empty' : `it is cut off after ${size} bytes`);
  const lead = read(0, 9);
  const length = Number(new DataView(lead.buffer, lead.byteOffset).getBigUint64(0, true));
  if (lead[8] !== 0x7b) throw refuse('it does not start with a safetensors header');
  if (length > MAX_HEADER_BYTES)
    throw refuse(`its header claims ${length} bytes, over the limit of ${MAX_HEADER_BYTES}`);
  if (length > size - 8) throw refuse('it is cut off in its header');
  let header: Record<string, unknown>;
  try {
    header = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(read(8, length))) as typeof header;
  } catch {
    throw refuse('its header is not JSON');
  }
  const metadata = header[METADATA] ?? {};
  if (!isObject(metadata) || Object.values(metadata).some((value) => typeof value !== 'string')) {
    throw refuse('the metadata in its header is not all text');
  }

  const entries = new Map<string, SafetensorsEntry>();
  const spans: [start: number, end: number, name: string][] = [];
  for (const [name, entry] of Object.entries(header)) {
    if (name === METADATA) continue;
    const { dtype: code, shape, data_offsets: offsets } = isObject(entry) ? entry : ({} as Record<string, unknown>);
    if (typeof code !== 'string' || !isShape(shape) || !isShape(offsets) || offsets.length !== 2) {
      throw refuse(`'${name}' lacks a valid dtype, shape or offsets`);
    }
    const dtype = (Object.keys(CODES) as HostDType[]).find((known) => CODES[known] === code);
    if (!dtype) throw refuse(`'${name}' has the unsupported dtype ${code}`);
    const [start, end] = offsets.map((offset) => 8 + length + offset);
    if (end - start !== byteLengthOf(dtype, shape)) {
      throw refuse(`'${name}' has ${end - start} bytes, which is not ${dtype} of shape [${shape.join(', ')}]`);
    }
    entries.set(name, { dtype, shape, start });
    spans.push([start, end, name]);
  }
  let covered = 8 + length;
  for (const [start, end, name] of spans.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    if (end > size) throw refuse(`it is cut off in '${name}'`);
    if (start !== covered) throw refuse(`'${name}' ${start < covered ? 'overlaps another tensor' : 'follows a hole'}`);
    covered = end;
  }
  if (covered !== size) throw refuse(`${size - covered} bytes follow its last tensor`);
  return { entries, metadata: metadata as Record<string, string> };
}

/** The tensors and metadata of a safetensors file. Aligned tensors share the memory of `bytes`. */
export function decodeSafetensors(
  bytes: Uint8Array | ArrayBuffer,
  options: { source?: string } = {},
): { tensors: Map<string, HostArray>; metadata: Record<string, string> } {
  const file = ArrayBuffer.isView(bytes) ? bytesOf(bytes) : new Uint8Array(bytes);
  const read = (start: number, length: number): Uint8Array => file.subarray(start, start + length);
  const { entries, metadata } = readSafetensorsHeader(read, file.length, options.source);
  const tensors = new Map<string, HostArray>();
  for (const [name, { dtype, shape, start }] of entries) {
    tensors.set(name, hostArrayOf(dtype, shape, read(start, byteLengthOf(dtype, shape))));
  }
  return { tensors, metadata };
}
