import { existsSync, statSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { DataError } from '@tensorweave/host/internal';
import { hasMagic, viewOf, type ByteSource } from '../core/bytes.js';
import { quote } from '../core/errors.js';
import { checkPath } from '../core/options.js';
import { finishReplacing } from '../fs/atomic.js';
import { openFile } from '../fs/file-source.js';
import { pathInside } from '../fs/inside.js';
import { readZip } from '../zip/read.js';
import type { FormatName, Input } from './format.js';
import { textFormatOf } from './parse.js';
import { FORMATS } from './registry.js';

const NAMES = Object.keys(FORMATS) as FormatName[];
const TEXT_FORMATS: readonly string[] = ['csv', 'json', 'jsonl', 'arff'];

export function checkFormat(format: FormatName): FormatName {
  if (NAMES.includes(format)) return format;
  throw new DataError(`there is no format ${quote(String(format))}. Choose from: ${NAMES.join(', ')}.`);
}

export function formatOfExtension(path: string): FormatName | undefined {
  const extension = extname(path).toLowerCase();
  return NAMES.find((name) => FORMATS[name].extensions.includes(extension));
}

/** The format of a folder, and the file that marks it. */
export function folderFormat(path: string, among = NAMES): [FormatName, string] | undefined {
  const marked = among.flatMap((name) =>
    (FORMATS[name].markers ?? []).map((marker): [FormatName, string] => [name, join(path, marker)]),
  );
  // A key of one format may be a folder that is named like the marker of another.
  return marked.find(([, marker]) => existsSync(marker) && statSync(marker).isFile());
}

/** Opens a path and tells its format: by content, and by extension for text. The caller closes the source. */
export function openInput(path: string, given?: FormatName): Input {
  checkPath(path);
  if (given) checkFormat(given);
  finishReplacing(path);
  if (statSync(path).isDirectory()) {
    const among = given ? [given] : NAMES;
    const found = folderFormat(path, among);
    if (found) return { path, format: found[0], source: openFile(pathInside(path, basename(found[1]))) };
    const markers = among.flatMap((name) => FORMATS[name].markers ?? []);
    throw new DataError(
      markers.length > 0
        ? `this folder has no ${markers.join(' or ')}. Name a file in it.`
        : `it is a folder, not a ${given} file.`,
    );
  }
  if (given && FORMATS[given].markers) throw new DataError(`it is a file, not a ${given} folder.`);
  const source = openFile(path);
  try {
    return { path, format: given ?? formatOfFile(source), source };
  } catch (error) {
    source.close();
    throw error;
  }
}

function formatOfFile(source: ByteSource): FormatName {
  if (source.size === 0) throw new DataError('the file is empty.');
  const named = formatOfExtension(source.name.replace(/\.gz$/i, ''));
  const start = source.read(0, Math.min(source.size, 4096));
  // No text starts like a binary format and also has a zero byte.
  const found = start.includes(0) ? formatOfContent(source) : undefined;
  if (found) return found;
  if (named && !FORMATS[named].markers && (TEXT_FORMATS.includes(named) || start.includes(0))) return named;
  if (named && !FORMATS[named].markers)
    throw new DataError(`it is named as a ${named} file, but its content is not ${named}.`);
  if (start[0] === 0x80 && start[1] <= 5)
    throw new DataError('it is a pickle, which is never run. Save it from Python in another format.');
  if (start.includes(0) && start[0] < 0xfe)
    throw new DataError(`it is cut off, or in none of these formats: ${NAMES.join(', ')}.`);
  return textFormatOf(source);
}

function formatOfContent(source: ByteSource): FormatName | undefined {
  if (hasMagic(source, '\xd0\xcf\x11\xe0')) return 'xlsx';
  const lengthAt = (position: number): number => Number(viewOf(source.read(position, 8)).getBigUint64(0, true));
  // A consolidated file starts with any bytes at all, so its end is asked first.
  if (hasMagic(source, '}', source.size - 9) && hasMagic(source, '{"', source.size - 8 - lengthAt(source.size - 8)))
    return 'consolidated';
  if (hasMagic(source, 'PK\x03\x04') || hasMagic(source, 'PK\x05\x06')) return formatOfZip(source);
  if (hasMagic(source, 'PAR1') || hasMagic(source, 'PARE')) return 'parquet';
  if (hasMagic(source, 'ARROW1') || hasMagic(source, '\xff\xff\xff\xff')) return 'arrow';
  if (hasMagic(source, '\x93NUMPY')) return 'npy';
  if ([0, 512, 1024, 2048].some((position) => hasMagic(source, '\x89HDF\r\n\x1a\n', position))) return 'hdf5';
  if (hasMagic(source, '{', 8) && lengthAt(0) < 2 ** 32) return 'safetensors';
  // Before version 0.15, an Arrow stream began with the length of its schema and the place of that in it.
  const isOldStream = ['\x10\0\0\0\0\0', '\x14\0\0\0\0\0'].some((place) => hasMagic(source, place, 4));
  if (isOldStream && hasMagic(source, '\0\0\0\0', source.size - 4)) return 'arrow';
  return undefined;
}

function formatOfZip(source: ByteSource): FormatName {
  const names = [...readZip(source).keys()];
  if (names.some((name) => /(^|\/)meta\.json$/.test(name))) return 'archive';
  if (names.some((name) => /^(xl\/workbook\.(xml|bin)|content\.xml)$/.test(name))) return 'xlsx';
  const pickle = names.find((name) => name.endsWith('.pkl'));
  if (pickle)
    throw new DataError(
      `it holds the pickle ${quote(pickle)}, which is never run. Save it from Python as safetensors.`,
    );
  if (names.length === 0 || names.some((name) => name.endsWith('.npy'))) return 'npz';
  throw new DataError('it is a zip, but neither a tensordict archive nor npz. Unzip it, and name a file in it.');
}
