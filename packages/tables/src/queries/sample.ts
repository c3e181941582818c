import { accumulate, searchCumulative } from '@tensorweave/circuit-core/internal/inference';
import { RandomStream, type Seed } from '@tensorweave/host';
import { foldIn, split } from '@tensorweave/host/internal';
import type { NumberModel } from '../columns/number-model.js';
import { HAS } from '../features.js';
import type { ValueRows } from '../relations/relations.js';
import { pickRows } from '../structures/structure.js';
import { spanOf, type Budget } from './integrator.js';
import type { Expansion, Joint } from './joint.js';
import { drawerIn, type Regions } from './region.js';

/** A row that breaks a rule is drawn again this often, and then moved to keep it. */
const MOST_TRIES = 20;

export interface DrawRequest {
  readonly budget: Budget;
  readonly seed: Seed;
  readonly regions?: Regions;
  /** Whether to leave gaps as the training rows had them. It has each column's share of gaps. */
  readonly gaps?: readonly number[];
}

/**
 * For each of the `sources`, which are rows of `run`, that row with a draw in each gap. `run` has just one row, or else
 * no row is listed twice.
 */
export function drawRows(
  joint: Joint,
  run: ValueRows,
  sources: readonly number[],
  request: DrawRequest,
): Float64Array[] {
  const { relations } = joint;
  const fixed = joint.codesOf(run, request.regions);
  const isShared = run.codes.rows === 1;
  const drawn: Float64Array[] = [];
  const wasGap = (i: number, column: number): boolean => Number.isNaN(run.values[column][sources[i]]);
  const keepsRules = (i: number): boolean =>
    relations.rules.every((rule) => rule.holds(drawn[i]) || !rule.columns.some((column) => wasGap(i, column)));

  let pending = sources.map((_, i) => i);
  for (let round = 0; round < MOST_TRIES && pending.length > 0; round++) {
    const seed = round === 0 ? request.seed : foldIn(request.seed, round);
    const turns = new RandomStream(foldIn(seed, -1));
    const listed = isShared ? [0] : pending.map((i) => sources[i]);
    let done = 0;
    joint.expand(run, fixed, listed, { ...request, turn: () => turns.uniform() }, (rows, expansion) => {
      if (request.regions && expansion.logs[0] === -Infinity) throw joint.impossible(request.regions);
      const owners = isShared ? pending.map(() => 0) : rows.map((_, i) => i);
      const part = drawFrom(joint, expansion, owners, done === 0 ? seed : foldIn(seed, -1 - done), request);
      part.rows.forEach((row, i) => {
        const own = pending[done + i];
        // Before the rules, which say nothing of a value that is not there.
        for (const column of part.gaps[i] ?? [])
          if (wasGap(own, column) && !request.regions?.has(column)) row[column] = NaN;
        drawn[own] = row;
      });
      done += owners.length;
    });
    pending = HAS.rules ? pending.filter((i) => !keepsRules(i)) : [];
  }
  if (HAS.rules) for (const i of pending) mend(joint, drawn[i], (column) => wasGap(i, column), true);
  return drawn;
}

/** Moves the filled cells of a row so that it keeps the laws. With `snaps`, they stay on their grids. */
export function mend(
  { relations }: Joint,
  row: Float64Array,
  wasGap: (column: number) => boolean,
  snaps: boolean,
): void {
  const { rules, order, links, columns } = relations;
  /** Of the filled ones, a column that no law would move back, and then the one that varies most. */
  const freest = (among: readonly number[]): number | undefined => {
    const spreadOf = (column: number): number => (columns[column] as NumberModel).moments.spread;
    return among.filter(wasGap).sort((a, b) => +links[a].isLaw - +links[b].isLaw || spreadOf(b) - spreadOf(a))[0];
  };
  const keepLaws = (): void => {
    for (const column of relations.linked.length > 0 ? order : []) {
      const link = links[column];
      if (!link.isLaw || !relations.isKnown(column, row)) continue;
      if (wasGap(column)) row[column] = link.place(row)?.offset ?? row[column];
      else if (link.solve && link.place(row)!.offset !== row[column]) {
        const parent = freest(link.parents);
        if (parent === undefined) continue;
        const [model, solved] = [columns[parent] as NumberModel, link.solve(row, parent)];
        const isAlone = link.parents.filter(wasGap).length === 1;
        // Beside other means that are off, it can lie where no value does.
        if (isAlone ? Number.isFinite(solved) : model.isOrdinary(solved))
          row[parent] = snaps || isAlone ? model.snap(solved) : solved;
      }
    }
  };
  keepLaws();
  for (const rule of rules) {
    const column = rule.holds(row) ? undefined : freest(rule.columns);
    if (column === undefined) continue;
    const nearest = rule.nearest(row, column);
    row[column] = snaps ? columns[column].snap(nearest) : nearest;
  }
  keepLaws();
}

/** One draw for each of the `owners`, which are rows of the expansion, with the columns that it would leave as gaps. */
function drawFrom(
  { relations }: Joint,
  { terms, starts, shares, codes, structure }: Expansion,
  owners: readonly number[],
  seed: Seed,
  { regions, gaps }: DrawRequest,
): { rows: Float64Array[]; gaps: number[][] } {
  const { links, columns, order, variablesOf, gapVariables } = relations;
  const [forCodes, forValues] = split(seed);
  const stream = new RandomStream(forValues);
  const totals = starts.slice(1).map((end, i) => accumulate(shares.slice(starts[i], end), end - starts[i]));
  const chosen = owners.map((owner) => {
    const { length } = totals[owner];
    return starts[owner] + (length > 1 ? searchCumulative(totals[owner], length, stream.uniform()) : 0);
  });
  const width = codes.columns;
  const complete = structure.complete(terms.length === 1 ? codes : pickRows(codes, chosen), chosen.length, forCodes);
  const rows = chosen.map((t) => terms[t].values.slice());
  const own = [0, 0, 0];
  for (const column of order) {
    const [region, variables] = [regions?.get(column), variablesOf[column]];
    const drawIn = region && drawerIn(region, columns[column]);
    rows.forEach((row, i) => {
      const span = HAS.terms && spanOf(terms[chosen[i]], column);
      if (HAS.terms && span) {
        const value = span.isRead ? row[column] : span.low + stream.uniform() * (span.high - span.low);
        row[column] = columns[column].snap(value);
      } else if (Number.isNaN(row[column])) {
        for (let v = 0; v < variables.length; v++) own[v] = complete[i * width + variables[v]] | 0;
        row[column] = drawIn ? drawIn(own[0], stream) : links[column].draw(row, own, stream);
      }
    });
  }
  const isGap = (i: number, column: number): boolean =>
    gapVariables.has(column) ? complete[i * width + gapVariables.get(column)!] === 1 : stream.uniform() < gaps![column];
  return { rows, gaps: gaps ? rows.map((_, i) => order.filter((column) => isGap(i, column))) : [] };
}
