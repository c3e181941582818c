// The layout in which many rows are scored. A panel is the transpose of PANEL_ROWS rows: a line for each of their
// words, so that the lanes hold rows. No lane is then wasted on a narrow layer, and headers are worked on as vectors.
// Its scales and errors are float32s.
import { F32, F32x4, F64, type I32, laneCount, loop } from '@tensorweave/kernels';
import { ERROR, HEADER, SCALE, strideOf } from '../../format.js';
import { operation } from '../../instruction.js';
import type { Width } from '../../width.js';

export const PANEL_ROWS = 64;
/** Kernels work on whole strips of a panel, whatever lies past the last row. */
export const STRIP_ROWS = 32;

export const LINE = 4 * PANEL_ROWS;
/** A header's lines are where the high words of a row's float64s fall. */
export const SCALES = (SCALE / 4 + 1) * LINE;
export const ERRORS = (ERROR / 4 + 1) * LINE;
export const VALUES = (HEADER / 4) * LINE;

export const panelBytes = (rows: number, units: number): number =>
  Math.ceil(rows / PANEL_ROWS) * PANEL_ROWS * strideOf(units);

/** Up to here a scale is exact in the high word of a float64, and so are sums of scales in a float32. */
const LARGEST_SCALE = 2 ** 21;

export type Panels = readonly [address: I32, width: Width];

/** Where a row's lane is in the first line of its panel. */
export const placeOf = ([address, { stride }]: Panels, row: I32): I32 =>
  address.add(row.and(-PANEL_ROWS).mul(stride)).add(row.and(PANEL_ROWS - 1).mul(4));

/** Visits every `vectors` vectors of rows, by the first of those rows and its place in each of `matrices`. */
export function eachVectorOfRows(
  rows: I32,
  matrices: readonly Panels[],
  body: (row: I32, ...places: I32[]) => void,
  vectors = 1,
): void {
  const end = rows.add(STRIP_ROWS - 1).and(-STRIP_ROWS);
  loop(0, end, vectors * laneCount(), (row) => body(row, ...matrices.map((matrix) => placeOf(matrix, row))));
}

/** Visits the units by their offset in a panel. */
export function eachLine({ units }: Width, body: (line: I32) => void): void {
  loop(0, units.mul(LINE), LINE, body);
}

export const valuesAt = (place: I32, line: I32): F32x4 => F32x4.load(place.add(line), VALUES);

/** A number from the header of a matrix of parameters, in all lanes. */
export const ofHeader = (matrix: I32, field: number): F32x4 => F32x4.splat(F64.load(matrix, field).toF32());

export function writeHeader(place: I32, scale: F32x4, error: F32x4): void {
  scale.store(place, SCALES);
  scale.abs().lt(LARGEST_SCALE).select(error, Infinity).store(place, ERRORS);
}

/** Gives an output the layout in which JavaScript reads it. */
export const panelsToRows = /* @__PURE__ */ operation('panelsToRows', ['width'], ['from', 'out'], ({ width, ...at }) =>
  loop(0, at.rows, 1, (row) => {
    const [place, out] = [placeOf([at.from, width], row), at.out.add(row.mul(width.stride))];
    F32.load(place, SCALES).toF64().store(out, SCALE);
    F32.load(place, ERRORS).toF64().store(out, ERROR);
    loop(0, width.units, 1, (k) => F32.load(place.add(k.mul(LINE)), VALUES).store(out.add(k.mul(4)), HEADER));
  }),
);
