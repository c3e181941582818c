import { InputRangeError } from './errors.js';
import { byteLengthOf, hostArrayOf, type HostArray, type HostDType } from './host-array.js';

/** The bits of exponent and of fraction in the 16-bit floats. */
const HALF_LAYOUTS = { float16: [5, 10], bfloat16: [8, 7] } as const;
type HalfDType = keyof typeof HALF_LAYOUTS;

const isHalf = (dtype: HostDType): dtype is HalfDType => dtype in HALF_LAYOUTS;
const halfTables: Partial<Record<HalfDType, Float32Array>> = {};

/** The value of each of the 65,536 bit patterns. */
function halfTable(dtype: HalfDType): Float32Array {
  const [exponentBits, fractionBits] = HALF_LAYOUTS[dtype];
  const top = 2 ** exponentBits - 1;
  return (halfTables[dtype] ??= Float32Array.from({ length: 65536 }, (_, bits) => {
    const sign = bits >> 15 ? -1 : 1;
    const exponent = (bits >> fractionBits) & top;
    const fraction = (bits / 2 ** fractionBits) % 1;
    if (exponent === top) return fraction ? NaN : sign * Infinity;
    return sign * (exponent ? 1 + fraction : 2 * fraction) * 2 ** (exponent - (top >> 1));
  }));
}

/** The nearest 16-bit float, ties to even. The positive patterns are in order of value, so a search finds it. */
function toHalfBits(value: number, dtype: HalfDType, table: Float32Array): number {
  const infinity = 0x8000 - (1 << HALF_LAYOUTS[dtype][1]);
  if (Number.isNaN(value)) return 0x7fff;
  const size = Math.abs(value);
  let below = 0;
  for (let step = 0x4000; step > 0; step >>= 1) if (table[below + step] <= size) below += step;
  const gap = below + 1 === infinity ? table[below] - table[below - 1] : table[below + 1] - table[below];
  const excess = size - table[below] - gap / 2;
  const bits = excess > 0 || (excess === 0 && below & 1) ? below + 1 : below;
  return value < 0 || Object.is(value, -0) ? bits | 0x8000 : bits;
}

function valuesOf({ dtype, data }: HostArray): ArrayLike<number | bigint> {
  if (!isHalf(dtype)) return data;
  const table = halfTable(dtype);
  const values = new Float32Array(data.length);
  for (let i = 0; i < values.length; i++) values[i] = table[data[i] as number];
  return values;
}

/**
 * The array in another element type, or itself if it has that type. A float type rounds to its nearest value, and
 * bool is true for all but 0. An integer type throws a RangeError at the first value that it cannot hold exactly.
 */
export function castArray<D extends HostDType>(array: HostArray, dtype: D): HostArray<D> {
  if (array.dtype === dtype) return array as HostArray<D>;
  const values = valuesOf(array);
  const result = hostArrayOf(dtype, array.shape, new Uint8Array(byteLengthOf(dtype, array.shape)));
  const out = result.data as { [index: number]: number | bigint };
  if (isHalf(dtype)) {
    const table = halfTable(dtype);
    for (let i = 0; i < values.length; i++) out[i] = toHalfBits(Number(values[i]), dtype, table);
  } else if (dtype === 'bool') {
    for (let i = 0; i < values.length; i++) out[i] = Number(values[i]) === 0 ? 0 : 1;
  } else if (dtype === 'float32' || dtype === 'float64') {
    if (array.dtype.endsWith('int64')) for (let i = 0; i < values.length; i++) out[i] = Number(values[i]);
    else (out as Float64Array).set(values as ArrayLike<number>);
  } else {
    const wide = dtype === 'int64' || dtype === 'uint64';
    for (let i = 0; i < values.length; i++) {
      const value = typeof values[i] === 'bigint' && wide ? values[i] : Number(values[i]);
      const whole = typeof value === 'bigint' || Number.isInteger(value);
      const wanted = wide && whole ? BigInt(value) : value;
      if (whole) out[i] = wanted;
      if (out[i] !== wanted) throw new InputRangeError(`${dtype} cannot hold ${values[i]}`);
    }
  }
  return result;
}
