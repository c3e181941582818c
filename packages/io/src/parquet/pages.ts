// The pages of one leaf column in one row group. hyparquet 1.35 unpacks their values, but would trust their headers,
// skip their checksums and read a missing dictionary entry as a gap.
import { crc32, DataError } from '@tensorweave/host/internal';
import type { ColumnChunk, ColumnMetaData, Encoding, PageHeader } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
// These are not its documented API, which is why package.json holds hyparquet to one minor version.
import { parquetHeader } from 'hyparquet/src/column.js';
import { decompressPage, readDataPage } from 'hyparquet/src/datapage.js';
import { viewOf, type ByteSource } from '../core/bytes.js';
import { DamageError } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import type { Values } from './leaves.js';
import type { LeafPart } from './parts.js';
import { unpackRuns } from './runs.js';

/** The levels are absent where they can only be 0. There is a value for each definition level that is the highest. */
export interface Page {
  readonly count: number;
  readonly repetitions?: Int32Array;
  readonly definitions?: Int32Array;
  readonly values: Values;
}

const isCount = (value: unknown): boolean => Number.isInteger(value) && (value as number) >= 0;

const valuesIn = (header: PageHeader): number =>
  (header.data_page_header ?? header.data_page_header_v2)?.num_values ?? 0;

function isSound(header: PageHeader, mostValues: number): boolean {
  const { data_page_header_v2: second, dictionary_page_header: dictionary } = header;
  const values = valuesIn(header);
  const counts = [header.compressed_page_size, header.uncompressed_page_size, values, dictionary?.num_values ?? 0];
  if (second) counts.push(second.definition_levels_byte_length, second.repetition_levels_byte_length);
  return header.type !== undefined && counts.every(isCount) && values <= mostValues;
}

/** A header does not say how long it is. Only one with long statistics needs more than the first reading. */
function headerAt(source: ByteSource, at: number, guess = 512): { header: PageHeader; bytes: number } {
  const reader = { view: viewOf(source.read(at, Math.min(guess, source.size - at))), offset: 0 };
  const isAll = at + guess >= source.size || guess > 2 ** 26;
  try {
    const header = parquetHeader(reader);
    if (isAll || reader.offset < guess) return { header, bytes: reader.offset };
  } catch (error) {
    if (isAll) throw error;
  }
  return headerAt(source, at, 32 * guess);
}

function lookUp(dictionary: Values, indices: Int32Array): Values {
  const values = new (dictionary.constructor as ArrayConstructor)<unknown>(indices.length);
  for (let i = 0; i < indices.length; i++) {
    if (!(indices[i] >>> 0 < dictionary.length)) throw new DataError('it refers to a value that its dictionary lacks.');
    values[i] = dictionary[indices[i]];
  }
  return values;
}

class PageDecoder {
  private dictionary: Values = [];

  constructor(
    private readonly chunk: ColumnMetaData,
    private readonly leaf: LeafPart,
  ) {}

  decode(header: PageHeader, stored: Uint8Array): Page | undefined {
    const { data_page_header: first, data_page_header_v2: second, dictionary_page_header: words } = header;
    const size = header.uncompressed_page_size;
    if (header.type === 'DICTIONARY_PAGE' && words) {
      const encoding = words.encoding === 'PLAIN_DICTIONARY' ? 'PLAIN' : words.encoding;
      this.dictionary = this.values(this.unpack(stored, size), encoding, words.num_values);
    } else if (header.type === 'DATA_PAGE' && first) {
      let rest = this.unpack(stored, size);
      const levels = (highest: number, encoding: Encoding): Uint8Array => {
        if (highest === 0) return new Uint8Array();
        if (encoding !== 'RLE') throw new DataError(`its levels in ${encoding} are not supported. Save it again.`);
        const runs = rest.subarray(4, 4 + viewOf(rest).getUint32(0, true));
        rest = rest.subarray(4 + runs.length);
        return runs;
      };
      const repetitions = levels(this.leaf.repeats, first.repetition_level_encoding);
      const definitions = levels(this.leaf.defined, first.definition_level_encoding);
      return this.page(first, repetitions, definitions, rest);
    } else if (header.type === 'DATA_PAGE_V2' && second) {
      const middle = second.repetition_levels_byte_length;
      const end = middle + second.definition_levels_byte_length;
      // Arrow before version 2 said of compressed pages that they are not.
      const isPlain = second.is_compressed === false && stored.length === size;
      const rest = isPlain ? stored.subarray(end) : this.unpack(stored.subarray(end), size - end);
      return this.page(second, stored.subarray(0, middle), stored.subarray(middle, end), rest);
    }
    return undefined;
  }

