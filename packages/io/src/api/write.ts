import { readdirSync, readFileSync, statSync } from 'node:fs';
import { extname, relative } from 'node:path';
import { DataError } from '@tensorweave/host/internal';
import { quote } from '../core/errors.js';
import { checkPath, type ProgressOptions } from '../core/options.js';
import { batchesOfTree } from '../formats/array-scanner.js';
import { checkFormat, folderFormat, formatOfExtension } from '../formats/detect.js';
import type { FormatName, WriteOptions } from '../formats/format.js';
import { FORMATS } from '../formats/registry.js';
import { replaceFile, replaceFolder, targetOf } from '../fs/atomic.js';
import { tableRows, withBatchSize } from '../stored/batch-size.js';
import type { Batch } from '../stored/batches.js';
import { checkEntries } from '../stored/keys.js';
import { dense } from '../stored/stack.js';
import type { Container } from '../stored/tree.js';
import { withSpool } from './spool.js';

export type SaveOptions = WriteOptions & Pick<ProgressOptions, 'signal'>;

/** The format of a folder that we may replace. A `meta.json` or an `index.json` alone could be anything. */
function storeFormat(path: string): FormatName | undefined {
  const [format, marker] = folderFormat(path) ?? [];
  const word = format === 'memmap' ? '"_type"' : format === 'mds' ? '"shards"' : '"zarr_format"';
  return marker && readFileSync(marker, 'utf8').includes(word) ? format : undefined;
}

/** What a file manager or a killed writer leaves. */
const LITTER = /^(\.DS_Store|Thumbs\.db|\._.*|(\..*)?\.tensorweave-.*)$/s;

/** Replacing a folder deletes all that is in it, so that must be a store and nothing else. */
function refuseOtherFiles(path: string): void {
  const format = storeFormat(path);
  const other = readdirSync(path, { recursive: format !== undefined, withFileTypes: true }).find(
    (entry) =>
      !LITTER.test(entry.name) &&
      !relative(path, entry.parentPath).includes('.tensorweave-') &&
      !(format && (entry.isDirectory() || FORMATS[format].members?.test(entry.name))),
  );
  if (!other) return;
  throw new DataError(
    `this folder holds other files, such as ${quote(other.name)}, which saving would delete. Move them, or choose a new folder.`,
  );
}

/** The same, while another process may be swapping its own save in. */
function checkReplaceable(path: string): void {
  const inode = (): number | undefined => statSync(path, { throwIfNoEntry: false })?.ino;
  for (let before = inode(); before !== undefined; before = inode()) {
    try {
      return refuseOtherFiles(path);
    } catch (error) {
      if (inode() === before) throw error;
    }
  }
}

/** The option, else the extension's format. A path with no extension is a memmap folder, as in Python. */
export function targetFormat(path: string, { format }: WriteOptions): FormatName {
  checkPath(path);
  if (format !== undefined) return checkFormat(format);
  const found = formatOfExtension(path) ?? storeFormat(path) ?? (extname(path) === '' ? 'memmap' : undefined);
  if (found) return found;
  const known = Object.values(FORMATS).flatMap(({ extensions }) => extensions.slice(0, 1));
  throw new DataError(
    `the extension ${quote(extname(path))} names no format. Give the format, or use one of: ${known.join(' ')}.`,
  );
}

/** Has `write` make a file or folder under a scratch name, which then replaces `path` in one step. */
export function replace(
  path: string,
  format: FormatName,
  { signal }: SaveOptions,
  write: (staged: string) => Promise<void>,
): Promise<void> {
  const old = statSync(path, { throwIfNoEntry: false });
  const checked = async (staged: string): Promise<void> => {
    await write(staged);
    signal?.throwIfAborted();
  };
  signal?.throwIfAborted();
  if (!FORMATS[format].markers) {
    if (old?.isDirectory())
      throw new DataError(`it is a folder, but ${format} is written as a file. Choose another path.`);
    // A device or a pipe cannot be replaced.
    return old && !old.isFile() ? write(path) : replaceFile(path, checked);
  }
  const target = targetOf(path);
  const occupant = statSync(target, { throwIfNoEntry: false });
  if (occupant && !occupant.isDirectory())
    throw new DataError(`it is a file, but ${format} is written as a folder. Choose another path.`);
  checkReplaceable(target);
  return replaceFolder(path, checked);
}

const withDelimiter = (path: string, options: SaveOptions): SaveOptions =>
  /\.tsv$/i.test(path) ? { ...options, delimiter: options.delimiter ?? '\t' } : options;

/** Saves a tree that has its batch sizes. */
export async function writeTree(root: Container, path: string, options: SaveOptions): Promise<void> {
  const name = targetFormat(path, options);
  const format = await FORMATS[name].load();
  await replace(path, name, options, (staged) => {
    const tree = 'write' in format && format.keepsStacks ? root : dense(root);
    checkEntries(tree);
    if ('write' in format) return format.write(tree, staged, options);
    const table = withBatchSize(dense(tree), [tableRows(root)]);
    return format.writeBatches(batchesOfTree(table), staged, withDelimiter(path, options));
  });
}

/** Saves batches that have equal columns. */
export async function writeBatches(batches: AsyncIterable<Batch>, path: string, options: SaveOptions): Promise<void> {
  const name = targetFormat(path, options);
  const format = await FORMATS[name].load();
  await replace(path, name, options, (staged) => {
    if ('writeBatches' in format) return format.writeBatches(batches, staged, withDelimiter(path, options));
    return withSpool(batches, path, (root) => format.write(root, staged, options));
  });
}
