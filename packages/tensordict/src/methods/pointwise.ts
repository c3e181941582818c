import type { tf } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import { refuseMisspelt } from '../core/arguments.js';
import { numbersOf } from '../core/entries.js';
import { defineMethod } from '../core/install-methods.js';
import { NodeWrapper } from '../core/wrapper.js';
import { WHOLE } from '../layout/moves.js';
import { checkScalar } from '../leaves/filled.js';
import { refuseOverflow } from '../leaves/precision.js';
import { BINARY, BINARY_TESTS, clamp, lerp, TERNARY, UNARY, UNARY_TESTS } from '../maths/formulas.js';
import { computePointwise, type Default, type Formula, pointwiseZip, writePointwise } from '../maths/pointwise.js';
import { promote } from '../maths/promotion.js';
import type { Zip } from '../maths/zip.js';
import type { Nested, TensorCollection } from '../types/schema.js';
import { writeRows } from './indexing.js';

/**
 * The other side of a pointwise method. A tensordict, or a plain object, is matched by key. A tensor is broadcast to
 * the batch size, and then over the remaining dims of each leaf.
 */
export type Operand = TensorCollection | tf.Tensor | Nested<number | boolean> | { readonly [key: string]: Operand };

export interface BinaryOptions {
  /** Where the keys differ: `'intersection'` keeps the common ones, and a value stands in for a missing leaf. */
  default?: Default;
  /** A factor on the other operand, as in `add(other, {alpha: -0.1})`. */
  alpha?: number;
}

type UnaryMethod = <T>(this: T) => T;
type BinaryMethod = <T>(this: T, other: Operand, options?: BinaryOptions) => T;
type TernaryMethod = <T>(this: T, a: Operand, b: Operand, options?: { value?: number }) => T;

type Methods<Table, Method> = { [Name in keyof Table]: Method };
type WithInPlace<Table, Method> = Methods<Table, Method> & { [Name in keyof Table as `${Name & string}_`]: Method };

export interface PointwiseMethods
  extends
    WithInPlace<typeof UNARY, UnaryMethod>,
    Methods<typeof UNARY_TESTS, UnaryMethod>,
    WithInPlace<typeof BINARY, BinaryMethod>,
    Methods<typeof BINARY_TESTS, BinaryMethod>,
    WithInPlace<typeof TERNARY, TernaryMethod> {}

function clampCall(min: Operand | null | undefined, max: Operand | null | undefined): [Operand[], Zip] {
  const bounds = [min, max].filter((bound) => bound !== null && bound !== undefined);
  if (bounds.length === 0) throw new InputTypeError('clamp needs a lower or an upper bound.');
  return [bounds, pointwiseZip(bounds.length === 2 ? clamp : bounds[0] === min ? BINARY.maximum : BINARY.minimum)];
}

/**
 * Maths on every tensor, with PyTorch's dtype rules; non-tensor data passes through. A method gives a new tensordict,
 * which is the caller's. One that ends in `_` writes to this one, and throws if a leaf's dtype would have to change.
 */
export class PointwiseMethods extends NodeWrapper {
  /** `this + weight · (end − this)`. */
  lerp(end: Operand, weight: Operand): this {
    return computePointwise(this, [end, weight], pointwiseZip(lerp));
  }

  lerp_(end: Operand, weight: Operand): this {
    return writePointwise(this, 'lerp_', [end, weight], pointwiseZip(lerp));
  }

  /** Limits the values to `[min, max]`. Either bound may be `null`. */
  clamp(min: Operand | null, max?: Operand | null): this {
    return computePointwise(this, ...clampCall(min, max));
  }

  clamp_(min: Operand | null, max?: Operand | null): this {
    return writePointwise(this, 'clamp_', ...clampCall(min, max));
  }

  /** Writes 0 to every tensor. */
  zero_(): this {
    writeRows(this, 0, WHOLE, false);
    return this;
  }
}

/** Rounding an id or a timestamp would lose all that these are asked for, where a product keeps its leading digits. */
const NEEDS_EVERY_DIGIT = [BINARY.add, BINARY.sub, BINARY.rsub, BINARY.mod, BINARY.maximum, BINARY.minimum];
const MAY_OVERFLOW = [BINARY.add, BINARY.sub, BINARY.rsub, BINARY.mul, BINARY.pow, TERNARY.addcmul];

/** The zip of a formula, refusing what a tensor would get wrong of an entry that is stored in a wider type. */
function guarded(formula: Formula, [operands, zip]: [unknown[], Zip]): [unknown[], Zip] {
  const compute: Zip['compute'] = (inputs, context) => {
    const [result, leaf] = [zip.compute(inputs, context)!, numbersOf(context.leaf)!];
    if (result.dtype !== 'int32') return result;
    refuseOverflow(leaf, result, () => zip.compute(promote(inputs, 'float32'), context)!, [
      ...context.path,
      context.key,
    ]);
    return result;
  };
  const isExact = zip.isExact || NEEDS_EVERY_DIGIT.includes(formula);
  return [operands, { ...zip, isExact, compute: MAY_OVERFLOW.includes(formula) ? compute : zip.compute }];
}

/** Defines the methods of a table. `prepare` turns a formula and the arguments into the operands and the zip. */
function defineTable<Args extends unknown[]>(
  table: Record<string, Formula>,
  hasInPlace: boolean,
  prepare: (formula: Formula, ...args: Args) => [unknown[], Zip],
): void {
  for (const [name, formula] of Object.entries(table)) {
    defineMethod(PointwiseMethods, name, function (this: NodeWrapper, ...args: Args) {
      return computePointwise(this, ...guarded(formula, prepare(formula, ...args)));
    });
    if (!hasInPlace) continue;
    defineMethod(PointwiseMethods, `${name}_`, function (this: NodeWrapper, ...args: Args) {
      return writePointwise(this, `${name}_`, ...guarded(formula, prepare(formula, ...args)));
    });
  }
}

function unaryCall(formula: Formula): [unknown[], Zip] {
  return [[], pointwiseZip(formula)];
}

function binaryCall(formula: Formula, other: Operand, options: BinaryOptions = {}): [unknown[], Zip] {
  refuseMisspelt(options, ['alpha', 'default']);
  const alpha = options.alpha === undefined ? undefined : checkScalar(options.alpha, 'alpha');
  const scaled: Formula = alpha === undefined ? formula : (a, b) => formula(a, BINARY.mul(b, alpha));
  return [[other], pointwiseZip(scaled, options.default)];
}

function comparisonCall(formula: Formula, other: Operand, options?: BinaryOptions): [unknown[], Zip] {
  const [operands, zip] = binaryCall(formula, other, options);
  return [operands, { ...zip, isExact: true }];
}

function ternaryCall(formula: Formula, a: Operand, b: Operand, { value = 1 } = {}): [unknown[], Zip] {
  return [[a, b, value], pointwiseZip(formula)];
}

defineTable(UNARY, true, unaryCall);
defineTable(UNARY_TESTS, false, unaryCall);
defineTable(BINARY, true, binaryCall);
defineTable(BINARY_TESTS, false, comparisonCall);
defineTable(TERNARY, true, ternaryCall);
