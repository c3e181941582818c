import { setImmediate } from 'node:timers/promises';
import { Table } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import { atPath, quote, withPath } from '../core/errors.js';
import { rowRange } from '../core/options.js';
import type { SchemaOption } from '../formats/array-scanner.js';
import type { FormatName, Input } from '../formats/format.js';
import { FORMATS } from '../formats/registry.js';
import { rowBytes, rowCount } from '../stored/arrays.js';
import { rebatch, type Batch } from '../stored/batches.js';
import { leavesOf, mapLeaves } from '../stored/keys.js';
import { aroundReads, BLOCK_ROWS } from '../stored/lazy-values.js';
import { batchOf } from '../stored/table.js';
import type { Container } from '../stored/tree.js';
import { splitNames, withTree, type TreeOptions } from './read-tree.js';
import { withInput } from './read-table.js';
import { streamBatches, type ReadOptions } from './scan.js';
import { targetFormat, writeBatches, writeTree, type SaveOptions } from './write.js';

/** Of a Parquet row group or an Arrow record batch. */
const GROUP_SIZE = { rows: 65_536, bytes: 2 ** 24 };

/**
 * Saves a table, or a stream of tables with equal columns, in the format that the extension or `format` names.
 *
 * @example
 * ```ts
 * import { readFile } from 'node:fs/promises';
 * import { Table } from '@tensorweave/host';
 * import { writeTable } from '@tensorweave/io/tables';
 *
 * await writeTable(Table.fromRecords([{ city: 'Oslo', price: 1.5 }]), 'prices.jsonl');
 * console.log(await readFile('prices.jsonl', 'utf8')); // => {"city":"Oslo","price":1.5}
 * ```
 */
export function writeTable(
  tables: Table | Iterable<Table> | AsyncIterable<Table>,
  path: string,
  options: SaveOptions = {},
): Promise<void> {
  async function* batches(): AsyncGenerator<Batch> {
    let names: readonly string[] | undefined;
    for await (const table of tables instanceof Table ? [tables] : tables) {
      options.signal?.throwIfAborted();
      const first = (names ??= table.names);
      const known = new Set(first);
      const extra = table.names.find((name) => !known.has(name));
      if (extra !== undefined)
        throw new DataError(`the column ${quote(extra)} is not in the first table. Give all the same columns.`);
      yield* rebatch([batchOf(table.select(first))], GROUP_SIZE, {});
    }
    if (!names) yield batchOf(new Table({}));
  }
  return atPath(path, () => writeBatches(batches(), path, options));
}

export interface ConvertOptions
  extends Omit<TreeOptions, 'format'>, Omit<SaveOptions, 'format' | 'header' | 'delimiter'> {
  /** The format to read. By default it is told from the file. */
  from?: FormatName;
  /** The format to write. By default it is the one that the extension names. */
  to?: FormatName;
}

/**
 * Copies a file into another format, a part at a time and without rounding. `header` and `delimiter` describe the input.
 *
 * @example
 * ```ts
 * import { writeFile } from 'node:fs/promises';
 * import { convert, readTable } from '@tensorweave/io/tables';
 *
 * await writeFile('prices.csv', 'city,price\nOslo,1.5\n');
 * await convert('prices.csv', 'prices.parquet');
 * console.log((await readTable('prices.parquet')).toRecords()); // => [{ city: 'Oslo', price: 1.5 }]
 * ```
 */
export function convert(from: string, to: string, options: ConvertOptions = {}): Promise<void> {
  const { escapeFormulas, zarrVersion, chunkRows, signal } = options;
  const writeOptions = { format: options.to, escapeFormulas, zarrVersion, chunkRows, signal };
  return withInput(from, options.from, async (input) => {
    rowRange(options);
    const name = await atPath(to, () => targetFormat(to, writeOptions));
    const target = await atPath(to, () => FORMATS[name].load());
    if ('open' in (await FORMATS[input.format].load()) && 'open' in target) {
      await withTree(input, options, async (root) => {
        const watched = await watch(root, from, options);
        return atPath(to, () => writeTree(watched, to, writeOptions));
      });
    } else {
      const batches = batchesOf(input, { ...options, needsSchema: name === 'parquet' || name === 'arrow' });
      await atPath(to, () => writeBatches(batches, to, writeOptions));
    }
    options.onProgress?.(1);
  });
}

/** The input's batches, whose faults name the input even though the writer meets them. */
async function* batchesOf(input: Input, options: TreeOptions & SchemaOption): AsyncGenerator<Batch> {
  // The formats with a schema keep their batches. In the others a batch leaves no trace.
  const size = options.needsSchema ? GROUP_SIZE : { ...GROUP_SIZE, rows: BLOCK_ROWS };
  try {
    for await (const batch of streamBatches(input, size, options))
      yield { ...batch, root: splitNames(batch.root, options.separator) };
  } catch (error) {
    throw withPath(input.path, error);
  }
}

/** The tree with arrays that report progress as they are read, and whose faults name `path`. */
function watch(root: Container, path: string, { onProgress, signal }: ReadOptions): Promise<Container> {
  const total = leavesOf(root).reduce(
    (bytes, [, leaf]) => bytes + (leaf.kind === 'array' ? rowBytes(leaf) * rowCount(leaf) : 0),
    0,
  );
  let done = 0;
  return mapLeaves(root, (leaf) => {
    if (leaf.kind === 'values')
      return aroundReads(leaf, (read) => {
        try {
          return read();
        } catch (error) {
          throw withPath(path, error);
        }
      });
    if (leaf.kind !== 'array') return leaf;
    const read = async (start: number, stop: number): Promise<Uint8Array> => {
      await setImmediate();
      signal?.throwIfAborted();
      const bytes = await atPath(path, () => leaf.read(start, stop));
      onProgress?.(Math.min((done += bytes.length) / (total || 1), 1));
      return bytes;
    };
    return { ...leaf, read };
  });
}
