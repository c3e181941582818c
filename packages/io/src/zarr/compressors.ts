// The codecs from bytes to bytes.
import { crc32, deflateSync, gzipSync, unzipSync } from 'node:zlib';
import { DataError } from '@tensorweave/host/internal';
import { concatBytes, viewOf } from '../core/bytes.js';
import { LIMITS } from '../core/limits.js';
import { toRowMajor } from '../stored/strides.js';
import type { ByteCodec, Step } from './step.js';

const deflating =
  (pack: (bytes: Uint8Array) => Uint8Array): ByteCodec =>
  () => ({
    decode: (bytes) => new Uint8Array(unzipSync(bytes, { maxOutputLength: LIMITS.memoryBytes })),
    encode: (bytes) => pack(bytes),
  });

/** These formats describe themselves, so only packing needs the settings. */
function fromLibrary(
  load: () => Promise<{ default: { fromConfig(settings: never): Required<Step<Uint8Array>> } }>,
  settings: object,
): Step<Uint8Array> {
  return {
    decode: async (bytes) => (await load()).default.fromConfig({} as never).decode(bytes),
    encode: async (bytes) => (await load()).default.fromConfig(settings as never).encode(bytes),
  };
}

const CASTAGNOLI = Int32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = (value >>> 1) ^ (value & 1 ? 0x82f63b78 : 0);
  return value;
});

function crc32c(bytes: Uint8Array): number {
  let crc = -1;
  for (let i = 0; i < bytes.length; i++) crc = CASTAGNOLI[(crc ^ bytes[i]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}

const checksum =
  (sumOf: (bytes: Uint8Array) => number, usualPlace: 'start' | 'end'): ByteCodec =>
  ({ location }) => {
    const isFirst = (location ?? usualPlace) === 'start';
    return {
      decode(stored) {
        const bytes = isFirst ? stored.subarray(4) : stored.subarray(0, -4);
        if (sumOf(bytes) === viewOf(stored).getUint32(isFirst ? 0 : bytes.length, true)) return bytes;
        throw new DataError('its checksum does not match');
      },
      encode(bytes) {
        const sum = new Uint8Array(Uint32Array.of(sumOf(bytes)).buffer);
        return concatBytes(isFirst ? [sum, bytes] : [bytes, sum]);
      },
    };
  };

/** Stores the first bytes of all elements, then the second, and so on. Its elements need not be the array's. */
const shuffle: ByteCodec = ({ elementsize }, { type }) => {
  const width = Math.max(Number(elementsize ?? type.bytes), 1);
  const transposed = (bytes: Uint8Array, rows: number, columns: number): Uint8Array => {
    if (bytes.length % width !== 0) throw new DataError(`it is no whole number of elements of ${width} bytes`);
    return toRowMajor(bytes, 1, [rows, columns], [1, rows]);
  };
  return {
    decode: (bytes) => transposed(bytes, bytes.length / width, width),
    encode: (bytes) => transposed(bytes, width, bytes.length / width),
  };
};

const SHUFFLES = ['noshuffle', 'shuffle', 'bitshuffle'];

export const COMPRESSORS: Record<string, ByteCodec> = {
  gzip: deflating(gzipSync),
  zlib: deflating(deflateSync),
  zstd: (settings) => fromLibrary(() => import('numcodecs/zstd'), settings),
  lz4: (settings) => fromLibrary(() => import('numcodecs/lz4'), settings),
  blosc: ({ shuffle, ...settings }) =>
    fromLibrary(() => import('numcodecs/blosc'), {
      ...settings,
      shuffle: typeof shuffle === 'string' ? SHUFFLES.indexOf(shuffle) : shuffle,
    }),
  crc32c: checksum(crc32c, 'end'),
  crc32: checksum((bytes) => crc32(bytes), 'start'),
  shuffle,
};
