export function checkInteger(name: string, value: unknown, least: number, most = Infinity): number {
  if (Number.isSafeInteger(value) && (value as number) >= least && (value as number) <= most) return value as number;
  const range = most === Infinity ? `of at least ${least}` : `from ${least} to ${most}`;
  throw new RangeError(`${name} must be a whole number ${range}, but is ${showValue(value)}.`);
}

/** A wait in milliseconds, where `Infinity` is none. */
export function checkTimeout(name: string, value: unknown): number {
  if (typeof value === 'number' && value > 0) return value;
  throw new RangeError(`${name} must be a number of milliseconds above 0, but is ${showValue(value)}.`);
}

/** A misspelt option would otherwise be ignored in silence. */
export function checkOptions(call: string, options: unknown, known: readonly string[]): void {
  const list = known.join(', ');
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw new TypeError(`The last argument of ${call} is an object of options: ${list}.`);
  }
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) throw new TypeError(`${call} has no option "${unknown}". It has: ${list}.`);
}

export const showSeconds = (milliseconds: number): string => `${milliseconds / 1000} s`;

export const messageOf = (error: unknown): string => String((error as Partial<Error> | null)?.message ?? error);

const showValue = (value: unknown): string => (typeof value === 'string' ? JSON.stringify(value) : String(value));
