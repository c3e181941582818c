import type { Circuit, Layer } from '@tensorweave/circuit-core';
import { domainSize, freeVariable, mixingWeights, reachableLayers } from '@tensorweave/circuit-core/internal';
import { bitsOf } from '@tensorweave/kernels/internal';
import { Jobs, Program } from './jobs.js';
import { Parameters } from './parameters.js';
import { dense, denseCounts, denseFlow } from './wgsl/dense.js';
import { NONE } from './wgsl/kernel.js';
import * as steps from './wgsl/steps.js';

/** A layer, or a part of one. Its places are counted for one row: kernels multiply them by the rows in hand. */
interface Step {
  readonly units: number;
  readonly depth: number;
  readonly out: number;
  /** The flows that reach it from its readers. */
  readonly inflows: number[];
  /** Adds its jobs for the way back, given its own flow. */
  goBack(flow: number, stage: number): void;
}

interface Term {
  input: Step;
  factors: number;
  counts: number;
}

const past = (address: number, words: number): number => (address === NONE ? NONE : address + words);

/** A circuit as programs, in which all steps of one kind at one depth share a dispatch. */
export class Plan {
  readonly jobs = new Jobs();
  readonly parameters: Parameters;
  readonly forward = new Program(this.jobs);
  /** `score` or `startFlows` ends `forward`. `counts` or `marginals` follows `backward`. */
  readonly score = new Program(this.jobs);
  readonly startFlows = new Program(this.jobs);
  readonly backward = new Program(this.jobs);
  readonly counts = new Program(this.jobs);
  readonly marginals = new Program(this.jobs);
  /** What a row needs of each buffer, in its entries. The marginals come after the flows. */
  readonly perRow = { values: 0, flows: 0, marginals: 0 };
  /** The variables that have marginals, in the order of those. */
  readonly discrete: number[] = [];
  categories = 0;
  widest = 0;
  private readonly steps: Step[] = [];
  private readonly tablesOf = new Map<number, number[]>();

  constructor(private readonly circuit: Circuit) {
    this.parameters = new Parameters(circuit, this.jobs);
    const { layers, outputs } = circuit;
    const reachable = reachableLayers(layers, outputs);
    const ofLayer: Step[] = new Array(layers.length);
    const continuous = new Set<number | undefined>();
    layers.forEach((layer, position) => {
      if (!reachable[position]) return;
      if (layer.type === 'gaussian') continuous.add(freeVariable(layer));
      const inputs = layer.inputs.map((input) => ofLayer[input]);
      ofLayer[position] = this.lower(layer, position, inputs);
    });
    outputs.forEach((position, index) => {
      const root = ofLayer[position];
      const job = { units: root.units, input: root.out, place: index * root.units };
      this.score.add(0, steps.output, { ...job, flow: NONE });
      this.startFlows.add(0, steps.output, { ...job, flow: this.flowInto(root) });
    });
    this.planBackward();
    for (const variable of circuit.scope) if (!continuous.has(variable)) this.discrete.push(variable);
    this.planMarginals();
  }

  private lower(layer: Layer, position: number, inputs: Step[]): Step {
    const { type, units } = layer;
    if (type === 'hadamard') return this.hadamard(inputs);
    if (type === 'kronecker') return inputs.reduce((a, b) => this.kronecker(a, b));
    if (type !== 'sum') return this.input(layer, position);
    const { matrix, counts } = this.parameters.of(position);
    if (mixingWeights(this.circuit, layer)) {
      return this.blend(
        inputs.map((input, h) => ({ input, factors: matrix + h * units, counts: past(counts, h * units) })),
      );
    }
    const parts = inputs.map((input, h) => {
      const offset = h * input.units * units;
      return this.dense(input, units, matrix + offset, past(counts, offset));
    });
    return parts.length === 1 ? parts[0] : this.blend(parts.map((input) => ({ input, factors: NONE, counts: NONE })));
  }

  private step(units: number, inputs: readonly Step[], goBack: Step['goBack']): Step {
    const depth = inputs.reduce((most, input) => Math.max(most, input.depth + 1), 0);
    this.widest = Math.max(this.widest, units);
    this.steps.push({ units, depth, out: this.take('values', units), inflows: [], goBack });
    return this.steps.at(-1)!;
  }

  private take(buffer: keyof Plan['perRow'], units: number): number {
    return (this.perRow[buffer] += units) - units;
  }

  private flowInto({ units, inflows }: Step): number {
    inflows.push(this.take('flows', units));
    return inflows.at(-1)!;
  }

