import type { Rows } from '@tensorweave/circuit-core/internal/inference';
import type { Cell } from '@tensorweave/host';
import { isNumeric } from '../columns/number-model.js';
import { HAS } from '../features.js';
import { rowOf, type Relations, type ValueRows } from '../relations/relations.js';
import type { GivenOthers, HiddenTrees } from '../structures/hidden-trees.js';
import { normalScore, normalTail } from '../structures/normal.js';
import { pickRows } from '../structures/structure.js';
import { calibrated, type Calibration } from './calibration.js';
import { LineCheck, type LineSpec } from './line-check.js';
import { rowHasher } from './row-hash.js';
import { Tally, type Finding, type Shown } from './surprise-tally.js';
import { evenExtents, gammaScore, surpriseOf, tallyFlags, type Surprise } from './surprise.js';

export interface SurprisingField {
  readonly column: string;
  readonly value: Cell;
  /** The mean or the most probable category there, given the row's other values. */
  readonly expected: Cell;
  /** The chance of a value at least this unusual, given the row's other values. */
  readonly probability: number;
}

export interface Anomaly {
  /** From 0 to 1. Of ordinary rows, about 1% score above 0.99 and 5% above 0.95, whichever fields they lack. */
  readonly score: number;
  /** What `score` gives for the row. */
  readonly logProb: number;
  /** The most surprising first. */
  readonly fields: readonly SurprisingField[];
}

const REFERENCE_ROWS = 500;
/** A field of a relation shares the blame for it if its own chance is below this. */
const SUSPECT = 0.05;
/** One field alone can raise the score too, which may add this share to the false alarms. */
const SINGLE_FIELD_SHARE = 0.1;

const CERTAIN: Surprise = { tail: 1, size: 1, variance: 0 };

/** What fitting measured of the statistic. */
export interface Criticism {
  readonly inflation: number;
  readonly calibration: Calibration;
  readonly lines?: LineSpec;
}

function ownersOf({ variablesOf }: Relations): number[] {
  const owners: number[] = [];
  variablesOf.forEach((own, column) => own.forEach((variable) => (owners[variable] = column)));
  return owners;
}

/** The variables of two categories that no relation has a part in. */
const flagsOf = ({ columns, variables, children }: Relations): number[] =>
  columns.flatMap((model, column) => {
    const isFlag = !isNumeric(model) && model.codes === 2 && model.extents[1] === 1;
    return isFlag && model === variables[column] && children[column].length === 0 ? column : [];
  });

/** How much dependence between the fields of a complete row inflates the variance of their total surprise. */
export function inflationOf(relations: Relations, judge: HiddenTrees, rows = REFERENCE_ROWS): number {
  const [{ variables }, owners] = [relations, ownersOf(relations)];
  const columns = variables.length;
  const empty = { data: new Float32Array(columns).fill(NaN), rows: 1, columns };
  const data = judge.complete(empty, rows, 0).map((code, i) => (i % columns in owners ? code : NaN));
  const extents = variables.map((model) => Float64Array.from(model.extents));
  const excess = new Float64Array(rows);
  let apart = 0;
  judge.leaveOneOut({ data, rows, columns }, (row, givenOthers) =>
    owners.forEach((_, variable) => {
      const { size } = surpriseOf(data[row * columns + variable], givenOthers(variable), extents[variable]);
      excess[row] += size - 1;
      apart += (size - 1) ** 2;
    }),
  );
  return Math.max(1, excess.reduce((sum, each) => sum + each ** 2, 0) / apart || 1);
}

