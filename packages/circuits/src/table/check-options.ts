import { locate } from '../errors.js';
import { checkFields, checkObject } from '../symbolic/checks.js';
import { READING_OPTIONS } from './notices.js';

/** Refuses a misspelt option, which would otherwise be ignored. */
export function checkOptions(method: string, options: unknown, known: readonly string[] = []): void {
  try {
    checkFields(checkObject('they', options), known, READING_OPTIONS);
  } catch (error) {
    throw locate(error, `The options of ${method}`);
  }
}
