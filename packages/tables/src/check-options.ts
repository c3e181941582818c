import { checkOptions as checkCircuitOptions } from '@tensorweave/circuit-core/internal/inference';
import { READING_OPTIONS } from './notices.js';

/** Every call of a table model also takes the options of reading. */
export const checkOptions = (call: string, options: unknown, known: readonly string[] = []): unknown =>
  checkCircuitOptions(call, options, [...known, ...READING_OPTIONS]);
