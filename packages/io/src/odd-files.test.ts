// What Python's libraries do not write. tools/files/formats checks what they do.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { selectBackend } from '@tensorweave/backend';
import { Table } from '@tensorweave/host';
import { TensorDict } from '@tensorweave/tensordict';
import * as arrow from 'apache-arrow';
import fc from 'fast-check';
import * as h5 from 'h5wasm/node';
import { parquetMetadata } from 'hyparquet';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { unpackLz4Frame } from './arrow/lz4.js';
import { dateText } from './core/timestamps.js';
import * as io from './index.js';
import { partOf } from './parquet/parts.js';
import { unpackRuns } from './parquet/runs.js';
import { uuidText } from './stored/declared-columns.js';
import { scratchPaths } from './testing/scratch.js';

const scratch = scratchPaths();
beforeAll(() => selectBackend('cpu'));
const records = async (path, options = {}) => (await io.readTable(path, options)).toRecords();

describe('zarr', () => {
  function array(changes) {
    const path = scratch('a.zarr');
    mkdirSync(path);
    const document = {
      zarr_format: 3,
      node_type: 'array',
      shape: [2],
      data_type: 'int16',
      chunk_grid: { name: 'regular', configuration: { chunk_shape: [2] } },
      chunk_key_encoding: { name: 'v2' },
      fill_value: 0,
      codecs: ['bytes'],
    };
    writeFileSync(join(path, 'zarr.json'), JSON.stringify({ ...document, ...changes }));
    writeFileSync(join(path, '0'), Int16Array.of(-1, 7));
    return path;
  }

  it.each([
    [{ offsets: [1] }, /field 'offsets'/],
    [{ storage_transformers: [{ name: 'manifest' }] }, /storage transformer 'manifest'/],
    [{ chunk_grid: { name: 'rectilinear' } }, /chunk grid 'rectilinear'/],
    [{ chunk_key_encoding: { name: 'suffix' } }, /chunk key encoding 'suffix'/],
    [{ codecs: ['packbits'] }, /codec 'packbits'/],
    [{ data_type: 'complex64' }, /dtype 'complex64'/],
    [{ fill_value: 0.5 }, /'0.5', which is no int16/],
  ])('refuses %j by name', (changes, message) => expect(records(array(changes))).rejects.toThrow(message));

  it('passes over a field that need not be understood', async () => {
    expect(await records(array({ note: { must_understand: false } }))).toEqual([{ data: -1 }, { data: 7 }]);
  });

  it('casts values, with a map for the special ones', async () => {
    const cast = { name: 'cast_value', configuration: { data_type: 'int16', scalar_map: { decode: [[-1, 2.5]] } } };
    const scale = { name: 'scale_offset', configuration: { scale: 2, offset: 1 } };
    const path = array({ data_type: 'float32', codecs: [scale, cast, 'bytes'] });
    expect(await records(path)).toEqual([{ data: 2.25 }, { data: 4.5 }]);
  });

  it.each(['meta.json', 'index.json'])('reads and replaces a store with the key %s', async (key) => {
    const path = scratch('a.zarr');
    for (const value of [1, 2]) await io.save(new TensorDict({ [key]: [value] }, { batchSize: [1] }), path);
    expect(await records(path)).toEqual([{ [key]: 2 }]);
  });
});

describe('LZ4', () => {
  // A stored block, and a match in the next that starts in the first and overlaps itself.
  const frame = (distance, more) =>
    Uint8Array.from(
      [
        [4, 0x22, 0x4d, 0x18, 0x40, 0x40, 0xc0],
        [3, 0, 0, 0x80, 7, 8, 9],
        [6, 0, 0, 0, 15, distance, 0, more, 16, 1],
        [0, 0, 0, 0],
      ].flat(),
    );

  it.each([2, 200])('repeats what an earlier block gave, 19 + %i times', (more) => {
    const repeated = Array.from({ length: 22 + more }, (_, i) => 7 + (i % 3));
    expect([...unpackLz4Frame(frame(3, more), 23 + more)]).toEqual([...repeated, 1]);
  });

  it('refuses a match from before the start, a cut frame and more bytes than were said', () => {
    expect(() => unpackLz4Frame(frame(4, 2), 25)).toThrow('damaged');
    expect(() => unpackLz4Frame(frame(3, 2).subarray(0, 22), 25)).toThrow('damaged');
    expect(() => unpackLz4Frame(frame(3, 2), 24)).toThrow('damaged');
  });
});

