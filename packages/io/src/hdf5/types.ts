// What the bytes of an element of fixed size mean, by the datatype message that describes them.
import { bytesOf } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import type * as h5 from 'h5wasm/node';
import { uintAt } from '../core/bytes.js';
import { elementOf } from '../numpy/dtypes.js';
import type { Leaf } from '../stored/tree.js';
import { TypeClass } from './library.js';

type Read = (start: number, stop: number) => Uint8Array;

export interface ElementType {
  /** NumPy's description of the elements, after any conversion. */
  readonly descr: string;
  /** Absent if the stored bytes are already that. */
  readonly convert?: (stored: Uint8Array) => Uint8Array;
}

const CLASSES = 'integer float time string bitfield opaque compound reference enum ragged array complex'.split(' ');
const PADDING = { terminated: 0, spaces: 2 };
/** Size; places of the sign, exponent and mantissa, with the bits of the last two; bias. */
const FLOATS: Record<string, string> = {
  '2,15,10,5,0,10,15': '<f2',
  '2,15,7,8,0,7,127': 'bfloat16',
  '4,31,23,8,0,23,127': '<f4',
  '8,63,52,11,0,52,1023': '<f8',
};

const bitsOf = (stored: Uint8Array, size: number): bigint[] =>
  Array.from({ length: stored.length / size }, (_, i) =>
    stored.subarray(i * size, (i + 1) * size).reduceRight((high, byte) => (high << 8n) | BigInt(byte), 0n),
  );

function integerType(message: Uint8Array): ElementType {
  const [size, offset, precision] = [uintAt(message, 4, 4), uintAt(message, 8, 2), uintAt(message, 10, 2)];
  const isSigned = (message[1] & 8) !== 0;
  const width = [1, 2, 4, 8].find((bytes) => bytes >= Math.min(size, 8) && 8 * bytes >= precision);
  if (!width) throw new DataError(`its integers of ${precision} bits are not supported. Convert them in Python.`);
  const descr = `<${isSigned ? 'i' : 'u'}${width}`;
  if (size === width && precision === 8 * size) return { descr };
  const convert = (stored: Uint8Array): Uint8Array => {
    const cut = isSigned ? BigInt.asIntN : BigInt.asUintN;
    const wide = bytesOf(BigInt64Array.from(bitsOf(stored, size), (bits) => cut(precision, bits >> BigInt(offset))));
    return wide.filter((_, i) => i % 8 < width);
  };
  return { descr, convert };
}

function floatType(message: Uint8Array): ElementType {
  const [size, signAt, bias] = [uintAt(message, 4, 4), message[2], uintAt(message, 16, 4)];
  const [exponentAt, exponentBits, mantissaAt, mantissaBits] = message.subarray(12);
  // The bits 4 to 6 say whether the leading 1 is implied, and whether the bytes are in VAX's order.
  if ((message[1] & 0x70) !== 0x20 || mantissaBits > 52 || exponentBits > 11)
    throw new DataError(`its floats of ${size} bytes are not supported. Convert them in Python to float64.`);
  const descr = FLOATS[String([size, signAt, exponentAt, exponentBits, mantissaAt, mantissaBits, bias])];
  if (descr) return { descr };
  const valueOf = (bits: bigint): number => {
    const field = (at: number, count: number): number => Number(BigInt.asUintN(count, bits >> BigInt(at)));
    const [exponent, fraction] = [field(exponentAt, exponentBits), field(mantissaAt, mantissaBits) / 2 ** mantissaBits];
    const sign = field(signAt, 1) ? -1 : 1;
    if (exponent === 2 ** exponentBits - 1) return fraction ? NaN : sign * Infinity;
    return sign * (exponent ? 1 + fraction : fraction) * 2 ** (Math.max(exponent, 1) - bias);
  };
  return { descr: '<f8', convert: (stored) => bytesOf(Float64Array.from(bitsOf(stored, size), valueOf)) };
}