  private unpack(stored: Uint8Array, size: number): Uint8Array {
    checkLimit('memoryBytes', size, `a page unpacks to ${size} bytes`);
    return size === 0 ? new Uint8Array() : decompressPage(stored, size, this.chunk.codec, compressors);
  }

  private page(
    { num_values: count, encoding }: { num_values: number; encoding: Encoding },
    repetitionRuns: Uint8Array,
    definitionRuns: Uint8Array,
    rest: Uint8Array,
  ): Page {
    const { repeats, defined } = this.leaf;
    checkLimit('memoryBytes', 8 * count, `a page unpacks to ${8 * count} bytes`);
    const repetitions = repeats > 0 ? unpackRuns(repetitionRuns, 32 - Math.clz32(repeats), count) : undefined;
    const definitions = defined > 0 ? unpackRuns(definitionRuns, 32 - Math.clz32(defined), count) : undefined;
    let present = count;
    for (let i = 0; definitions && i < count; i++) {
      if (definitions[i] > defined) throw new DamageError('a level is too high');
      if (definitions[i] < defined) present--;
    }
    return { count, repetitions, definitions, values: this.values(rest, encoding, present) };
  }

  private values(bytes: Uint8Array, encoding: Encoding, count: number): Values {
    if (count === 0) return [];
    if (encoding === 'PLAIN_DICTIONARY' || encoding === 'RLE_DICTIONARY')
      return lookUp(this.dictionary, unpackRuns(bytes.subarray(1), bytes[0], count));
    const { element, convert } = this.leaf;
    if (encoding === 'RLE' && element.type !== 'BOOLEAN') throw new DamageError('only booleans are stored in runs');
    if (encoding === 'RLE') return Array.from(unpackRuns(bytes.subarray(4), 1, count), Boolean);
    // The library drops the day of an INT96 whose time is negative.
    const stored = element.type === 'INT96' ? { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 12 } : element;
    const withoutLevels = { type: stored.type, element: stored, schemaPath: [] };
    const { dataPage } = readDataPage(bytes, { num_values: count, encoding } as never, withoutLevels as never);
    return convert ? convert(dataPage) : dataPage;
  }
}

export function readPages(
  source: ByteSource,
  column: ColumnChunk | undefined,
  leaf: LeafPart,
  numRows: number,
): Page[] {
  if (column?.crypto_metadata) throw new DataError('it is encrypted. Decrypt it, or select other columns.');
  if (column?.file_path) throw new DataError('its values are in another file. Open that one.');
  const chunk = column?.meta_data;
  if (!chunk || chunk.type !== leaf.element.type || (leaf.repeats === 0 && Number(chunk.num_values) !== numRows))
    throw new DamageError('a row group differs from its description');
  const decoder = new PageDecoder(chunk, leaf);
  const pages: Page[] = [];
  let at = Number(chunk.dictionary_page_offset || chunk.data_page_offset);
  const end = at + Number(chunk.total_compressed_size);
  for (let valuesLeft = Number(chunk.num_values); valuesLeft > 0;) {
    if (!(at < end)) throw new DamageError('its last pages are missing');
    const { header, bytes } = headerAt(source, at);
    if (!isSound(header, valuesLeft)) throw new DataError(`its page at byte ${at} is damaged.`);
    const stored = source.read(at + bytes, header.compressed_page_size);
    if (header.crc !== undefined && stored.length > 0 && crc32(stored) !== header.crc >>> 0)
      throw new DataError(`its page at byte ${at} is damaged: its checksum does not match.`);
    const page = decoder.decode(header, stored);
    if (page) pages.push(page);
    valuesLeft -= page?.count ?? 0;
    at += bytes + stored.length;
  }
  return pages;
}
