// A person's file as a table.
import { parseTable, type ParseOptions } from '@tensorweave/io/text';
import type { Table, TableModel } from '@tensorweave/tables';
import { counted } from '../wording.js';

const MOST_BYTES = 100e6;
const LEAST_ROWS = 5;
const OTHER_KINDS = [
  [/^image\//, 'an image'],
  [/^audio\//, 'a sound'],
  [/^video\//, 'a video'],
  [/pdf$/, 'a PDF'],
  [/msword|wordprocessing|presentation|opendocument\.text/, 'a document'],
] as const;

export interface Source {
  readonly name: string;
  readonly bytes: Uint8Array;
  readonly options: ParseOptions;
  readonly table: Table;
  /** The same cells as the file writes them. */
  readonly spelled: Table;
}

export async function bytesOf(file: File): Promise<Uint8Array> {
  const other = OTHER_KINDS.find(([type]) => type.test(file.type));
  if (other) throw new Error(`${file.name} is ${other[1]}. Open a table (CSV, Excel, JSON, Parquet) or a saved model.`);
  if (file.size > MOST_BYTES) throw new Error(`${file.name} is over 100 MB. Use the tensorweave command for it.`);
  return new Uint8Array(await file.arrayBuffer());
}

/** A model is a safetensors file: the length of a header in eight bytes, and that header as JSON. */
export const isModel = (bytes: Uint8Array): boolean => String.fromCharCode(...bytes.subarray(4, 9)) === '\0\0\0\0{';

export async function readSource(
  name: string,
  bytes: Uint8Array,
  given: ParseOptions,
  model?: TableModel,
): Promise<Source> {
  if (isModel(bytes)) throw new Error(`${name} is a saved model. Choose a table here.`);
  const options = { ...given, source: name, onNotice() {} };
  const spelled = await parseTable(bytes, { ...options, text: true });
  // A model's categories such as 1.10 must not turn into numbers in a file that has no others.
  const text = model?.columns
    .filter(({ name, categories }) => spelled.has(name) && typeof categories?.[0] === 'string')
    .map(({ name }) => name);
  // What the reader leaves as text a model may yet read as numbers, and then says so itself.
  const onNotice = (message: string): unknown => message.includes(' is read as text, ') || given.onNotice?.(message);
  const table = await parseTable(bytes, { ...options, text, onNotice });
  if (table.numRows === 0) throw new Error(`${name} has no rows.`);
  return { name, bytes, options, table, spelled };
}

/** Nearly any text or JSON reads as a table of a row or two, whose model would only replace a real one. */
export function checkSize({ name, table }: Source): void {
  if (table.numRows >= LEAST_ROWS) return;
  throw new Error(`${name} holds only ${counted(table.numRows, 'row')}. Open a table of ${LEAST_ROWS} rows or more.`);
}

export const textOf = ({ spelled }: Source, row: number, name: string): string => String(spelled.cell(row, name) ?? '');

/** What a person would find a row by: its line or row of the sheet, or else its number from 1. */
export const placeOf = ({ table }: Source, row: number): number => table.origin?.lines?.[row] ?? row + 1;
export const placeName = ({ table }: Source): string => (table.origin?.lines ? 'Line' : 'Row');
