import type { Rows } from '@tensorweave/circuit-core/internal/inference';
import { RandomStream, type Seed } from '@tensorweave/host';
import { foldIn } from '@tensorweave/host/internal';
import type { ColumnModel } from '../columns/column-model.js';
import { HAS } from '../features.js';
import { GaussianMixture } from './gaussian-mixture.js';
import { pickRows, type Structure, type Visitor } from './structure.js';

/** A member that a row weighs less than this is not asked about it. */
const NEGLIGIBLE = 1e-6;

export interface GaussianSpec {
  /** The names of the variables, in the order of the components' tables and axes. */
  readonly variables: readonly string[];
  /** Its weight beside the hidden trees. */
  readonly share: number;
  readonly data: Float32Array;
}

/** A model's whole structure: its trees, and its Gaussians if it has any. */
export function structureOf(trees: Structure, variables: readonly ColumnModel[], gaussians?: GaussianSpec): Structure {
  const positionOf = (name: string): number => variables.findIndex((variable) => variable.name === name);
  return HAS.gaussians && gaussians
    ? new Mixture(
        [trees, new GaussianMixture(variables, gaussians.variables.map(positionOf), gaussians.data)],
        gaussians.share,
      )
    : trees;
}

/** Two structures as one: a row comes from the second with the chance `share`. */
class Mixture implements Structure {
  constructor(
    private readonly members: readonly [Structure, Structure],
    private readonly share: number,
  ) {}

  logProb(codes: Rows): Float64Array {
    const [first, second] = this.weightedLogs(codes);
    return first.map((log, row) => Math.max(log, second[row]) + Math.log1p(Math.exp(-Math.abs(log - second[row]))));
  }

  conditionals(codes: Rows, isWanted: (row: number, variable: number) => boolean, visit: Visitor): void {
    const ofSecond = this.sharesOfSecond(codes);
    this.members.forEach((member, position) => {
      const shareOf = (row: number): number => (position ? ofSecond[row] : 1 - ofSecond[row]);
      const rows = Int32Array.from(ofSecond.keys()).filter((row) => shareOf(row) >= NEGLIGIBLE);
      if (rows.length === 0) return;
      member.conditionals(
        pickRows(codes, rows),
        (i, variable) => isWanted(rows[i], variable),
        (i, variable, conditional, weight) => visit(rows[i], variable, conditional, weight * shareOf(rows[i])),
      );
    });
  }

  complete(codes: Rows, count: number, seed: Seed): Float32Array {
    const { columns } = codes;
    const [ofSecond, stream] = [this.sharesOfSecond(codes), new RandomStream(seed)];
    const chosen: number[][] = [[], []];
    for (let row = 0; row < count; row++) chosen[Number(stream.uniform() < ofSecond[row % codes.rows])].push(row);
    const out = new Float32Array(count * columns);
    chosen.forEach((rows, position) => {
      if (rows.length === 0) return;
      const given = codes.rows === 1 ? codes : pickRows(codes, rows);
      const drawn = this.members[position].complete(given, rows.length, foldIn(seed, position));
      rows.forEach((row, i) => out.set(drawn.subarray(i * columns, (i + 1) * columns), row * columns));
    });
    return out;
  }

  dispose(): void {
    for (const member of this.members) member.dispose();
  }

  private weightedLogs(codes: Rows): Float64Array[] {
    const logShares = [Math.log1p(-this.share), Math.log(this.share)];
    return this.members.map((member, position) => member.logProb(codes).map((log) => log + logShares[position]));
  }

  private sharesOfSecond(codes: Rows): Float64Array {
    const [first, second] = this.weightedLogs(codes);
    return first.map((log, row) => 1 / (1 + Math.exp(log - second[row])));
  }
}
