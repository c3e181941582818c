import { detach, isRecordingGradients, isTracing, ops, pullback, tf } from '@tensorweave/backend';
import { type AdamOptions, type Circuit, CircuitError, type EmOptions, type Layer } from '@tensorweave/circuit-core';
import {
  adamSettings,
  type AdamState,
  checkRows,
  domainSize,
  emptyRow,
  emRoles,
  emSettings,
  impossibleRow,
  isNormalised,
  longestRow,
  sparseWeights,
} from '@tensorweave/circuit-core/internal';
import type { ProgramOptions, RowParameters } from '../folding/parameter-program.js';
import type { ParameterStore } from '../folding/parameter-store.js';
import { type Batch, batchOf } from '../model/batch.js';
import type { Engine, Query } from '../model/engine.js';
import { requireMemory } from '../model/memory.js';
import { Adam } from './adam.js';
import { EmStatistics } from './em-statistics.js';
import { applyEm, type EmGroup, emGroups } from './em-update.js';
import { type Evidence, evidenceOf, FoldedCircuit } from './folded-circuit.js';
import { findGaps, outsideDomains } from './gaps.js';
import type { Parameters } from './layer-rules.js';
import { largestDomain, marginals } from './marginals.js';
import { inSemiring, logModulus, type Scaled, type Semiring } from './scaled.js';

export interface OpsOptions extends ProgramOptions {
  semiring: Semiring;
  memoryLimit: number;
}

/** About how many float32 arrays the size of a layer's units, or of a parameter, a pass with gradients holds. */
const ARRAYS_PER_UNIT = 16;
const ARRAYS_PER_PARAMETER = 4;

/** Queries without gradients take their rows in parts that need no more than this. */
const BYTES_PER_PART = 2 ** 30;

/** A sparse sum pads each unit's terms to those of the unit with most. */
const valuesHeld = (layer: Layer): number => layer.units * longestRow(sparseWeights(layer)?.starts ?? [0, 1]);

/** Runs a circuit with tfjs operations: on any backend, in any semiring, with any registered layer or node. */
export class OpsEngine implements Engine {
  private readonly folded: FoldedCircuit;
  private readonly adam: Adam;
  private readonly normalised: boolean;
  private readonly bytes: { shared: number; perRow: number; perSoftRow: number };
  private groups?: EmGroup[];

  constructor(
    private readonly circuit: Circuit,
    private readonly store: ParameterStore,
    private readonly options: OpsOptions,
  ) {
    this.folded = new FoldedCircuit(circuit, store, options);
    this.adam = new Adam(store.stacksOf(circuit.tensors).filter(({ specs }) => specs[0].learnable));
    this.normalised = isNormalised(circuit);
    const { layers, program, isComplex } = this.folded;
    const units = layers.reduce((total, { layers }) => total + layers.length * valuesHeld(layers[0]), 0);
    this.bytes = {
      shared: 4 * ARRAYS_PER_PARAMETER * program.size.shared,
      perRow: 4 * (ARRAYS_PER_UNIT * units * (isComplex ? 2 : 1) + ARRAYS_PER_PARAMETER * program.size.perRow),
      perSoftRow:
        4 *
        ARRAYS_PER_UNIT *
        circuit.layers.reduce((total, layer) => total + layer.units * (domainSize(layer) ?? 0), 0),
    };
  }

  evaluate(batch: Batch, query: Query, given?: RowParameters): tf.Tensor {
    return tf.tidy(() => {
      if (!isTracing()) return this.answer(batch, query, given);
      // A trace cannot refuse a row, so one with an impossible value gets NaN.
      checkRows({ ...emptyRow(batch.columns), rows: 0 }, this.circuit);
      const outside = outsideDomains(this.circuit, batch.tensor());
      const result = this.answer(
        { ...batchOf(ops.where(outside, 0, batch.tensor()), query), soft: batch.soft },
        query,
        given,
      );
      const rowShape = result.shape.map((size, axis) => (axis === 0 ? size : 1));
      return ops.where(tf.reshape(ops.any(outside, 1), rowShape), NaN, result);
    });
  }

  marginals(batch: Batch): tf.Tensor {
    const largest = largestDomain(this.circuit);
    if (largest === 0) throw new CircuitError('marginals needs a discrete variable. Use sample or mpe.');
    if (batch.rows === 0) return tf.zeros([0, batch.columns, largest]);
    let firstRow = 0;
    return tf.tidy(() =>
      joined(this.parts(batch, true), (evidence) => {
        const { probs, root } = evidence.soft
          ? this.softMarginals(evidence)
          : marginals(this.folded, evidence, largest);
        const impossible = logModulus(this.check(root)).dataSync<'float32'>().indexOf(-Infinity);
        if (impossible >= 0) throw impossibleRow(firstRow + impossible);
        firstRow += evidence.rows;
        return probs;
      }),
    );
  }

  emStep(batch: Batch, options: EmOptions): number {
    const settings = emSettings(options);
    const groups = (this.groups ??= emGroups(emRoles(this.circuit), this.store, this.folded.plan));
    return tf.tidy(() => {
      const [evidence] = this.parts(batch, false);
      const statistics = new EmStatistics(this.folded, evidence());
      const meanLog = ops.mean(logModulus(this.check(statistics.root))).dataSync()[0];
      statistics.requireProbabilities();
      const logPartition = this.normalised ? 0 : this.logPartition(statistics.parameters, 1).dataSync()[0];
      applyEm(groups, statistics, settings);
      return meanLog - logPartition;
    });
  }

