// The data types of both versions, and their values in metadata.
import { byteLengthOf, bytesOf, castArray, isHostDType, type HostArray, type HostDType } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import { quote } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { stringifyJson } from '../json/values.js';
import { dtypeOfCode } from '../numpy/dtypes.js';
import { NOT_A_TIME } from '../numpy/times.js';
import type { Cells } from './cells.js';

export interface ElementType {
  /** For what is no plain number, NumPy's code, such as `U8` or `M8[ns]`. `O` is text of any length. */
  readonly code?: string;
  /** The numbers that it consists of, whose bytes the byte order concerns. */
  readonly dtype: HostDType;
  readonly bytes: number;
}

export const ANY_TEXT: ElementType = { code: 'O', dtype: 'uint8', bytes: 32 };

export const numberType = (dtype: HostDType): ElementType => ({ dtype, bytes: byteLengthOf(dtype, []) });

export const showJson = (value: unknown): string => quote(typeof value === 'string' ? value : stringifyJson(value));

const unsupported = (name: unknown): Error =>
  new DataError(`the dtype ${showJson(name)} is not supported. Convert it in Python to numbers or strings.`);

/** The type of a name such as `float32`, or of a description such as `>f4`. */
export function typeOfDescr(descr: unknown): ElementType {
  const code = typeof descr === 'string' ? descr.replace(/^[<>|=]/, '') : '';
  const dtype = isHostDType(code) ? code : dtypeOfCode(code);
  if (dtype) return numberType(dtype);
  if (code === 'O') return ANY_TEXT;
  if (/^[Mm]8\[\w+\]$/.test(code)) return { code, dtype: 'int64', bytes: 8 };
  if (!/^[SU][1-9]\d*$/.test(code)) throw unsupported(descr);
  const bytes = Number(code.slice(1)) * (code[0] === 'U' ? 4 : 1);
  checkLimit('rowBytes', bytes, `each of its texts has ${bytes} bytes`);
  return { code, dtype: code[0] === 'U' ? 'uint32' : 'uint8', bytes };
}

/** The type of a `data_type` of version 3. */
export function typeOfExtension(name: string, settings: Record<string, unknown>): ElementType {
  if (isHostDType(name)) return numberType(name);
  const { length_bytes: bytes, unit, scale_factor: factor = 1 } = settings;
  if (['string', 'bytes', 'variable_length_bytes'].includes(name)) return ANY_TEXT;
  if (name === 'fixed_length_utf32') return typeOfDescr(`U${Number(bytes) / 4}`);
  if (name === 'null_terminated_bytes') return typeOfDescr(`S${bytes}`);
  if (name !== 'numpy.datetime64' && name !== 'numpy.timedelta64') throw unsupported(name);
  const ticks = `${factor === 1 ? '' : factor}${unit === 'μs' ? 'us' : unit}`;
  return typeOfDescr(`${name === 'numpy.datetime64' ? 'M' : 'm'}8[${ticks}]`);
}

/** A number as metadata spells it: plainly, as `NaN` or `Infinity`, or as its bits in hex. */
export function scalarOf(value: unknown, dtype: HostDType): HostArray {
  const holding = (number: number): HostArray => ({ dtype: 'float64', shape: [], data: Float64Array.of(number) });
  if (typeof value === 'string' && /^0x[\da-f]+$/i.test(value) && value.length === 2 + 2 * byteLengthOf(dtype, [])) {
    const scalar = castArray(holding(0), dtype);
    bytesOf(scalar.data).set(Buffer.from(value.slice(2), 'hex').reverse());
    return scalar;
  }
  if (typeof value === 'bigint' && dtype.endsWith('int64')) {
    const data = dtype === 'int64' ? BigInt64Array.of(value) : BigUint64Array.of(value);
    if (data[0] === value) return { dtype, shape: [], data } as HostArray;
  }
  try {
    if (typeof value !== 'object' && (typeof value !== 'string' || /^(NaN|[+-]?(Infinity|[\d.]+))$/.test(value)))
      return castArray(holding(Number(value)), dtype);
  } catch {
    // An integer type cannot hold it.
  }
  throw new DataError(`its metadata has the value ${showJson(value)}, which is no ${dtype}.`);
}

/** The one element that an absent chunk repeats. Where the metadata names none, it is zarr-python's. */
export function fillOf(value: unknown, { code, dtype, bytes }: ElementType): Cells {
  if (code === 'O') return [typeof value === 'string' ? value : null];
  if (code && dtype === 'int64' && (value ?? 'NaT') === 'NaT') return bytesOf(BigInt64Array.of(NOT_A_TIME));
  if (!code || dtype === 'int64') return bytesOf(scalarOf(value ?? 0, dtype).data);
  const text = String(value || '');
  const element = new Uint8Array(bytes);
  const start =
    dtype === 'uint8'
      ? Buffer.from(text, 'base64')
      : bytesOf(Uint32Array.from([...text], (letter) => letter.codePointAt(0) as number));
  element.set(start.subarray(0, bytes));
  return element;
}
