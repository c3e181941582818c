// The numbers of a row lie end to end in the hash's field "ROW", and each of its other values in a field "ROW:N".
import { deserialize } from 'node:v8';
import { byteLengthOf } from '@tensorweave/host';
import type { DataField, RowData, RowLayout } from '@tensorweave/io';
import { serializeValue } from '../transfer/message.js';
import { StoreError } from './errors.js';
import type { RowWrite, Span } from './row-hash.js';

/** Below this many bytes a loop beats making a view to copy. */
const SHORT_RUN = 64;

function copy(to: Uint8Array, at: number, from: Uint8Array, start: number, length: number): void {
  if (length > SHORT_RUN) to.set(new Uint8Array(from.buffer, from.byteOffset + start, length), at);
  else for (let i = 0; i < length; i++) to[at + i] = from[start + i];
}

const nulls = ([size, ...rest]: readonly number[]): unknown =>
  size === undefined ? null : Array.from({ length: size }, () => nulls(rest));

export class RowCodec {
  private readonly spans = new Map<DataField, Span>();
  private readonly texts = new Map<DataField, { suffix: string; unwritten: unknown }>();
  private width = 0;

  constructor({ batchSize, fields }: RowLayout) {
    // The batch dims within a row, by depth. A level is listed just before its entries.
    const inner = [batchSize.slice(1) as readonly number[]];
    for (const [position, field] of fields.entries()) {
      if (field.kind === 'level') inner[field.key.length] = field.shape;
      else if (field.kind === 'values') {
        this.texts.set(field, { suffix: `:${position}`, unwritten: nulls(inner[field.key.length - 1]) });
      } else if (field.kind === 'array') {
        const width = byteLengthOf(field.dtype, field.shape);
        this.spans.set(field, { offset: this.width, width });
        this.width += width;
      }
    }
  }

  encode(count: number, fields: readonly DataField[], data: readonly RowData[]): Omit<RowWrite, 'rows'> {
    const spans = fields.flatMap((field) => this.spans.get(field) ?? []);
    const step = spans.reduce((sum, { width }) => sum + width, 0);
    const bytes = Buffer.allocUnsafe(count * step);
    const values = new Map<string, Buffer[]>();
    let at = 0;
    for (const [i, field] of fields.entries()) {
      if (field.kind === 'values') {
        values.set(this.texts.get(field)!.suffix, (data[i] as unknown[]).map(serializeValue));
        continue;
      }
      const { width } = this.spans.get(field)!;
      for (let row = 0; row < count; row++) copy(bytes, row * step + at, data[i] as Uint8Array, row * width, width);
      at += width;
    }
    return { packed: { bytes, spans, width: this.width }, values };
  }

  /** The hash's fields to ask for, in the order that `decode` takes them. */
  namesOf(rows: Int32Array, fields: readonly DataField[]): string[] {
    return this.suffixesOf(fields).flatMap((suffix) => Array.from(rows, (row) => row + suffix));
  }

  decode(rows: Int32Array, fields: readonly DataField[], reply: readonly (Buffer | null)[]): RowData[] {
    const suffixes = this.suffixesOf(fields);
    return fields.map((field) => {
      if (field.kind === 'values') {
        const { suffix, unwritten } = this.texts.get(field)!;
        const start = suffixes.indexOf(suffix) * rows.length;
        return reply.slice(start, start + rows.length).map((bytes) => (bytes ? deserialize(bytes) : unwritten));
      }
      const { offset, width } = this.spans.get(field)!;
      const column = new Uint8Array(rows.length * width);
      for (let i = 0; i < rows.length; i++) {
        const bytes = reply[i];
        if (bytes && bytes.length !== this.width) {
          throw new StoreError(
            `Row ${rows[i]} is damaged: it has ${bytes.length} bytes, not ${this.width}. Write it again.`,
          );
        }
        if (bytes) copy(column, i * width, bytes, offset, width);
      }
      return column;
    });
  }

  private suffixesOf(fields: readonly DataField[]): string[] {
    const ofTexts = fields.flatMap((field) => this.texts.get(field)?.suffix ?? []);
    return ofTexts.length < fields.length ? ['', ...ofTexts] : ofTexts;
  }
}
