import { fileURLToPath } from 'node:url';
import type { Outcome } from '../../testing/programs.js';
import type { Section } from '../harness.js';

export const script = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export async function outputOf(running: Promise<Outcome>): Promise<string> {
  const { status, stdout, stderr } = await running;
  if (status !== 0) throw new Error(stdout + stderr);
  return stdout;
}

/** Seconds for the work alone, for two whole copies of it at once, and for one that two share. */
export function speedUps(alone: number, twice: number, shared: number): Section['rows'][number] {
  const [possible, reached] = [(2 * alone) / twice, alone / shared];
  return {
    'one (s)': alone,
    'shared by two (s)': shared,
    'speed-up': reached,
    'of two independent processes': possible,
    'share (%)': (100 * reached) / possible,
  };
}