  private input(layer: Layer, position: number): Step {
    const { type, units, observed = 0 } = layer;
    const { matrix, counts, ...places } = this.parameters.of(position);
    const [variable = NONE, size = 1] = [freeVariable(layer), domainSize(layer)];
    const step = this.step(units, [], (flow) => {
      this.marginals.add(0, steps.checkInput, { ...job, flow });
      if (counts === NONE) this.counts.add(0, steps.checkInput, { ...job, flow });
      else if (type === 'gaussian') this.counts.add(0, steps.gaussianCounts, { ...job, flow });
      else this.counts.add(0, steps.lookupCounts, { ...job, flow });
      if (type === 'gaussian' || variable === NONE) return;
      if (!this.tablesOf.has(variable)) this.tablesOf.set(variable, []);
      this.tablesOf.get(variable)!.push(units, size, matrix, flow);
    });
    const source = { variable, fixed: bitsOf(observed) };
    const job = { ...source, ...places, units, size, counts, table: matrix, mean: matrix, out: step.out };
    if (type === 'gaussian') this.forward.add(0, steps.gaussian, job);
    else this.forward.add(0, steps.lookup, job);
    return step;
  }

  private hadamard(inputs: readonly Step[]): Step {
    const step = this.step(inputs[0].units, inputs, (flow) => inputs.forEach(({ inflows }) => inflows.push(flow)));
    const list = inputs.map(({ out }) => out);
    this.forward.add(step.depth, steps.hadamard, step, list);
    return step;
  }

  private kronecker(a: Step, b: Step): Step {
    const step = this.step(a.units * b.units, [a, b], (flow, stage) => {
      const ofA = { units: a.units, terms: b.units, unitStride: b.units, termStride: 1, inputFlow: this.flowInto(a) };
      const ofB = { units: b.units, terms: a.units, unitStride: 1, termStride: b.units, inputFlow: this.flowInto(b) };
      for (const job of [ofA, ofB]) this.backward.add(stage, steps.kroneckerFlow, { ...job, flow });
    });
    const { units, out } = step;
    this.forward.add(step.depth, steps.kronecker, { units, out, a: a.out, b: b.out, bUnits: b.units });
    return step;
  }

  private dense(input: Step, units: number, matrix: number, counts: number): Step {
    const step = this.step(units, [input], (flow, stage) => {
      this.backward.add(stage, denseFlow, { ...job, flow, inputFlow: this.flowInto(input) });
      if (counts !== NONE) this.counts.add(0, denseCounts, { ...job, flow, counts });
    });
    const job = { units, inputs: input.units, input: input.out, matrix, out: step.out, tops: this.take('values', 1) };
    this.forward.add(step.depth, dense, job);
    return step;
  }

  private blend(terms: readonly Term[]): Step {
    const inputs = terms.map(({ input }) => input);
    const { units } = inputs[0];
    const step = this.step(units, inputs, (flow, stage) => {
      for (const { input, factors, counts } of terms) {
        const job = { units, input: input.out, factors, out: step.out, flow, inputFlow: this.flowInto(input), counts };
        this.backward.add(stage, steps.blendFlow, job);
        if (counts !== NONE) this.counts.add(0, steps.blendCounts, job);
      }
    });
    const list = terms.flatMap(({ input, factors }) => [input.out, factors]);
    this.forward.add(step.depth, steps.blend, step, list);
    return step;
  }

  /** Each depth has two stages: one joins the flows into its steps, and one passes them on. */
  private planBackward(): void {
    const deepest = this.steps.reduce((most, { depth }) => Math.max(most, depth), 0);
    for (const { units, depth, inflows, goBack } of this.steps.toReversed()) {
      const stage = 2 * (deepest - depth);
      const flow = inflows.length === 1 ? inflows[0] : this.take('flows', units);
      if (inflows.length > 1) this.backward.add(stage, steps.joinFlows, { units, flow }, inflows);
      goBack(flow, stage + 1);
    }
  }

  private planMarginals(): void {
    const lists = this.discrete.map((variable) => this.tablesOf.get(variable) ?? []);
    for (const list of lists)
      for (let i = 1; i < list.length; i += 4) this.categories = Math.max(this.categories, list[i]);
    const units = this.categories;
    this.widest = Math.max(this.widest, units);
    this.discrete.forEach((variable, i) => {
      const result = this.perRow.flows + this.take('marginals', units);
      this.marginals.add(0, steps.marginal, { units, variable, result }, lists[i]);
    });
  }
}
