import type { Cell } from '../table/column.js';

/** An estimate, without the digits that tell nothing. */
export function shorten(cell: Cell): Cell {
  if (typeof cell !== 'number') return cell;
  return Math.abs(cell) < 1e4 ? Number(cell.toPrecision(4)) : Math.round(cell);
}
