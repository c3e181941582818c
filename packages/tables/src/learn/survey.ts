import { CircuitError } from '@tensorweave/circuit-core';
import { locate, show } from '@tensorweave/circuit-core/internal';
import { readPlainNumber } from '@tensorweave/host/internal';
import { suggestName } from '../column-names.js';
import type { ColumnModel } from '../columns/column-model.js';
import { GapMarkers, isGapWord } from '../spelling/gap-markers.js';
import type { ReadingOptions } from '../notices.js';
import { Schema, type IgnoredColumn } from '../schema.js';
import { buildColumn } from './build-column.js';
import { inferKind, type Inferred } from './infer-kind.js';
import { labelsByName } from './label-names.js';
import type { TableFitOptions } from './options.js';
import { ColumnProfile } from './profile.js';
import type { RowSource } from './read-rows.js';
import { sureStandIns } from './stray-values.js';

/** Choosing a tree takes time and memory in the square of this. */
const MOST_COLUMNS = 4096;

type OnNotice = Required<ReadingOptions>['onNotice'];

/** Reads the rows once, and keeps what it takes to decide on each column. */
export async function profileColumns(
  source: RowSource,
  options: TableFitOptions,
  { onNotice, missing: markers }: Required<ReadingOptions>,
): Promise<{ profiles: Map<string, ColumnProfile>; rows: number; file: string }> {
  const types = new Map(Object.entries(options.types ?? {}));
  const missing = new GapMarkers(markers);
  const profiles = new Map<string, ColumnProfile>();
  let [rows, file] = [0, ''];
  for await (const table of source()) {
    file = table.origin?.source ?? '';
    rows += table.numRows;
    for (const [name, column] of table.entries()) {
      if (!profiles.has(name)) {
        const countsNumbers = types.get(name) === 'category' || labelsByName(name) !== undefined;
        profiles.set(name, new ColumnProfile(name, missing.of(name), countsNumbers));
      }
      if (profiles.size > MOST_COLUMNS) {
        throw new CircuitError(`${file || 'The table'} has over ${MOST_COLUMNS} columns, the limit. Select fewer.`);
      }
      profiles.get(name)!.usualDecimal ??= table.origin?.decimal;
      if (types.get(name) !== 'ignore') profiles.get(name)!.add(column);
    }
  }
  const subject = file || 'The table';
  if (rows === 0) throw new CircuitError(`${subject} has no rows to learn from.`);
  for (const name of types.keys()) {
    if (profiles.has(name)) continue;
    throw new CircuitError(
      `${subject} has no column ${show(name)} to give a type. ${suggestName(name, [...profiles.keys()])}`,
    );
  }

  for (const marker of new Set(markers.map(String))) reportUnused(marker, profiles, onNotice);
  return { profiles, rows, file };
}

/** Reads the rows once, and decides how to model each column. */
export async function survey(
  source: RowSource,
  options: TableFitOptions,
  reading: Required<ReadingOptions>,
): Promise<{ schema: Schema; rows: number; names: string[] }> {
  const { profiles, rows, file } = await profileColumns(source, options, reading);
  const { onNotice, missing: markers } = reading;
  const columns: ColumnModel[] = [];
  const ignored: IgnoredColumn[] = [];
  const standIns = sureStandIns(profiles.values());
  for (const profile of profiles.values()) {
    try {
      const column = decideColumn(profile, options, onNotice, standIns);
      if ('reason' in column) ignored.push(column);
      else columns.push(column);
    } catch (error) {
      throw file ? locate(error, file) : error;
    }
  }
  if (columns.length === 0) {
    throw new CircuitError(
      `${file || 'The table'} has no column to model: all are empty, identifiers, free text or ignored.`,
    );
  }
  return { schema: new Schema(columns, ignored, [...new Set(markers.map(String))]), rows, names: [...profiles.keys()] };
}

/** Models a column or leaves it out, with one notice for all that was guessed. */
export function decideColumn(
  profile: ColumnProfile,
  { types = {}, decimal, lastYear }: TableFitOptions,
  onNotice: OnNotice,
  standIns: ReadonlySet<number>,
): ColumnModel | IgnoredColumn {
  const { name, filled } = profile;
  const given = Object.hasOwn(types, name) ? types[name] : undefined;
  if (given === 'ignore') return { name, reason: 'its type is ignore' };
  const inferred: Inferred | undefined = given && filled > 0 ? undefined : inferKind(profile, decimal);
  const type = inferred?.kind ?? given!;
  if (type === 'ignore') {
    const remedy = filled > 0 && profile.counts ? '. To keep it, use the option "types"' : '';
    onNotice({
      kind: 'ignored',
      column: name,
      message: `Column ${show(name)} is left out: ${inferred!.remark}${remedy}.`,
    });
    return { name, reason: inferred!.remark! };
  }
  const remarks = inferred?.remark ? [inferred.remark] : [];
  const literal = given === 'number' || given === 'date';
  const column = buildColumn(profile, type, {
    decimal,
    lastYear,
    literal,
    standIns,
    remark: (text) => remarks.push(text),
  });
  if (remarks.length > 0)
    onNotice({ kind: 'type', column: name, message: `Column ${show(name)} ${remarks.join('. It ')}.` });
  return column;
}

/** A marker that matches no cell is likely misspelt. Of a word for all columns a reader may have made gaps already. */
function reportUnused(marker: string, profiles: ReadonlyMap<string, ColumnProfile>, onNotice: OnNotice): void {
  const at = marker.indexOf('=');
  if (
    at > 0
      ? isGapWord(marker.slice(at + 1)) && profiles.has(marker.slice(0, at))
      : Number.isNaN(readPlainNumber(marker))
  )
    return;
  const alone = new GapMarkers([marker]);
  for (const { name, marked } of profiles.values()) if ([...marked].some((cell) => alone.of(name).has(cell))) return;
  const names = [...profiles.keys()];
  const owner = names.find((name) => marker.startsWith(`${name}=`));
  const column = owner ?? marker.slice(0, Math.max(at, 0));
  const cause =
    at > 0 && owner === undefined ? `: there is no column ${show(column)}. ${suggestName(column, names)}` : '.';
  onNotice({ kind: 'unknown', column, message: `${show(marker)} of the option "missing" matches no cell${cause}` });
}
