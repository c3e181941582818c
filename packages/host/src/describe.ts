// Values as they appear in error messages.

/** A short description of a value that a call cannot take. */
export function describe(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 40));
  if (Array.isArray(value)) return `an array of ${value.length}`;
  if (typeof value === 'function') return 'a function';
  return typeof value === 'object' && value !== null ? `a ${value.constructor?.name ?? 'object'}` : String(value);
}

export const messageOf = (error: unknown): string => String((error as Partial<Error> | null)?.message ?? error);
