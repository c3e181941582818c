import fc from 'fast-check';
import { castArray, decodeSafetensors, encodeSafetensors, type HostArray } from './index.js';

const doubles = (...values: number[]): HostArray => ({
  dtype: 'float64',
  shape: [values.length],
  data: Float64Array.from(values),
});

describe('castArray', () => {
  it('rounds to float16 as NumPy does: ties, subnormals and overflow', () => {
    const values = doubles(1, -0, 0.1, 2049, 2051, 65519, 65520, 2 ** -25, 1.5 * 2 ** -25, -Infinity);
    expect([...castArray(values, 'float16').data]).toEqual([
      0x3c00, 0x8000, 0x2e66, 0x6800, 0x6802, 0x7bff, 0x7c00, 0, 1, 0xfc00,
    ]);
    expect(castArray(castArray(doubles(NaN), 'float16'), 'float32').data[0]).toBeNaN();
  });

  it('reads bfloat16 as the top half of a float32, and writes each value back', () => {
    const data = Uint16Array.from({ length: 0x7f81 }, (_, bits) => bits);
    const wide = castArray({ dtype: 'bfloat16', shape: [data.length], data }, 'float32');
    expect(new Uint32Array(wide.data.buffer).every((bits, i) => bits === i << 16)).toBe(true);
    expect(castArray(wide, 'bfloat16').data.every((bits, i) => bits === i)).toBe(true);
  });

  it('never wraps or truncates an integer', () => {
    const ids: HostArray = { dtype: 'int64', shape: [2], data: BigInt64Array.of(-5n, 2n ** 31n) };
    expect(() => castArray(ids, 'int32')).toThrow('int32 cannot hold 2147483648');
    expect(() => castArray(ids, 'uint64')).toThrow('uint64 cannot hold -5');
    expect(() => castArray(doubles(0.5), 'int64')).toThrow('0.5');
    expect(() => castArray(doubles(NaN), 'uint8')).toThrow('NaN');
    expect([...castArray(doubles(-0, 2 ** 53), 'int64').data]).toEqual([0n, 2n ** 53n]);
  });
});

describe('safetensors', () => {
  const tensors: Record<string, HostArray> = {
    flag: { dtype: 'bool', shape: [3], data: Uint8Array.of(1, 0, 1) },
    id: { dtype: 'int64', shape: [], data: BigInt64Array.of(2n ** 60n + 1n) },
    none: { dtype: 'float32', shape: [0, 2], data: new Float32Array() },
  };
  const bytes = encodeSafetensors(tensors, { version: '1' });

  it('lays out a file as the format says', () => {
    const header = '{"x":{"dtype":"I16","shape":[1],"data_offsets":[0,2]}}  ';
    expect([...encodeSafetensors({ x: { dtype: 'int16', shape: [1], data: Int16Array.of(258) } })]).toEqual([
      56,
      0,
      0,
      0,
      0,
      0,
      0,
      0,
      ...Buffer.from(header),
      2,
      1,
    ]);
  });

  it('reads back tensors and metadata, from unaligned bytes too', () => {
    const decoded = decodeSafetensors(Uint8Array.of(0, ...bytes).subarray(1));
    expect([...decoded.tensors]).toEqual(Object.entries(tensors));
    expect(decoded.metadata).toEqual({ version: '1' });
  });

  it('refuses a file of any other length, by name', () => {
    for (let length = 0; length < bytes.length; length++) {
      expect(() => decodeSafetensors(bytes.subarray(0, length), { source: 'm.st' })).toThrow(
        /^m\.st .*(cut off|empty)/,
      );
    }
    expect(() => decodeSafetensors(Uint8Array.of(...bytes, 0))).toThrow('1 bytes follow');
  });

  it('meets a changed byte with its own message or with tensors of the declared size', () => {
    const check = fc.property(fc.nat(bytes.length - 1), fc.nat(255), (at, value) => {
      let decoded;
      try {
        decoded = decodeSafetensors(bytes.with(at, value));
      } catch (error) {
        return (error as Error).message.includes('not a valid safetensors file');
      }
      return [...decoded.tensors.values()].every(({ shape, data }) => data.length === shape.reduce((a, b) => a * b, 1));
    });
    fc.assert(check, { seed: 1, numRuns: 1000 });
  });
});
