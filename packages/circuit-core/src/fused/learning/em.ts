import { CircuitError, show } from '../../errors.js';
import { type EmRole, emRoles } from '../../symbolic/em-roles.js';
import type { Evaluator } from '../evaluator.js';
import { type Tallies, tallyOf } from '../layers/learner.js';
import type { Rows } from '../rows.js';
import { addInto, type Accumulated, accumulateSums, requireRows } from './accumulate.js';
import { type CountsOfLayer, maximise, pooledCounts } from './maximise.js';
import { type EmOptions, emSettings } from './options.js';

export interface CountOptions {
  /** A missing discrete value then adds nothing to its input's counts, instead of their expectation. */
  observedOnly?: boolean;
}

export interface ExpectedCounts {
  /** Every layer's counts, end to end. They add up over rows, and so over machines. */
  counts: Float64Array;
  sumLogProb: number;
}

const COUNTS_PER_VALUE = { simplex: 1, binomial: 2, mean: 3, stddev: 3 };

/** Expectation-maximisation, in one step or in its two halves. */
export class Em {
  private readonly roles: Map<string, EmRole>;
  private readonly hostedRoles: EmRole[];
  private readonly places = new Map<number, [start: number, end: number]>();
  readonly size: number = 0;

  constructor(private readonly evaluator: Evaluator) {
    this.roles = new Map(emRoles(evaluator.circuit).map((role) => [role.id, role]));
    this.hostedRoles = [...this.roles.values()].filter(({ id }) => !evaluator.simd?.bank.trained.has(id));
    for (const { id, kind, uses } of this.roles.values()) {
      const count = evaluator.host.store.place(id).size * COUNTS_PER_VALUE[kind];
      for (const { layer } of uses)
        if (!this.places.has(layer)) this.places.set(layer, [this.size, (this.size += count)]);
    }
  }

  step(x: Rows, options: EmOptions & CountOptions): number {
    const settings = emSettings(options);
    requireRows(x, 'emStep');
    const { evaluator } = this;
    const kernelSettings = { ...settings, missingWeight: options.observedOnly ? 0 : 1 };
    const logPartition = evaluator.logPartition();
    const sumOfLogs = evaluator.stepInOnePass(x, 1, ['counts', 'em'], kernelSettings);
    if (sumOfLogs !== undefined) return sumOfLogs / x.rows - logPartition;

    const { stayed, tallies, sumLogProb, counts } = this.count(x, options, true);
    if (stayed)
      evaluator.update(
        ['counts', 'em'],
        kernelSettings,
        maximise(evaluator.host, this.hostedRoles, this.countsFrom(tallies), settings),
      );
    else this.apply(counts(), settings);
    return sumLogProb / x.rows;
  }

  expectedCounts(x: Rows, options: CountOptions): ExpectedCounts {
    const { counts, sumLogProb } = this.count(x, options, false);
    return { counts: counts(), sumLogProb };
  }

  apply(counts: Float64Array, options: EmOptions): void {
    const settings = emSettings(options);
    if (counts.length !== this.size)
      throw new CircuitError(`This model has ${this.size} counts, but got ${counts.length}.`);
    const { host, simd: { bank } = {} } = this.evaluator;
    const updated = maximise(host, this.hostedRoles, (position) => this.slice(counts, position), settings);
    for (const [id, { position }] of bank?.trained ?? []) bank!.exchange(id).set(this.slice(counts, position));
    this.evaluator.update(['import', 'em'], settings, updated);
  }

  /** A view that can be written to, unless the tensor is tied. */
  countsOf(counts: Float64Array, id: string): Float64Array {
    const role = this.roles.get(id);
    if (!role) throw new CircuitError(`EM trains no tensor with the id ${show(id)}.`);
    return role.uses.length === 1
      ? this.slice(counts, role.uses[0].layer)
      : pooledCounts(role, (position) => this.slice(counts, position));
  }

  private slice(counts: Float64Array, position: number): Float64Array {
    return counts.subarray(...this.places.get(position)!);
  }

  private countsFrom(tallies: Tallies): CountsOfLayer {
    const known: Tallies = new Map();
    return (position) => {
      const learner = this.evaluator.host.learner(position);
      if (!known.has(position)) known.set(position, learner.counts(tallyOf(tallies, position, learner)));
      return known.get(position)!;
    };
  }

  /** `counts` puts the whole together; it is not needed where the sums stayed with the kernels. */
  count(
    x: Rows,
    { observedOnly }: CountOptions,
    mayStay: boolean,
  ): Accumulated & { sumLogProb: number; counts(): Float64Array } {
    let all: Float64Array | undefined;
    const total = (): Float64Array => (all ??= new Float64Array(this.size));
    const logPartition = this.evaluator.logPartition();
    const receive = (id: string, values: Float32Array): void => addInto(this.countsOf(total(), id), values);
    const result = accumulateSums(this.evaluator, [{ x, cotangent: 1 }], {
      quantity: 'counts',
      receive,
      mayStay,
      observedOnly,
    });
    const counts = (): Float64Array => {
      const countsOf = this.countsFrom(result.tallies);
      for (const position of result.tallies.keys()) addInto(this.slice(total(), position), countsOf(position));
      return total();
    };
    return { ...result, sumLogProb: result.sumOfLogs - x.rows * logPartition, counts };
  }
}