/** Puts the values of a linked column's variables in `parts`, and judges it where it has none to be judged by. */
function splitLinked(
  relations: Relations,
  column: number,
  rows: readonly Float64Array[],
  parts: Float64Array[],
  tally: Tally,
): void {
  const [link, model, variables] = [relations.links[column], relations.columns[column], relations.variablesOf[column]];
  for (const variable of [column, ...variables]) parts[variable] = new Float64Array(rows.length).fill(NaN);
  rows.forEach((row, i) => {
    if (Number.isNaN(row[column])) return;
    const isKnown = relations.hasParents(column, row);
    const log = isKnown ? link.split(row, relations.parts) : 0;
    if (isKnown) variables.forEach((variable, position) => (parts[variable][i] = relations.parts[position]));
    if (isKnown && variables.length > 0) return;
    const breaks = isKnown && !link.holds!(row);
    const doubt = model.nearness(row[column]) * (breaks ? Math.min(Math.exp(log) * model.resolution, 1) : 1);
    if (doubt === 1) return;
    tally.add(i, CERTAIN, doubt);
    if (!tally.admits(i, doubt)) return;
    const expected = (isKnown ? link.place(row)?.offset : undefined) ?? model.estimate(Float64Array.from(model.shares));
    tally.show(i, { column, expected, probability: doubt });
  });
}

/** A broken relation is more likely the fault of a parent that is odd on its own account too. */
function blameParents({ links }: Relations, suspects: readonly Finding[], tally: Tally, row: number): void {
  for (const child of suspects) {
    for (const parent of suspects.filter(({ column }) => links[child.column].parents.includes(column))) {
      tally.show(row, { ...parent, probability: (child.probability * parent.probability) / SUSPECT });
    }
  }
}

/**
 * Each field gets its tail probability given the row's other values, and Fisher's method joins them. A field's surprise
 * has mean 1 whatever else is observed, which is what makes rows with different gaps comparable.
 */
export class AnomalyScorer {
  /** By variable, the column that it tells about. */
  private readonly owners: number[];
  private readonly extents: readonly Float64Array[];
  private readonly flags: readonly number[];
  private readonly inflation: number;
  private readonly calibration?: Calibration;
  private readonly lines?: LineCheck;

  /**
   * A row's hash picks the one of the `judges` that has not seen it. A model of version 1 has no `criticism`, and keeps
   * the scores that it had.
   */
  constructor(
    private readonly relations: Relations,
    private readonly judges: readonly HiddenTrees[],
    criticism: Criticism | undefined,
  ) {
    this.owners = ownersOf(relations);
    this.extents = relations.variables.map((model) =>
      Float64Array.from(criticism ? evenExtents(model) : model.extents),
    );
    this.flags = HAS.flags ? flagsOf(relations) : [];
    this.inflation = HAS.rawAnomalies && !criticism ? inflationOf(relations, judges[0]) : criticism!.inflation;
    this.calibration = criticism?.calibration;
    this.lines = criticism?.lines && new LineCheck(relations.variables, criticism.lines);
  }

  /** Each row's score, the statistic behind it, and its oddest fields. `codes` are the variables'. */
  score(
    run: ValueRows,
    shown: Shown,
    codes = this.relations.encode(run),
  ): { scores: Float64Array; raws: Float64Array; findings: Finding[][] } {
    const { count, excess, variance, least, findings } = this.tally(run, codes, shown);
    const { calibration } = this;
    const raws = new Float64Array(count.length).fill(NaN);
    const scores = count.map((observed, row) => {
      if (observed === 0) return 0;
      const scale = 1 + ((this.inflation - 1) * (observed - 1)) / Math.max(this.relations.columns.length - 1, 1);
      const shape = Math.max(variance[row] / scale, 1);
      const together = gammaScore(shape, shape + excess[row] / scale);
      const alone = (least[row] * observed) / SINGLE_FIELD_SHARE;
      if (HAS.rawAnomalies && !calibration) return 1 - Math.min(normalTail(together), alone);
      return calibrated(calibration!, (raws[row] = alone < 0.5 ? Math.max(together, normalScore(alone)) : together));
    });
    return { scores, raws, findings };
  }

