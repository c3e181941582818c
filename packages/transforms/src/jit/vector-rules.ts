// How tfjs's own elementwise kernels are written inside a fused loop. Our operations bring their rules with them.
import { tf } from '@tensorweave/backend';
import type { Formula } from '@tensorweave/backend';
import {
  asFloats,
  asIntegers,
  asMask,
  erfFormula,
  formulas,
  packFloats,
  vectorRuleOf,
} from '@tensorweave/backend/internal';
import type { Packed, VectorRule } from '@tensorweave/backend/internal';
import type { I32x4 } from '@tensorweave/kernels';
import type { Node } from '../trace/graph.js';

const mask = (lanes: I32x4): Packed => ({ dtype: 'bool', lanes });
const integers = (lanes: I32x4): Packed => ({ dtype: 'int32', lanes });

function convert(value: Packed, dtype: string): Packed {
  if (dtype === 'float32') return packFloats(asFloats(value));
  return dtype === 'bool' ? mask(asMask(value)) : integers(asIntegers(value));
}

const comparison =
  (test: 'eq' | 'ne' | 'lt' | 'le' | 'gt' | 'ge'): VectorRule =>
  (a, b) =>
    mask(
      a.dtype === 'float32' || b.dtype === 'float32'
        ? asFloats(a)[test](asFloats(b))
        : asIntegers(a)[test](asIntegers(b)),
    );

const ON_ANY_DTYPE: Record<string, VectorRule> = {
  Equal: comparison('eq'),
  NotEqual: comparison('ne'),
  Less: comparison('lt'),
  LessEqual: comparison('le'),
  Greater: comparison('gt'),
  GreaterEqual: comparison('ge'),
  LogicalAnd: (a, b) => mask(asMask(a).and(asMask(b))),
  LogicalOr: (a, b) => mask(asMask(a).or(asMask(b))),
  LogicalNot: (x) => mask(asMask(x).not()),
  IsNan: (x) => comparison('ne')(x, x),
  IsInf: (x) => mask(asFloats(x).abs().eq(Infinity)),
  IsFinite: (x) => mask(asFloats(x).abs().lt(Infinity)),
  Select: (condition, a, b) =>
    a.dtype === 'float32'
      ? packFloats(asMask(condition).select(a.lanes, asFloats(b)))
      : integers(asMask(condition).select(asIntegers(a), asIntegers(b))),
};

const ON_INTEGERS: Record<string, 'add' | 'sub' | 'min' | 'max'> = {
  Add: 'add',
  Sub: 'sub',
  Minimum: 'min',
  Maximum: 'max',
};

const ON_FLOATS: Record<string, Formula> = {
  Add: (m, a, b) => m.add(a, b),
  AddN: (m, ...terms) => terms.reduce((total, term) => m.add(total, term)),
  Sub: (m, a, b) => m.sub(a, b),
  Multiply: (m, a, b) => m.mul(a, b),
  RealDiv: (m, a, b) => m.div(a, b),
  SquaredDifference: (m, a, b) => m.mul(m.sub(a, b), m.sub(a, b)),
  Neg: (m, x) => m.neg(x),
  Abs: (m, x) => m.abs(x),
  Square: (m, x) => m.mul(x, x),
  Sqrt: (m, x) => m.sqrt(x),
  Rsqrt: (m, x) => m.div(1, m.sqrt(x)),
  Reciprocal: (m, x) => m.div(1, x),
  Floor: (m, x) => m.floor(x),
  Ceil: (m, x) => m.neg(m.floor(m.neg(x))),
  Exp: (m, x) => m.exp(x),
  Log: (m, x) => m.log(x),
  Expm1: formulas.expm1,
  Log1p: formulas.log1p,
  Tanh: formulas.tanh,
  Sigmoid: formulas.sigmoid,
  Softplus: formulas.softplus,
  Elu: formulas.elu,
  Atanh: formulas.atanh,
  Asinh: formulas.asinh,
  Erf: erfFormula,
  Selu: (m, x) =>
    m.select(
      m.lt(x, 0),
      m.mul(tf.backend_util.SELU_SCALEALPHA, formulas.expm1(m, x)),
      m.mul(tf.backend_util.SELU_SCALE, x),
    ),
};

const POWERS: Record<number, Formula> = {
  [-2]: (m, x) => m.div(1, m.mul(x, x)),
  [-1]: ON_FLOATS.Reciprocal,
  1: (_m, x) => x,
  2: ON_FLOATS.Square,
  3: (m, x) => m.mul(x, m.mul(x, x)),
  4: (m, x) => ON_FLOATS.Square(m, m.mul(x, x)),
};

/** The kernels with attributes, and those in which the wasm backend drops a NaN: a fused loop must do the same. */
function formulaOfStock({ operation, attrs }: Node): Formula | undefined {
  const { alpha, clipValueMin: low, clipValueMax: high } = attrs as Record<string, number>;
  const dropsNaN = tf.getBackend() === 'wasm';
  const clip =
    (least: number, most: number): Formula =>
    (m, x) =>
      m.min(dropsNaN ? m.max(least, x) : m.max(x, least), most);
  const byName: Record<string, Formula> = {
    Maximum: dropsNaN ? (m, a, b) => m.max(a, b) : formulas.maximum,
    Minimum: dropsNaN ? (m, a, b) => m.min(a, b) : formulas.minimum,
    ClipByValue: clip(low, high),
    Relu: (m, x) => m.max(x, 0),
    Relu6: clip(0, 6),
    LeakyRelu: (m, x) => m.select(m.lt(x, 0), m.mul(alpha, x), x),
    Step: (m, x) => m.select(m.lt(0, x), 1, m.select(m.eq(x, x), alpha, x)),
  };
  return ON_FLOATS[operation.name] ?? byName[operation.name];
}

/** How to compute an elementwise node inside a loop, if that is possible. */
export function vectorRuleFor(node: Node): VectorRule | undefined {
  const { operation, stock, inputs, outputs } = node;
  const { name } = operation;
  const { dtype } = outputs[0];
  if (name === 'Pow' && dtype === 'float32' && typeof inputs[1].constant === 'number') {
    const power = POWERS[inputs[1].constant];
    return power && vectorRuleOf(power);
  }
  if (!stock) return operation.vector;
  // Backends differ on floats that no integer holds, so that conversion is left to them.
  if (name === 'Cast' && inputs[0].dtype === 'float32' && dtype === 'int32') return undefined;
  if (name === 'Cast') return (x) => convert(x, dtype);
  if (name in ON_ANY_DTYPE) return (...values) => convert(ON_ANY_DTYPE[name](...values), dtype);
  if (dtype === 'int32' && name in ON_INTEGERS)
    return (a, b) => integers(asIntegers(a)[ON_INTEGERS[name]](asIntegers(b)));
  const formula = dtype === 'float32' ? formulaOfStock(node) : undefined;
  return formula && vectorRuleOf(formula);
}
