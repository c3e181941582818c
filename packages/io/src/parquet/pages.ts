// hyparquet trusts the footer and the page headers. A range outside the file ends the process with an unhandled
// rejection, and a page header that has lost a length makes it loop for ever.
import type { ColumnMetaData, PageHeader, RowGroup } from 'hyparquet';
// This is not its documented API, which is why package.json holds hyparquet to one minor version.
import { parquetHeader } from 'hyparquet/src/column.js';
import { checkRange, viewOf, type ByteSource } from '../core/bytes.js';

const isCount = (value: unknown): boolean => Number.isInteger(value) && (value as number) >= 0;

const valuesIn = (header: PageHeader): number =>
  (header.data_page_header ?? header.data_page_header_v2)?.num_values ?? 0;

function isSound(header: PageHeader, mostValues: number): boolean {
  const { data_page_header_v2: second, dictionary_page_header: dictionary } = header;
  const values = valuesIn(header);
  const counts = [header.compressed_page_size, header.uncompressed_page_size, values, dictionary?.num_values ?? 0];
  if (second) counts.push(second.definition_levels_byte_length, second.repetition_levels_byte_length);
  return counts.every(isCount) && values <= mostValues;
}

/** A header does not say how long it is. Only one with long statistics needs more than the first reading. */
function headerAt(source: ByteSource, at: number, end: number, guess = 512): { header: PageHeader; bytes: number } {
  const reader = { view: viewOf(source.read(at, Math.min(guess, end - at))), offset: 0 };
  const isAll = at + guess >= end;
  try {
    const header = parquetHeader(reader);
    if (isAll || reader.offset < guess) return { header, bytes: reader.offset };
  } catch (error) {
    if (isAll) throw error;
  }
  return headerAt(source, at, end, 32 * guess);
}

function checkChunk(source: ByteSource, chunk: ColumnMetaData): void {
  const start = Number(chunk.dictionary_page_offset || chunk.data_page_offset);
  const length = Number(chunk.total_compressed_size);
  checkRange(source.size, start, length);
  const end = start + length;
  for (let at = start, valuesLeft = Number(chunk.num_values); valuesLeft > 0 && at < end - 1;) {
    const { header, bytes } = headerAt(source, at, end);
    if (!isSound(header, valuesLeft)) throw new Error(`its page at byte ${at} is damaged.`);
    valuesLeft -= valuesIn(header);
    at += bytes + header.compressed_page_size;
  }
}

/** Walks the pages that a column has in a row group. */
export function checkPages(source: ByteSource, { columns }: RowGroup, name: string): void {
  for (const { meta_data: chunk } of columns) if (chunk?.path_in_schema[0] === name) checkChunk(source, chunk);
}
