// The circuit as kernels see it: inputs, and steps of one or two operands. Each gives its instructions both ways.
import { strideOf } from './format.js';
import { Block, type Instruction, type Operand, streaming } from './instruction.js';
import { blend, blendBackward, exactBlend } from './kernels/blend.js';
import { dense, denseInputGradient, denseWeightGradient } from './kernels/dense.js';
import { exactHadamard, exactHadamardBackward } from './kernels/exact-product.js';
import { gaussian, gaussianBackward, lookup, lookupBackward } from './kernels/inputs.js';
import type { Semiring } from './kernels/matmul.js';
import { gaussianPanels, lookupPanels } from './kernels/panels/inputs.js';
import { hadamardPanels, kroneckerPanels } from './kernels/panels/products.js';
import { blendPanels, densePanels } from './kernels/panels/sums.js';
import { hadamard, hadamardBackward, kronecker, kroneckerBackward } from './kernels/products.js';
import { softLookup, softLookupBackward } from './kernels/soft-inputs.js';
import type { Slot } from './slots.js';

/** Where a step finds its operands in one shard of a pass. */
export interface Wiring {
  readonly semiring: Semiring;
  value(step: Step): Block;
  /** Its value in a pass whose lanes hold rows. */
  panels(step: Step): Block;
  /** A new block with a word for each row of those panels. */
  words(): Block;
  /** The gradient that has reached a step from all its readers. */
  gradient(step: Step): Block;
  /** A new block for what one reader passes back to `step`. */
  gradientFor(step: Step): Block;
  source(slot: Slot): { x: Operand; xStride: number };
  softSource(slot: Slot): { soft: Operand; softStride: number };
  /** The address of a row of the slot's sums, if this pass learns it. */
  sums(weights: MatrixRows): Operand | undefined;
  /** What a lookup in `table` adds to its variable's conditional distribution, if this pass gives those. */
  conditional(slot: Slot, table: MatrixRows, step: Step): Instruction[];
}

export interface Step {
  readonly kind: 'lookup' | 'softLookup' | 'gaussian' | 'dense' | 'sparse' | 'product' | 'blend';
  readonly units: number;
  readonly inputs: readonly Step[];
  /** The longest path down to a step without inputs. */
  readonly height: number;
  /** For one row, in multiply-adds. */
  readonly cost: number;
  forward(wiring: Wiring): Instruction;
  /** `forward` for sums, on panels. A circuit is scored that way if all its steps have it. */
  inPanels?(wiring: Wiring): Instruction;
  backward(wiring: Wiring): Instruction[];
}

/** Part of a matrix, from a row on. Without a slot it is a constant. */
export interface MatrixRows {
  readonly address: number;
  readonly slot?: Slot;
  readonly row?: number;
}

export const ROW_COST = 40;

/** The instruction that learns, if there is anything to learn. */
export const learning = (sums: Operand | undefined, make: (sums: Operand) => Instruction): Instruction[] =>
  sums ? [make(sums)] : [];

/** Reads the variable of `slot` in `table`: the slot's own matrix, or one made from it. */
export function lookupStep(slot: Slot, table: MatrixRows, units: number): Step {
  const categories = slot.height;
  const step: Step = {
    kind: 'lookup',
    units,
    inputs: [],
    height: 0,
    cost: ROW_COST + 2 * units,
    forward(w) {
      const { x, xStride } = w.source(slot);
      const instruction = lookup[w.semiring]({
        units,
        x,
        xStride,
        table: table.address,
        categories,
        out: w.value(step),
      });
      return streaming(instruction, categories * strideOf(units), table.address);
    },
    inPanels: (w) =>
      streaming(
        lookupPanels({
          width: units,
          ...w.source(slot),
          table: table.address,
          categories,
          addresses: w.words(),
          out: w.panels(step),
        }),
        categories * strideOf(units),
        table.address,
      ),
    backward: (w) => [
      ...learning(w.sums(table), (sums) =>
        lookupBackward({ units, ...w.source(slot), gradient: w.gradient(step), categories, sums }),
      ),
      ...w.conditional(slot, table, step),
    ],
  };
  return step;
}

export function softLookupStep(slot: Slot, table: MatrixRows): Step {
  const [{ units }, categories] = [slot.layer, slot.height];
  const operands = (w: Wiring) => ({
    units,
    categories,
    table: table.address,
    out: w.value(step),
    ...w.source(slot),
    ...w.softSource(slot),
  });
  const step: Step = {
    kind: 'softLookup',
    units,
    inputs: [],
    height: 0,
    cost: (ROW_COST + units) * categories,
    forward: (w) => softLookup[w.semiring]({ ...operands(w), headroom: Math.ceil(Math.log2(categories)) + 1 }),
    backward: (w) =>
      learning(w.sums(table), (sums) => softLookupBackward({ ...operands(w), gradient: w.gradient(step), sums })),
  };
  return step;
}