  private tally(run: ValueRows, codes: Rows, shown: Shown): Tally {
    const { relations, owners, judges, flags } = this;
    const { variables, columns, links, linked, children } = relations;
    const tally = new Tally(codes.rows, shown);
    const rows = linked.length > 0 ? Array.from({ length: codes.rows }, (_, row) => rowOf(run.values, row)) : [];
    // By variable, its value in each row.
    const parts = [...run.values];
    if (HAS.links) for (const column of linked) splitLinked(relations, column, rows, parts, tally);

    const offLine = this.lines?.doubts(codes);
    const hash = rowHasher(relations);
    const folds = judges.map((): number[] => []);
    for (let row = 0; row < codes.rows; row++)
      folds[judges.length > 1 ? hash(codes, row) % judges.length : 0].push(row);
    const expectedOf = (variable: number, row: number, probabilities: Float64Array): number => {
      const [column, expected] = [owners[variable], variables[variable].estimate(probabilities)];
      if (!HAS.links || variables[variable] === columns[column]) return expected;
      const placement = links[column].place(rows[row]);
      return placement ? placement.offset + placement.scale * expected : NaN;
    };
    const chances = new Float64Array(owners.length);
    const suspects: Finding[] = [];

    /** Gives the chance of the field's value, or infinity for a gap. */
    const judgeField = (row: number, variable: number, givenOthers: GivenOthers): number => {
      const column = owners[variable];
      const value = column === undefined ? NaN : parts[variable][row];
      if (value !== value) return Infinity;
      const model = variables[variable];
      const cell = row * codes.columns + variable;
      const probabilities = givenOthers(variable);
      const surprise = this.surprise(variable, value, codes.data[cell], probabilities);
      // A far outlier among the training rows has a bin of its own, and must not pass as known.
      let doubt = variable === column ? model.nearness(value) : 1;
      const isLinked = model !== columns[column];
      if (HAS.links && isLinked && variable === column)
        doubt = Math.min(doubt, columns[column].nearness(run.values[column][row]));
      if (offLine) doubt *= offLine[cell];
      tally.add(row, surprise, doubt);
      const probability = surprise.tail * doubt;
      if (HAS.links && probability < SUSPECT && shown.fields > 0 && (isLinked || children[column].length > 0))
        suspects.push({ column, expected: expectedOf(variable, row, probabilities), probability });
      return probability;
    };

    const judgeRow = (row: number, givenOthers: GivenOthers): void => {
      chances.fill(NaN);
      if (HAS.flags) tallyFlags(flags, codes, row, givenOthers, chances, tally);
      for (let variable = 0; variable < chances.length; variable++)
        if (chances[variable] !== chances[variable]) chances[variable] = judgeField(row, variable, givenOthers);
      // What was expected is worked out only for the fields that are shown.
      while (tally.admits(row, tally.least[row])) {
        let least = 0;
        let probability = Infinity;
        for (let other = 0; other < chances.length; other++)
          if (chances[other] < probability) probability = chances[(least = other)];
        if (!tally.admits(row, probability)) break;
        tally.show(row, { column: owners[least], expected: expectedOf(least, row, givenOthers(least)), probability });
        chances[least] = Infinity;
      }
      if (HAS.links && suspects.length > 0) blameParents(relations, suspects.splice(0), tally, row);
    };
    folds.forEach((own, fold) => {
      if (own.length > 0) judges[fold].leaveOneOut(pickRows(codes, own), (i, given) => judgeRow(own[i], given));
    });
    return tally;
  }

  private surprise(variable: number, value: number, code: number, probabilities: Float64Array): Surprise {
    const model = this.relations.variables[variable];
    const reserve = model.reserveBeyond(value, code);
    let rarity = Number(reserve === undefined);
    if (!rarity && this.calibration && isNumeric(model))
      rarity = model.histogram.missedByChance(model.positionOf(value), code);
    if (rarity) {
      const own = surpriseOf(code | 0, probabilities, this.extents[variable]);
      return rarity === 1 ? own : { ...own, tail: own.tail * rarity, size: own.size - Math.log(rarity) };
    }
    const tail = reserve! * (Number.isNaN(code) ? 1 : probabilities[code]);
    return { tail, size: -Math.log(tail), variance: 1 };
  }
}