describe('Parquet', () => {
  it('honours a logical type that has no converted type beside it', async () => {
    const column = (name, logical_type) => ({ name, type: 'INT32', repetition_type: 'REQUIRED', logical_type });
    const bytes = parquetWriteBuffer({
      schema: [
        { name: 'root', num_children: 2 },
        column('price', { type: 'DECIMAL', scale: 2, precision: 6 }),
        column('day', { type: 'DATE' }),
      ],
      columnData: [
        { name: 'price', data: [1234] },
        { name: 'day', data: [19_783] },
      ],
    });
    expect(parquetMetadata(bytes).schema.map((element) => element.converted_type)).toEqual(Array(3).fill(undefined));
    expect(await records(scratch('a.parquet', new Uint8Array(bytes)))).toEqual([{ price: 12.34, day: '2024-03-01' }]);
  });

  it('spells a UUID without the Buffer that browsers lack', () => {
    const { Buffer } = globalThis;
    Object.assign(globalThis, { Buffer: undefined });
    try {
      expect(uuidText(Uint8Array.from({ length: 16 }, (_, i) => 17 * i))).toBe('00112233-4455-6677-8899-aabbccddeeff');
    } finally {
      Object.assign(globalThis, { Buffer });
    }
  });

  it.each([
    [{ type: 'INT32', logical_type: { type: 'INTEGER', bitWidth: 32, isSigned: false } }, 'UINT_32'],
    [{ type: 'INT64', converted_type: 'TIMESTAMP_MILLIS' }, 'TIMESTAMP_MILLIS'],
    [{ type: 'FIXED_LEN_BYTE_ARRAY', type_length: 4 }, 'FIXED_LEN_BYTE_ARRAY'],
  ])('refuses a variant shredded as %j', (type, name) => {
    const node = (element, children = []): any => ({ element, children, path: [] });
    const variant = node({ logical_type: { type: 'VARIANT' } }, [node({ name: 'typed_value', ...type })]);
    expect(() => partOf(variant)).toThrow(`shredded as ${name},`);
  });

  it('ends a run with its page, however long it claims to be', () => {
    expect([...unpackRuns(Uint8Array.of(0xfe, 0xff, 0xff, 0xff, 0x07, 1), 1, 3)]).toEqual([1, 1, 1]);
    expect(() => unpackRuns(Uint8Array.of(0xff, 0xff, 0xff, 0xff, 0x07, 1), 1, 9)).toThrow(/longer than its page/);
  });

  it('unpacks bits of every width', () => {
    const groups = fc.array(fc.nat(), { minLength: 8, maxLength: 8 });
    const property = fc.property(fc.integer({ min: 1, max: 31 }), groups, (width, numbers) => {
      const values = numbers.map((number) => number % 2 ** width);
      const bits = values.reduceRight((high, value) => (high << BigInt(width)) | BigInt(value), 0n);
      const packed = Array.from({ length: width }, (_, i) => Number((bits >> BigInt(8 * i)) & 255n));
      expect([...unpackRuns(Uint8Array.of(3, ...packed), width, 8)]).toEqual(values);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('Arrow', () => {
  const pictures = arrow.vectorFromArray([Uint8Array.of(65), Uint8Array.of(255)], new arrow.Binary());
  const table = new arrow.Table({ x: arrow.makeVector(Int32Array.of(1, 2)), picture: pictures });

  it('leaves out a column whose bytes turn out to be no text, unless it is asked for', async () => {
    const path = scratch('a.arrow', arrow.tableToIPC(table.slice(0, 1).concat(table.slice(1))));
    const notices = [];
    expect(await records(path, { onNotice: (notice) => notices.push(notice) })).toEqual([{ x: 1 }, { x: 2 }]);
    expect(notices).toEqual([`${path}: the column 'picture' is left out, because it holds bytes that are not text.`]);
    await expect(records(path, { columns: ['x', 'picture'] })).rejects.toThrow(/'picture': it holds bytes/);
  });

  it('reads big-endian numbers', async () => {
    // The library cannot be asked for another byte order than the machine has.
    const { Schema } = await import('apache-arrow/fb/schema');
    const { addEndianness } = Schema;
    Schema.addEndianness = (builder) => addEndianness(builder, 1);
    const bytes = arrow.tableToIPC(table.select(['x']));
    Schema.addEndianness = addEndianness;
    expect(await records(scratch('a.arrow', bytes))).toEqual([{ x: 2 ** 24 }, { x: 2 ** 25 }]);
  });

  it('reads a slice of a table in memory', async () => {
    const words = ['a', null, '\ufefflonger than twelve bytes', 'd'];
    const whole = new arrow.Table({
      flag: arrow.vectorFromArray([true, null, false, true]),
      text: arrow.vectorFromArray(words, new arrow.Utf8()),
      view: arrow.vectorFromArray(words, new arrow.Utf8View()),
    });
    using slice = await io.fromArrow(whole.slice(2));
    expect(slice.toRecords()).toEqual([2, 3].map((row) => ({ flag: row === 3, text: words[row], view: words[row] })));
  });
});

it('writes the dates that a Date can hold as it does', () => {
  const property = fc.property(fc.integer({ min: -1e8, max: 1e8 }), (day) => {
    expect(dateText(day)).toBe(new Date(day * 86_400_000).toISOString().slice(0, -14));
  });
  fc.assert(property, { seed: 1 });
});

describe('HDF5 text that was cut in the middle of an emoji', () => {
  const texts = ['a\ud83d', '\udc00x\ud83dy', '한😀'];

  it('opens as h5wasm stores it', async () => {
    await h5.ready;
    const path = scratch('cut.h5');
    const file = new h5.File(path, 'w');
    file.create_dataset({ name: 'text', data: texts, shape: [3], dtype: 'S' });
    file.close();
    expect((await io.readTable(path)).column('text').values).toEqual(texts);
  });

  it('is saved whole in a long column', async () => {
    const [path, text] = [scratch('long.h5'), Array.from({ length: 5000 }, (_, row) => texts[row % 3])];
    await io.writeTable(new Table({ text }), path);
    expect((await io.readTable(path)).column('text').values).toEqual(text);
  });
});
