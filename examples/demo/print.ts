import type { Cell } from '@tensorweave/host';

const WIDEST_CELL = 44;

export const oneLine = (text: string): string => text.replace(/\p{Cc}/gu, ' ');

export function show(cell: Cell | undefined): string {
  if (typeof cell === 'number' && !Number.isInteger(cell)) {
    return String(Math.abs(cell) >= 1000 ? Math.round(cell) : Number(cell.toPrecision(4)));
  }
  const text = oneLine(String(cell ?? ''));
  return text.length > WIDEST_CELL ? `${text.slice(0, WIDEST_CELL - 1)}…` : text;
}

export const percent = (share: number): string => `${(100 * share).toFixed(share > 0.995 || share < 0.005 ? 1 : 0)}%`;

export function heading(title: string, explanation: string): void {
  console.log(`\n${title}\n${'-'.repeat(title.length)}\n${explanation}\n`);
}

export function printRows(rows: readonly (readonly string[])[]): void {
  const widths = rows[0].map((_, i) => Math.max(...rows.map((row) => row[i].length)));
  for (const row of rows) console.log(`  ${row.map((cell, i) => cell.padEnd(widths[i])).join('  ')}`.trimEnd());
}
