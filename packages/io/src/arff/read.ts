// Weka's ARFF: declared attributes, then rows with `?` for a gap, dense or sparse.
import { DataError, InputSyntaxError } from '@tensorweave/host/internal';
import { encodeUtf8, type ByteSource } from '../core/bytes.js';
import { FileError, quote } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import type { TextOptions } from '../core/options.js';
import { encodingOf, textPieces, type TextChunk, type TextEncoding } from '../core/text-encoding.js';
import { inQuotes } from '../csv/escape.js';
import { columnNames } from '../csv/header.js';
import type { Grid } from '../csv/layout.js';

interface Attribute {
  readonly name: string;
  readonly isNumber: boolean;
  /** As a CSV cell, the value that a sparse row leaves out. */
  readonly zero: string;
}

const QUOTED = String.raw`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"`;
const ATTRIBUTE = new RegExp(String.raw`^@attribute\s+(${QUOTED}|[^\s{]+)\s*(.*)$`, 'i');
/** A value, with an index before it in a sparse row, and then a comma or the end. */
const VALUE = new RegExp(String.raw`\s*(\d+\s+)?(${QUOTED}|[^,\s%](?:[^,%]|(?<!\s)%)*|)\s*(,|%.*|$)`, 'y');
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t' };

const isSkipped = (line: string): boolean => line === '' || line.startsWith('%');

function unquote(word: string): string {
  if (!/^(['"]).*\1$/.test(word)) return word.trim();
  return word.slice(1, -1).replace(/\\(.)/g, (_, letter: string) => ESCAPES[letter] ?? letter);
}

function* valuesOf(list: string): Generator<[index: string, word: string]> {
  for (let at = 0, isDone = false; !isDone;) {
    VALUE.lastIndex = at;
    const [whole, index = '', word, end] = VALUE.exec(list) as RegExpExecArray;
    [at, isDone] = [at + whole.length, end !== ','];
    yield [index, word.trim()];
  }
}

/** The trimmed lines of each piece of the text. */
function* linesOf(source: ByteSource, encoding: TextEncoding): Generator<{ lines: string[]; progress: number }> {
  let rest = '';
  for (const { text, progress } of textPieces(source, encoding)) {
    const lines = (rest + text).split(/\r?\n|\r(?!$)/);
    rest = progress < 1 ? (lines.pop() as string) : '';
    checkLimit('rowBytes', rest.length, `a row has ${rest.length} bytes or more`);
    yield { lines: lines.map((line) => line.trim()), progress };
  }
}

function readHeader(source: ByteSource, encoding: TextEncoding): { attributes: Attribute[]; dataLine: number } {
  const attributes: Attribute[] = [];
  let line = 0;
  for (const { lines } of linesOf(source, encoding)) {
    for (const text of lines) {
      line++;
      if (isSkipped(text) || /^@relation\b/i.test(text)) continue;
      if (/^@data\b/i.test(text) && attributes.length > 0) return { attributes, dataLine: line + 1 };
      const [, name, type = ''] = ATTRIBUTE.exec(text) ?? [];
      if (!/^(\{|(numeric|real|integer|string|date)\b)/i.test(type)) {
        const problem = `${quote(text)} is not an attribute of type numeric, string, date or {…}.`;
        throw new FileError(source.name, problem, { line });
      }
      const isNumber = /^[nri]/i.test(type);
      const [first] = type.startsWith('{') ? valuesOf(type.slice(1, type.lastIndexOf('}'))) : [];
      attributes.push({ name: unquote(name), isNumber, zero: isNumber ? '0' : cellOf(first?.join('') ?? '?') });
      checkLimit('entries', attributes.length, `it has ${attributes.length} attributes or more`);
    }
  }
  throw new DataError('it has no line @data. Is the file cut off?');
}

const cellOf = (word: string): string => inQuotes(word === '?' ? '' : unquote(word));

/** A row as CSV, without the weight in braces that may follow it. */
function csvLine(line: string, attributes: readonly Attribute[]): string {
  const row = line.replace(/,\s*\{\s*[\d.]+\s*\}$/, '');
  if (!row.startsWith('{')) {
    const values = attributes.length > 1 && !row.includes(',') ? row.replace(/\t+/g, ',') : row;
    return Array.from(valuesOf(values), (value) => cellOf(value.join(''))).join();
  }
  const cells = attributes.map(({ zero }) => zero);
  for (const [index, word] of valuesOf(row.slice(1, -1))) {
    if (index + word === '') continue;
    if (!row.endsWith('}') || !(parseInt(index) < cells.length)) {
      throw new InputSyntaxError(`${quote(index + word)} is not an attribute's number and a value, inside braces.`);
    }
    cells[parseInt(index)] = cellOf(word);
  }
  return cells.join();
}

export function openArff(source: ByteSource, options: TextOptions): Grid {
  const encoding = encodingOf(source, options);
  const { attributes, dataLine } = readHeader(source, encoding);
  // Sparse rows grow manyfold, so a chunk holds a bounded number of cells.
  const chunkRows = Math.ceil(2 ** 17 / attributes.length);
  function* chunks(opened: ByteSource): Generator<TextChunk> {
    let line = 0;
    const convert = (text: string): string => {
      try {
        return ++line < dataLine || isSkipped(text) ? '\n' : `${csvLine(text, attributes)}\n`;
      } catch (error) {
        throw new FileError(opened.name, (error as Error).message, { line });
      }
    };
    let before = 0;
    for (const { lines, progress } of linesOf(opened, encoding)) {
      for (let start = 0; start < lines.length; start += chunkRows) {
        const part = lines.slice(start, start + chunkRows);
        yield {
          bytes: encodeUtf8(part.map(convert).join('')),
          progress: start + chunkRows < lines.length ? before : progress,
        };
      }
      before = progress;
    }
  }
  const names = columnNames({ cells: attributes.map(({ name }) => name), quoted: [] }, false);
  return {
    chunks,
    layout: { dialect: { delimiter: ',', countsRows: true }, names, unnamed: [], dataLine, isExact: true, notices: [] },
    options: { ...options, decimal: '.', escapeFormulas: false },
    textColumns: new Set(attributes.flatMap(({ isNumber }, place) => (isNumber ? [] : [place]))),
    notice: encoding.notice,
  };
}
