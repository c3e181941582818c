// Finds the row of names among a file's first rows, and tells whether there is one.
import { unescapeFormula } from './escape.js';
import {
  extentOf,
  filledCount,
  isFilled,
  isWord,
  looksNumeric,
  numberColumns,
  usualWidth,
  type Row,
} from './sample.js';

const MOST_NOTES = 100;
/** The rows that show what a column holds. */
const WITNESSES = 50;

const valueOf = (cell: string): number => Number(cell.replace(',', '.').replace(/[^-\d.e]/gi, ''));

/** How many leading rows are not part of the table. */
export function tableStart(rows: readonly Row[], hasHeader: boolean): number {
  const start = titleCount(rows, hasHeader);
  if (!hasHeader) return start;
  let header = start;
  // The table must be longer than what is skipped for it.
  for (let at = start + 1; at < MOST_NOTES && at - start < rows.length - at && at < rows.length - 2; at++) {
    if (isHeaderUnderNotes(rows.slice(start, at), rows[at], rows.slice(at + 1, at + WITNESSES))) header = at;
  }
  return header;
}

/** Comments, and rows with one filled cell above a wider table. */
function titleCount(rows: readonly Row[], hasHeader: boolean): number {
  const width = usualWidth(rows.slice(-WITNESSES));
  // NumPy writes its header as a comment.
  const hasNumber = (at: number): boolean => rows[at]?.cells.some((cell) => looksNumeric(cell));
  const isAboveData = (at: number): boolean =>
    !rows[at + 1]?.cells[0].startsWith('#') && (hasNumber(at + 1) || !hasNumber(at + 2));
  const start = rows.findIndex((row, at) => {
    const { cells } = row;
    if (cells[0].startsWith('#') && (cells.length !== width || (cells[0][1] === ' ' && !isAboveData(at)))) return false;
    // A full-width row can be data with gaps, or the header of a pandas series with its unnamed index.
    if (cells.length > 1 && (!hasHeader || (cells.length === 2 && !isFilled(cells[0])))) return true;
    return filledCount(row) > 1;
  });
  if (start <= 0) return 0;
  const wide = rows.slice(start).filter(({ cells }) => cells.length > 1).length;
  // Otherwise it is one column, in which a few cells hold the delimiter.
  if (wide < 2 || 2 * wide <= rows.length - start) return 0;
  // Or its second column has no name, and no value in the first rows.
  const isLong = rows.slice(0, start).filter(({ cells }) => !cells[0].startsWith('#')).length > 20;
  return isLong || (start > 1 && rows.slice(1, start).every(({ cells }) => looksNumeric(cells[0]))) ? 0 : start;
}

function isHeaderUnderNotes(notes: readonly Row[], row: Row, below: readonly Row[]): boolean {
  const [width, filled] = [row.cells.length, filledCount(row)];
  const areUnlike = notes.every(
    (note) => note.cells.length !== width || extentOf(note) < filled || 2 * filledCount(note) < filled,
  );
  if (filled < 2 || !(areUnlike || (row.isApart && !below[0].isApart && notes.length <= 10))) return false;
  const fitting = below.filter((other) => other.cells.length > 1 && extentOf(other) <= width);
  const asWide = fitting.filter(({ cells }) => cells.length >= extentOf(row));
  if (2 * fitting.length <= below.length || 4 * asWide.length < below.length) return false;
  if (filled < 0.75 * Math.max(...fitting.slice(0, 5).map(filledCount))) {
    return false;
  }
  const numbers = numberColumns(below);
  if (numbers.length > 0) return namesNumbers(row, numbers) || (areUnlike && namesSteps(row, numbers));
  return areUnlike && (row.isApart || notes.every((note) => 2 * extentOf(note) <= filled));
}

/** Whether a row has words, and no number, above the columns of numbers. */
function namesNumbers({ cells }: Row, numbers: readonly number[]): boolean {
  const above = numbers.map((place) => cells[place]);
  return above.some((cell) => isWord(cell)) && !above.some((cell) => looksNumeric(cell));
}

/** Whether the numbers in a row are years in order, or count the columns. */
function namesSteps({ cells }: Row, numbers: readonly number[]): boolean {
  const named = cells.filter((cell) => looksNumeric(cell)).map(Number);
  if (cells.every((cell, place) => cell === String(place))) return true;
  const step = Math.sign(named[1] - named[0]);
  const inOrder = named.every((value, i) => i === 0 || (step !== 0 && Math.sign(value - named[i - 1]) === step));
  if (named.length < 2 || !inOrder || !named.every(Number.isInteger)) return false;
  if (named.every((value) => value >= 1700 && value <= 2200)) return true;
  return named.length >= Math.max(3, numbers.length - 1) && named.every((value, i) => value === named[0] + i);
}

