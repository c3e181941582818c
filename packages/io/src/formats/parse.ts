import { bytesOf, type Table } from '@tensorweave/host';
import { encodeUtf8, memorySource } from '../core/bytes.js';
import { atPath } from '../core/errors.js';
import { rowRange } from '../core/options.js';
import { CsvScanner } from '../csv/scanner.js';
import { JsonScanner } from '../json/scanner.js';
import { concatBatches, haveFinalTypes, report, sliceBatch, type ScanOptions } from '../stored/batches.js';
import { selectColumns } from '../stored/select.js';
import { toTable } from '../stored/table.js';

export interface ParseOptions extends ScanOptions {
  /** What messages call the data, such as its file's name. */
  source?: string;
}

type Text = string | Uint8Array | ArrayBuffer;

function parse(scanner: CsvScanner | JsonScanner, text: Text, options: ParseOptions): Promise<Table> {
  const { source: name = 'The data', columns } = options;
  return atPath(name, () => {
    const bytes =
      typeof text === 'string' ? encodeUtf8(text) : ArrayBuffer.isView(text) ? bytesOf(text) : new Uint8Array(text);
    const pass = () => [...scanner.read(memorySource(bytes, name))];
    const first = pass();
    const whole = concatBatches(haveFinalTypes(first) ? first : pass());
    report(scanner, options);
    const [start, stop] = rowRange(options, whole.numRows);
    const batch = sliceBatch({ ...whole, root: selectColumns(whole.root, columns) }, start, stop);
    return toTable(batch, { source: name, firstRow: start }, options);
  });
}

/** What `readTable` gives for a CSV file with this content. */
export function parseCsv(text: Text, options: ParseOptions = {}): Promise<Table> {
  return parse(new CsvScanner(options), text, options);
}

/** What `readTable` gives for a JSON file with this content, or with `lines` for JSON Lines. */
export function parseJson(text: Text, options: ParseOptions & { lines?: boolean } = {}): Promise<Table> {
  return parse(new JsonScanner(options.lines ?? false), text, options);
}
