// The codecs that compute with the elements. They round where NumPy does, so that each bit agrees with Python's.
import { byteLengthOf, bytesOf, castArray, hostArrayOf, type HostArray, type HostDType } from '@tensorweave/host';
import { DataError, sizeOf } from '@tensorweave/host/internal';
import { swapBytes } from '../core/bytes.js';
import { numberType, scalarOf, typeOfDescr } from './elements.js';
import type { ChunkSpec } from './layout.js';
import type { Settings } from './metadata.js';
import type { ByteCodec, Step } from './step.js';

type Value = number | bigint;

const isFloat = (dtype: HostDType): boolean => dtype.includes('float');
const valuesOf = (array: HostArray): ArrayLike<Value> & Iterable<Value> =>
  isFloat(array.dtype) ? castArray(array, 'float64').data : array.data;
const floats = (data: Float64Array): HostArray => ({ dtype: 'float64', shape: [data.length], data });

/** NumPy's `astype`, under which integers drop fractions and wrap around. */
function asType(array: HostArray, dtype: HostDType): HostArray {
  if (dtype === array.dtype || dtype === 'bool' || isFloat(dtype)) return castArray(array, dtype);
  const values = valuesOf(array);
  const result = hostArrayOf(dtype, array.shape, new Uint8Array(byteLengthOf(dtype, array.shape)));
  const out = result.data as { [index: number]: Value };
  const isWide = dtype.endsWith('64');
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    if (typeof value === 'bigint') out[i] = isWide ? value : Number(BigInt.asIntN(32, value));
    else out[i] = isWide ? BigInt(Math.trunc(value)) : value;
  }
  return result;
}

function rounding(dtype: HostDType): (value: number) => number {
  if (dtype === 'float64') return (value) => value;
  if (dtype === 'float32') return Math.fround;
  return (value) => valuesOf(castArray(floats(Float64Array.of(value)), dtype))[0] as number;
}

/** Numbers as bytes, by a description such as `>f4`. */
function coding(descr: unknown): {
  dtype: HostDType;
  read(bytes: Uint8Array): HostArray;
  write(array: HostArray): Uint8Array;
} {
  const { dtype } = typeOfDescr(descr);
  const width = byteLengthOf(dtype, []);
  const ordered = (bytes: Uint8Array): Uint8Array => (String(descr)[0] === '>' ? swapBytes(bytes, width) : bytes);
  return {
    dtype,
    read: (bytes) => hostArrayOf(dtype, [Math.floor(bytes.length / width)], ordered(bytes)),
    write: (array) => ordered(bytesOf(asType(array, dtype).data)),
  };
}

/** A filter whose settings `dtype` and `astype` name the types before and after it. */
function filter(
  { dtype, astype }: Settings,
  { type }: ChunkSpec,
  decode: (stored: HostArray, dtype: HostDType) => HostArray,
): Step<Uint8Array> {
  const [own, stored] = [coding(dtype ?? type.dtype), coding(astype ?? dtype ?? type.dtype)];
  return {
    decode: (bytes) => own.write(decode(stored.read(bytes), own.dtype)),
    next: { type: numberType(stored.dtype), fill: undefined },
  };
}

function runningSums(steps: HostArray, dtype: HostDType): HostArray {
  if (!isFloat(dtype) && !isFloat(steps.dtype)) {
    const sums = asType(steps, dtype);
    const data = sums.data.slice() as Int32Array; // or any other integers
    for (let i = 1; i < data.length; i++) data[i] += data[i - 1];
    return { ...sums, data } as HostArray;
  }
  // NumPy adds in the smallest float that holds both types.
  const bits = [dtype, steps.dtype].map((one) => byteLengthOf(one, []) * (isFloat(one) ? 8 : 16));
  const round = rounding(`float${Math.min(Math.max(...bits), 64)}` as HostDType);
  const data = castArray(steps, 'float64').data.slice();
  for (let i = 1; i < data.length; i++) data[i] = round(data[i - 1] + data[i]);
  return floats(data);
}