/** Whether the row under the header is words wherever the others are numbers, as units or a second header are. */
export function hasSecondHeader([, second, ...rows]: readonly Row[]): boolean {
  if (rows.length < 3) return false;
  const numbers = numberColumns(rows.slice(0, WITNESSES));
  return namesNumbers(second, numbers) && !numbers.some((place) => /^\W*\d/.test(second.cells[place] ?? ''));
}

/** What the first row is, by the rows under it. */
export function firstRowKind([first, ...rest]: readonly Row[]): 'names' | 'data' | 'unclear' {
  const below = rest.slice(0, WITNESSES);
  const { cells } = first;
  if (!cells.some((cell) => looksNumeric(cell))) {
    const share = cells.length > 1 ? familiarShare(first, rest) : 0;
    return share >= 0.8 ? 'data' : share > 0.5 ? 'unclear' : 'names';
  }
  const numbers = numberColumns(below);
  if (namesSteps(first, numbers) || numbers.some((place) => isWord(cells[place]))) return 'names';
  const given = numbers.filter((place) => looksNumeric(cells[place]));
  if (given.length === 0) return cells.every((cell) => looksNumeric(cell)) ? 'unclear' : 'names';
  if (isScale(first, given, rest)) return 'unclear';
  const usual = given.filter((place) => {
    const values = rest.flatMap((row) => (looksNumeric(row.cells[place]) ? [valueOf(row.cells[place])] : []));
    const [least, most] = [Math.min(...values), Math.max(...values)];
    return Math.abs(valueOf(cells[place]) - (least + most) / 2) <= 1.5 * (most - least);
  });
  const numeric = new Set(numbers);
  const words = cells.flatMap((cell, place) => (isWord(cell) && !numeric.has(place) ? [place] : []));
  const column = (place: number): string[] => rest.map((row) => row.cells[place]);
  const recurring = words.filter((place) => column(place).includes(cells[place])).length;
  // A word that is new to a column of few values is likely its name.
  const hasName = words.some((place) => new Set(column(place)).size < rest.length / 4) && recurring === 0;
  const isPlain = rest.length >= 5 && usual.length >= 0.8 * given.length && !hasName;
  return isPlain && (words.length === 0 || recurring > 0 || given.length >= 3) ? 'data' : 'unclear';
}

/** Whether a row's numbers rise as the marks of a scale do, and no other row's: evenly, or whole among fractions. */
function isScale(row: Row, places: readonly number[], others: readonly Row[]): boolean {
  const isEven = ({ cells }: Row): boolean => {
    const steps = places.slice(1).map((place, i) => valueOf(cells[place] ?? '') - valueOf(cells[places[i]] ?? ''));
    return steps.every((step) => Math.abs(step / steps[0] - 1) < 1e-6);
  };
  const isWhole = ({ cells }: Row): boolean => !places.some((place) => /[.,]/.test(cells[place]));
  const rises = places.every((place, i) => i === 0 || valueOf(row.cells[place]) > valueOf(row.cells[places[i - 1]]));
  return places.length > 2 && rises && [isEven, isWhole].some((test) => test(row) && !others.some(test));
}

/** The share of a row's cells that turn up again, and again, in their columns. A repeated header does not count. */
function familiarShare({ cells }: Row, rows: readonly Row[]): number {
  const below = rows.filter((row) => row.cells.some((cell, place) => cell !== cells[place]));
  const recurs = (cell: string, place: number): boolean =>
    isFilled(cell) && below.filter((row) => row.cells[place] === cell).length > 1;
  return cells.filter(recurs).length / cells.length;
}

/** An empty cell gives `Unnamed: 3`, and a second `x` gives `x.1`. */
export function columnNames({ cells, quoted }: Pick<Row, 'cells' | 'quoted'>, unescapes: boolean): string[] {
  const given = cells.map((cell, i) => {
    const name = isFilled(cell) ? (quoted[i] ? cell : cell.trim()) : `Unnamed: ${i}`;
    return unescapes ? unescapeFormula(name) : name;
  });
  const taken = new Set(given);
  const repeats = new Map<string, number>();
  return given.map((name) => {
    let count = repeats.get(name) ?? 0;
    while (count > 0 && taken.has(`${name}.${count}`)) count++;
    repeats.set(name, count + 1);
    return count === 0 ? name : `${name}.${count}`;
  });
}
