import { DataError, messageOf as ownMessage } from '@tensorweave/host/internal';

/** A file that cannot be read or written. The message starts with its path. */
export class FileError extends Error {
  override readonly name = 'FileError';
  /** The system's code, such as `ENOENT`, when it gave one, and otherwise `TW_FILE`. */
  readonly code: string;

  constructor(
    readonly path: string,
    problem: string,
    options: { line?: number; cause?: unknown } = {},
  ) {
    super(`${path}${options.line ? `, line ${options.line}` : ''}: ${problem}`, options);
    const code = codeOf(options.cause);
    this.code = code === undefined || code.startsWith('TW_') ? 'TW_FILE' : code;
  }
}

/** What one of our decoders finds wrong inside a file. The message is a clause, which `asDamage` makes a sentence of. */
export class DamageError extends RangeError {
  readonly code = 'TW_DATA';
}

const SYSTEM_PROBLEMS: Record<string, string> = {
  ENOENT: 'there is no such file or folder. Check the path.',
  ENOTDIR: 'a part of the path is not a folder.',
  EISDIR: 'it is a folder, but a file is needed.',
  EACCES: 'permission is denied.',
  EROFS: 'the file system is read-only.',
  ENOSPC: 'the disk is full. Free some space and try again.',
  EFBIG: 'the file would be larger than the system allows.',
};

export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

export function messageOf(error: unknown): string {
  const absent =
    /MODULE_NOT_FOUND$/.test(codeOf(error) ?? '') && /^Cannot find \w+ '([\w-]+)['/]/.exec(ownMessage(error));
  if (absent) return `this needs an optional package that is not installed. Run "npm install ${absent[1]}".`;
  return SYSTEM_PROBLEMS[codeOf(error) ?? ''] ?? ownMessage(error);
}

/** Gives any error the path that it concerns. One that has a path, or that ends an aborted call, is left alone. */
export function withPath(path: string, error: unknown): unknown {
  const name = (error as Error | undefined)?.name;
  if (name === 'FileError' || name === 'AbortError' || name === 'TimeoutError') return error;
  return new FileError(path, messageOf(error), { cause: error });
}

/** Runs `work`, and puts the path in front of whatever it throws. */
export async function atPath<T>(path: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw withPath(path, error);
  }
}

/** A name or a cell in quotes, on one line and cut short, for a message. */
export function quote(text: string): string {
  const short = text.length > 80 ? `${text.slice(0, 77)}...` : text;
  return `'${short.replace(/\p{Cc}/gu, (control) => JSON.stringify(control).slice(1, -1))}'`;
}

export const showKey = (key: readonly string[]): string => quote(key.join('.'));

/** Runs `work`, and says in any error which part of a file it concerns. */
export async function inPart<T>(part: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    throw partError(part, cause);
  }
}

export function partError(part: string, cause: unknown): Error {
  return new DataError(`${part}: ${messageOf(cause)}`, { cause });
}

/** Says plainly what it means when a decoder trips over its input. Any other refusal has a code, and passes. */
export function asDamage(cause: unknown, part = 'it'): unknown {
  const { name, message } = cause as Error;
  const isAccident = (name === 'TypeError' || name === 'RangeError') && !codeOf(cause);
  return isAccident || cause instanceof DamageError
    ? new DataError(`${part} is damaged (${message}).`, { cause })
    : cause;
}

export function rethrowAsDamage(cause: unknown): never {
  throw asDamage(cause);
}