const delta: ByteCodec = (settings, spec) => {
  const step = filter(settings, spec, runningSums);
  const { dtype = spec.type.dtype, astype } = settings;
  const [own, stored] = [coding(dtype), coding(astype ?? dtype)];
  const encode = async (bytes: Uint8Array): Promise<Uint8Array> => {
    const array = own.read(bytes);
    const wide = isFloat(own.dtype) ? castArray(array, 'float64') : array;
    const data = wide.data.slice() as Float64Array; // or any integers
    for (let i = data.length - 1; i > 0; i--) data[i] -= data[i - 1];
    const steps = stored.write(asType({ ...wide, data } as HostArray, own.dtype));
    if (Buffer.compare(await step.decode(steps), bytes) === 0) return steps;
    throw new DataError("its codec 'delta' would change these values. Save it again without that filter.");
  };
  return { ...step, encode };
};

function unscaled(stored: HostArray, dtype: HostDType, scale: number, offset: number): HostArray {
  const round = rounding(dtype);
  const [divisor, shift] = [round(scale), round(offset)];
  return floats(castArray(stored, 'float64').data.map((value) => round(round(value / divisor) + shift)));
}

const fixedScaleOffset: ByteCodec = (settings, spec) =>
  filter(settings, spec, (stored) => {
    const [scale, offset] = [settings.scale, settings.offset].map((value) => scalarOf(value, 'float64').data[0]);
    return unscaled(stored, isFloat(stored.dtype) ? stored.dtype : 'float64', Number(scale), Number(offset));
  });

const scaleOffset: ByteCodec = (settings, spec) =>
  filter({}, spec, (stored, dtype) => {
    const [scale, offset] = [settings.scale ?? 1, settings.offset ?? 0].map(
      (value) => valuesOf(scalarOf(value, dtype))[0],
    );
    if (isFloat(dtype)) return unscaled(stored, dtype, Number(scale), Number(offset));
    const data = BigInt64Array.from(valuesOf(stored), (value) => BigInt(value) / BigInt(scale) + BigInt(offset));
    return { dtype: 'int64', shape: stored.shape, data };
  });

const castValue: ByteCodec = ({ data_type: astype, rounding = 'nearest-even', scalar_map: map }, spec) =>
  filter({ astype }, spec, (stored, dtype) => {
    const pairs = ((map as Settings | undefined)?.decode ?? []) as [unknown, unknown][];
    const special = new Map(
      pairs.map(([from, to]) => [valuesOf(scalarOf(from, stored.dtype))[0], scalarOf(to, dtype).data[0]]),
    );
    const values = valuesOf(stored);
    const plain = { ...stored, data: stored.data.slice() } as HostArray;
    for (let i = 0; i < values.length; i++) if (special.has(values[i])) bytesOf(plain.data.subarray(i, i + 1)).fill(0);
    // This cast throws where an integer would need rounding or wrapping.
    const result = castArray(plain, dtype);
    const isExact = (): boolean => Buffer.compare(bytesOf(asType(result, plain.dtype).data), bytesOf(plain.data)) === 0;
    if (rounding !== 'nearest-even' && !isExact()) throw new DataError(`the rounding ${rounding} is not supported`);
    const out = result.data as { [index: number]: Value };
    for (let i = 0; i < values.length; i++) out[i] = special.get(values[i]) ?? out[i];
    return result;
  });

/** The first byte counts the unused bits of the last. */
const packBits: ByteCodec = (_, { shape }) => ({
  decode: (bytes) =>
    new Uint8Array(8 * (bytes.length - 1) - bytes[0]).map((_, i) => (bytes[1 + (i >> 3)] >> (7 - (i & 7))) & 1),
  next: { shape: [1 + Math.ceil(sizeOf(shape) / 8)], fill: undefined },
});

export const FILTERS: Record<string, ByteCodec> = {
  delta,
  fixedscaleoffset: fixedScaleOffset,
  scale_offset: scaleOffset,
  cast_value: castValue,
  quantize: (settings, spec) => filter(settings, spec, (stored) => stored),
  astype: ({ decode_dtype: dtype, encode_dtype: astype }, spec) => filter({ dtype, astype }, spec, (stored) => stored),
  bitround: () => ({ decode: (bytes) => bytes }),
  // The extension that is called only `packbits` has another layout.
  'numcodecs.packbits': packBits,
};
