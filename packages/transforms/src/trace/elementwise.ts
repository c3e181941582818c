import type { Node } from './graph.js';

/** The elementwise kernels of tfjs that broadcast their inputs. */
export const STOCK_ELEMENTWISE =
  `Abs Acos Acosh Add Asin Asinh Atan Atan2 Atanh BitwiseAnd Cast Ceil ClipByValue Complex
  ComplexAbs Cos Cosh Elu Equal Erf Exp Expm1 Floor FloorDiv Greater GreaterEqual Identity Imag IsFinite IsInf IsNan
  LeakyRelu Less LessEqual Log Log1p LogicalAnd LogicalNot LogicalOr Maximum Minimum Mod Multiply Neg NotEqual OnesLike
  Pow Prelu Real RealDiv Reciprocal Relu Relu6 Round Rsqrt Selu Sigmoid Sign Sin Sinh Softplus Sqrt Square
  SquaredDifference Step Sub Tan Tanh ZerosLike`.split(/\s+/);

/** Those that need inputs of one shape. */
export const STOCK_ON_EQUAL_SHAPES = ['Select', 'AddN', 'EluGrad'];

export const isElementwise = ({ operation: { name, batching } }: Node): boolean =>
  batching === 'elementwise' || STOCK_ELEMENTWISE.includes(name) || STOCK_ON_EQUAL_SHAPES.includes(name);