  adamStep(batch: Batch, options: AdamOptions): number {
    const settings = adamSettings(options);
    const loss = (): tf.Tensor => ops.neg(ops.mean(this.evaluate(batch, 'logProb')));
    return -tf.tidy(() => this.adam.descend(loss, settings).dataSync()[0]);
  }

  adamState(): AdamState {
    return this.adam.state();
  }

  restoreAdam(state: AdamState): void {
    this.adam.restore(state);
  }

  dispose(): void {
    this.adam.dispose();
  }

  /** A value's probability is its factor times the gradient of log f by that factor. */
  private softMarginals(evidence: Evidence): { probs: tf.Tensor; root: Scaled } {
    const root = (): Scaled => this.folded.evaluate(this.folded.parameters(), evidence);
    const [gradient] = pullback(() => logModulus(root()), [evidence.soft!]);
    return { probs: ops.transpose(ops.mul(gradient, evidence.soft!), [1, 0, 2]), root: root() };
  }

  private answer(batch: Batch, query: Query, given?: RowParameters): tf.Tensor {
    const parts = this.parts(batch, !given && !isRecordingGradients() && !isTracing());
    if (batch.rows === 0) return tf.zeros([0, ...(query === 'forward' ? this.outputShape : [])]);
    const parameters = this.folded.parameters(given);
    if (query === 'forward') return joined(parts, (evidence) => this.forward(parameters, evidence));
    const logs = joined(parts, (evidence) => this.logValues(parameters, evidence));
    return this.normalised ? logs : ops.sub(logs, this.logPartition(parameters, given ? batch.rows : 1));
  }

  private get outputShape(): number[] {
    const { outputs, layers } = this.circuit;
    return [outputs.length, layers[outputs[0]].units, ...(this.options.semiring === 'complex-lse-sum' ? [2] : [])];
  }

  /** Checks the rows and the memory that they need, and gives them in parts that fit. */
  private parts(batch: Batch, divisible: boolean): (() => Evidence)[] {
    const { memoryLimit } = this.options;
    const { shared } = this.bytes;
    const perRow = this.bytes.perRow + (batch.soft ? this.bytes.perSoftRow : 0);
    const room = Math.min(BYTES_PER_PART, memoryLimit - shared);
    const size = divisible ? Math.min(batch.rows, Math.max(1, Math.floor(room / perRow))) : batch.rows;
    const remedy = `Use ${size > 1 ? 'fewer rows at a time' : 'fewer units'}, or raise memoryLimit.`;
    requireMemory(`A pass over ${size} row${size > 1 ? 's' : ''}`, shared + size * perRow, memoryLimit, remedy);

    const gaps = batch.gaps ?? (isTracing() ? undefined : findGaps(this.circuit, batch.host()));
    const [x, soft] = [batch.tensor(), batch.soft?.tensor()];
    return Array.from({ length: Math.ceil(batch.rows / size) || 0 }, (_, part) => () => {
      const start = part * size;
      const cut = (all: tf.Tensor): tf.Tensor =>
        size === batch.rows ? all : tf.slice(all, start, Math.min(size, batch.rows - start));
      return evidenceOf(cut(x), gaps, soft && cut(soft));
    });
  }

  private forward(parameters: readonly Parameters[], evidence: Evidence): tf.Tensor {
    const outputs = inSemiring(this.check(this.folded.evaluate(parameters, evidence)), this.options.semiring);
    return ops.transpose(outputs, [1, 0, 2, 3].slice(0, outputs.rank));
  }

  private logValues(parameters: readonly Parameters[], evidence: Evidence): tf.Tensor {
    return tf.reshape(logModulus(this.check(this.folded.evaluate(parameters, evidence))), [evidence.rows]);
  }

  private logPartition(parameters: readonly Parameters[], rows: number): tf.Tensor {
    const { scope } = this.circuit;
    const shape = [(scope.at(-1) ?? 0) + 1, rows];
    const logs = this.logValues(parameters, {
      rows,
      values: tf.zeros(shape),
      missing: tf.ones(shape),
      gaps: new Set(scope),
    });
    if (!isTracing() && logs.dataSync<'float32'>().includes(-Infinity)) {
      throw new CircuitError('The circuit sums to zero over all rows, so it cannot be normalised. Check its weights.');
    }
    return logs;
  }

  /** Refuses outputs that have no meaning in the semiring. */
  private check(outputs: Scaled): Scaled {
    const least = isTracing() ? 0 : ops.min(detach(outputs.re)).dataSync()[0];
    if (Number.isNaN(least)) {
      throw new CircuitError(
        'The circuit has no value with these parameters. Check that each standard deviation is positive, each ' +
          'probability is from 0 to 1, and no tensor holds NaN, as it may after too large a learning rate.',
      );
    }
    if (least < 0 && this.options.semiring === 'lse-sum') {
      throw new CircuitError(
        "The circuit has a negative output, which has no logarithm. Compile it with the semiring 'complex-lse-sum' " +
          "or 'sum-product', or keep its weights positive with softmax or exp.",
      );
    }
    return outputs;
  }
}

function joined(parts: readonly (() => Evidence)[], query: (evidence: Evidence) => tf.Tensor): tf.Tensor {
  const results = parts.map((part) => tf.tidy(() => query(part())));
  return results.length === 1 ? results[0] : ops.concat(results);
}
