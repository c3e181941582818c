import type { Training } from '@tensorweave/tables/inference';
import { printable } from './terminal.js';

/** Indented lines whose cells line up. */
export function alignRows(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map(printable));
  const widths = (cells[0] ?? []).map((_, i) => cells.reduce((most, row) => Math.max(most, row[i].length), 0));
  return cells.map((row) => `  ${row.map((cell, i) => cell.padEnd(widths[i])).join('  ')}`.trimEnd() + '\n').join('');
}

/** `1 row`, `12,000 rows`. */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

export function describeTrees({ trees }: Training): string {
  return `${counted(trees.length, 'tree')} with ${[...new Set(trees.map(({ units }) => units))].join(' or ')} units`;
}

export function showBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 4);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${['bytes', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

/** To four digits of the spread or of the mean, whichever keeps more. */
export function roundMean(mean: number, stddev: number): number {
  const decimals = 3 - Math.floor(Math.log10(Math.min(stddev, Math.abs(mean))));
  return decimals > 100 ? mean : Number(mean.toFixed(Math.max(decimals, 0)));
}

/** The circuit computes in float32, so further digits would be noise. */
export const roundChance = (probability: number): number => Number(probability.toPrecision(6));
