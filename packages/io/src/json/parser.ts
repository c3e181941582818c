import { quote } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';

/** Objects are Maps, which keep keys such as `"10"` in the file's order. Integers beyond 2^53 are bigints. */
export type Json = null | boolean | number | bigint | string | Json[] | Map<string, Json>;

export class JsonSyntaxError extends Error {
  constructor(
    problem: string,
    readonly line: number,
  ) {
    super(problem);
  }
}

const NUMBER = /-?(?:0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?/y;
// eslint-disable-next-line no-control-regex
const END_OF_PLAIN_TEXT = /["\\\0-\x1f]/g;
const WORDS: [string, Json][] = [
  ['null', null],
  ['true', true],
  ['false', false],
  ['NaN', NaN],
  ['Infinity', Infinity],
  ['-Infinity', -Infinity],
];

/** The likely cause, by what stands where it may not. */
const HINTS: [RegExp, string][] = [
  [/^[\]}]/, ' Remove any comma before the closing bracket.'],
  [/^(\/[/*]|#)/, ' Remove the comment.'],
  [/^```/, ' Remove the Markdown fence.'],
  [/^'/, ' Use double quotes.'],
];

/**
 * Reads JSON values one after another from text that arrives in pieces. Unlike `JSON.parse` it keeps large integers and
 * the order of keys, reads Python's `NaN` and `Infinity`, refuses a repeated key, and knows the line.
 */
export class JsonParser {
  line = 1;
  private text = '';
  private position = 0;
  /** Characters taken in since the current top-level value began. */
  private taken = 0;

  constructor(private readonly pieces: Iterator<string>) {}

  /** Skips white space and gives the next character, or `''` at the end. */
  peek(): string {
    for (;;) {
      if (this.position >= this.text.length - 1 && !this.extend() && this.position >= this.text.length) return '';
      const code = this.text.charCodeAt(this.position);
      if (code === 10 || (code === 13 && this.text[this.position + 1] !== '\n')) this.line++;
      else if (code !== 32 && code !== 9 && code !== 13) return this.text[this.position];
      this.position++;
    }
  }

  /** Steps over `character` if it comes next. */
  accept(character: string): boolean {
    if (this.peek() !== character) return false;
    this.position++;
    return true;
  }

  /** After an item of a list or an object: true if another follows. */
  continues(closing: string): boolean {
    if (this.accept(',')) return true;
    if (this.accept(closing)) return false;
    throw this.unexpected(`',' or '${closing}'`);
  }

  unexpected(expected: string): JsonSyntaxError {
    if (this.peek() === '') return this.error('the JSON is cut off. Export the file again.');
    const found = this.text.substr(this.position, 20);
    const hint = HINTS.find(([start]) => start.test(found))?.[1] ?? '';
    return this.error(`this is not JSON: expected ${expected}, but found ${quote(found)}.${hint}`);
  }

  value(depth = 0): Json {
    if (depth === 0) this.taken = 0;
    if (depth > LIMITS.depth) throw this.error(`the JSON is nested deeper than the limit of ${LIMITS.depth}.`);
    const next = this.peek();
    if (next === '"') return this.string();
    if (next !== '[' && next !== '{') return this.scalar();
    this.position++;
    if (next === '{') return this.object(depth);
    const items: Json[] = [];
    if (this.accept(']')) return items;
    do items.push(this.value(depth + 1));
    while (this.continues(']'));
    return items;
  }

  private object(depth: number): Json {
    const fields = new Map<string, Json>();
    if (this.accept('}')) return fields;
    do {
      if (this.peek() !== '"') throw this.unexpected('a name in double quotes');
      const name = this.string();
      if (fields.has(name)) throw this.error(`the name ${quote(name)} appears twice in one object. Remove one.`);
      if (!this.accept(':')) throw this.unexpected("':'");
      fields.set(name, this.value(depth + 1));
    } while (this.continues('}'));
    return fields;
  }

  private string(): string {
    let [length, escaped] = [1, false];
    for (;;) {
      END_OF_PLAIN_TEXT.lastIndex = this.position + length;
      if (!END_OF_PLAIN_TEXT.test(this.text)) {
        if (!this.extend()) throw this.error('the JSON is cut off inside a string. Export the file again.');
        continue;
      }
      length = END_OF_PLAIN_TEXT.lastIndex - this.position;
      const found = this.text[this.position + length - 1];
      if (found === '"') break;
      if (found !== '\\') throw this.error('a JSON string is not closed, or holds a raw tab or line break.');
      [length, escaped] = [length + 1, true];
    }
    const start = this.position;
    this.position += length;
    // A long slice would keep the whole piece alive, so those are copied by JSON.parse too.
    if (!escaped && length < 15) return this.text.slice(start + 1, this.position - 1);
    try {
      return JSON.parse(this.text.slice(start, this.position)) as string;
    } catch {
      throw this.error('a JSON string has a backslash that starts no escape. Write it as two backslashes.');
    }
  }

  private scalar(): Json {
    while (this.text.length - this.position < 1024 && this.extend());
    NUMBER.lastIndex = this.position;
    const match = NUMBER.exec(this.text);
    if (match) {
      if (match[0].length > 1000) throw this.error('a number is longer than the limit of 1000 digits.');
      this.position = NUMBER.lastIndex;
      const value = Number(match[0]);
      return match[1] || match[2] || Number.isSafeInteger(value) ? value : BigInt(match[0]);
    }
    const word = WORDS.find(([spelling]) => this.text.startsWith(spelling, this.position));
    if (!word) throw this.unexpected('a value');
    this.position += word[0].length;
    return word[1];
  }

  /** Takes in more text: at least as much again as is left, so that a long string costs linear time. */
  private extend(): boolean {
    const rest = this.text.slice(this.position);
    const parts = [rest];
    let added = 0;
    while (added <= rest.length) {
      const piece = this.pieces.next();
      if (piece.done) break;
      parts.push(piece.value);
      added += piece.value.length;
    }
    if (added === 0) return false;
    if ((this.taken += added) > LIMITS.jsonBytes) {
      throw this.error(`one JSON value is over the limit of ${LIMITS.jsonBytes} bytes. Save the table as records.`);
    }
    [this.text, this.position] = [parts.join(''), 0];
    return true;
  }

  private error(problem: string): JsonSyntaxError {
    return new JsonSyntaxError(problem, this.line);
  }
}