export function gaussianStep(slot: Slot, matrix: MatrixRows): Step {
  const { units } = slot.layer;
  const step: Step = {
    kind: 'gaussian',
    units,
    inputs: [],
    height: 0,
    cost: ROW_COST + 12 * units,
    forward: (w) => gaussian[w.semiring]({ units, ...w.source(slot), parameters: matrix.address, out: w.value(step) }),
    inPanels: (w) =>
      gaussianPanels({ width: units, ...w.source(slot), parameters: matrix.address, out: w.panels(step) }),
    backward: (w) =>
      learning(w.sums(matrix), (sums) =>
        gaussianBackward({
          units,
          ...w.source(slot),
          parameters: matrix.address,
          out: w.value(step),
          gradient: w.gradient(step),
          sums,
        }),
      ),
  };
  return step;
}

export function denseStep(input: Step, matrix: MatrixRows, units: number): Step {
  const inputs = input.units;
  const weights = matrix.address;
  const step: Step = {
    kind: 'dense',
    units,
    inputs: [input],
    height: input.height + 1,
    cost: ROW_COST + inputs * units,
    forward: (w) =>
      streaming(
        dense[w.semiring]({ inputs, units, input: w.value(input), weights, out: w.value(step) }),
        inputs * strideOf(units),
        weights,
      ),
    inPanels: (w) =>
      streaming(
        densePanels({ inputs, units, input: w.panels(input), weights, out: w.panels(step) }),
        inputs * strideOf(units),
        weights,
      ),
    backward(w) {
      const [gradient, scratch] = [w.gradient(step), new Block(units * strideOf(inputs))];
      return [
        ...learning(w.sums(matrix), (sums) =>
          denseWeightGradient({ inputs, units, input: w.value(input), gradient, sums }),
        ),
        streaming(
          denseInputGradient({ inputs, units, gradient, weights, scratch, out: w.gradientFor(input) }),
          inputs * strideOf(units),
          weights,
        ),
      ];
    },
  };
  return step;
}

export function productStep(type: string, a: Step, b: Step, { exact, floor }: { exact: boolean; floor: number }): Step {
  const elementwise = type === 'hadamard';
  const [entrywise, entrywiseBackward] = exact ? [exactHadamard, exactHadamardBackward] : [hadamard, hadamardBackward];
  const units = elementwise ? a.units : a.units * b.units;
  const operands = (w: Wiring, layout: 'value' | 'panels' = 'value') => ({
    width: b.units,
    units: b.units,
    aUnits: a.units,
    outUnits: units,
    log2Floor: Math.log2(floor),
    a: w[layout](a),
    b: w[layout](b),
    out: w[layout](step),
  });
  const step: Step = {
    kind: 'product',
    units,
    inputs: [a, b],
    height: Math.max(a.height, b.height) + 1,
    cost: 2 * ROW_COST + 4 * units,
    forward: (w) => (elementwise ? entrywise : kronecker)(operands(w)),
    inPanels: exact ? undefined : (w) => (elementwise ? hadamardPanels : kroneckerPanels)(operands(w, 'panels')),
    backward: (w) => [
      (elementwise ? entrywiseBackward : kroneckerBackward)({
        ...operands(w),
        gradient: w.gradient(step),
        aGradient: w.gradientFor(a),
        bGradient: w.gradientFor(b),
      }),
    ],
  };
  return step;
}

export interface Term {
  readonly input: Step;
  readonly weights: MatrixRows;
}

export function blendStep(a: Term, b: Term, exact: boolean): Step {
  const { units } = a.input;
  const operands = (w: Wiring, layout: 'value' | 'panels') => ({
    width: units,
    units,
    a: w[layout](a.input),
    aWeights: a.weights.address,
    b: w[layout](b.input),
    bWeights: b.weights.address,
    out: w[layout](step),
  });
  const step: Step = {
    kind: 'blend',
    units,
    inputs: [a.input, b.input],
    height: Math.max(a.input.height, b.input.height) + 1,
    cost: 2 * ROW_COST + 4 * units,
    forward: (w) => (exact ? exactBlend : blend)[w.semiring](operands(w, 'value')),
    inPanels: exact ? undefined : (w) => blendPanels(operands(w, 'panels')),
    backward: (w) =>
      [a, b].map(({ input, weights }) => {
        const sums = w.sums(weights) ?? 0;
        return blendBackward[sums === 0 ? 'fixed' : 'learns']({
          units,
          input: w.value(input),
          out: w.value(step),
          gradient: w.gradient(step),
          inputGradient: w.gradientFor(input),
          weights: weights.address,
          sums,
        });
      }),
  };
  return step;
}