function stringType(message: Uint8Array): ElementType {
  const [size, padding] = [uintAt(message, 4, 4), message[1] & 15];
  const convert = (stored: Uint8Array): Uint8Array => {
    for (let at = 0; at < stored.length; at += size) {
      const text = stored.subarray(at, at + size);
      if (padding === PADDING.spaces) text.fill(0, text.findLastIndex((byte) => byte !== 32 && byte !== 0) + 1);
      else if (padding === PADDING.terminated && text.includes(0)) text.fill(0, text.indexOf(0));
    }
    return stored;
  };
  return { descr: `|S${size}`, convert };
}

export function elementType(
  message: Uint8Array,
  { size, vlen, enum_type: names }: h5.Metadata,
  isBool = false,
): ElementType {
  const kind = message[0] & 15;
  if (size === 1 && (isBool || (names?.nmembers === 2 && names.members.FALSE === 0 && names.members.TRUE === 1)))
    return { descr: '|b1' };
  if (kind === TypeClass.integer) return integerType(message);
  if (kind === TypeClass.enum) return integerType(message.subarray(8));
  if (kind === TypeClass.float) return floatType(message);
  if (kind === TypeClass.string) return stringType(message);
  const what = vlen ? 'variable-length string in a compound' : (CLASSES[kind] ?? kind);
  throw new DataError(`its HDF5 type (${what}) is not supported. Convert it in Python to numbers or strings.`);
}

/** Where a name that starts at `at` ends. Before version 3 of the message it is padded to 8 bytes. */
function afterName(message: Uint8Array, at: number): number {
  const length = message.indexOf(0, at) + 1 - at;
  return at + (message[0] >> 4 < 3 ? 8 * Math.ceil(length / 8) : length);
}

/** For the classes that `elementType` takes. */
function lengthOf(message: Uint8Array): number {
  const kind = message[0] & 15;
  if (kind !== TypeClass.enum) return kind === TypeClass.float ? 20 : kind === TypeClass.integer ? 12 : 8;
  const count = uintAt(message, 1, 2);
  let at = 8 + lengthOf(message.subarray(8));
  for (let i = 0; i < count; i++) at = afterName(message, at);
  return at + count * uintAt(message, 4, 4);
}

/** The types of a compound's members, in the order of `members`. */
export function memberTypes(message: Uint8Array, members: readonly h5.CompoundMember[]): ElementType[] {
  const version = message[0] >> 4;
  const offsetBytes = version < 3 ? 4 : Math.floor(Math.log2(uintAt(message, 4, 4)) / 8) + 1;
  // The library makes a compound little-endian only if all of it is big-endian.
  const isMixed = members.some(({ littleEndian }) => littleEndian);
  const types = new Map<h5.CompoundMember, ElementType>();
  for (let at = 8, i = 0; i < members.length; i++) {
    at = afterName(message, at);
    const start = uintAt(message, at, offsetBytes);
    const member = members.find(({ offset }) => offset === start) as h5.CompoundMember;
    if (member.array_type) throw new DataError('its HDF5 type (array) is not supported. Convert it in Python.');
    const own = message.subarray((at += offsetBytes + (version === 1 ? 28 : 0)));
    const type = elementType(own, member);
    at += lengthOf(own);
    const isBig = isMixed && !member.littleEndian && member.type !== TypeClass.string;
    const convert = (stored: Uint8Array): Uint8Array => {
      for (let first = 0; first < stored.length; first += member.size)
        stored.subarray(first, first + member.size).reverse();
      return type.convert?.(stored) ?? stored;
    };
    types.set(member, isBig ? { ...type, convert } : type);
  }
  return members.map((member) => types.get(member) as ElementType);
}

/** The leaf of elements whose stored bytes `read` gives, in a copy that may be changed. */
export function leafOf({ descr, convert }: ElementType, shape: readonly number[], read: Read): Leaf {
  const converted: Read = convert ? (start, stop) => convert(read(start, stop)) : read;
  if (descr === 'bfloat16') return { kind: 'array', dtype: descr, shape, read: converted };
  return elementOf(descr).leaf(shape, converted);
}
