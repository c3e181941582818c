import { ops, tf, tidy } from '@tensorweave/backend';
import type { Numeric, Shape } from '@tensorweave/backend';
import { pullback } from '@tensorweave/backend/internal';
import { InputTypeError, TraceError } from '@tensorweave/host/internal';
import { isElementwise } from '../trace/elementwise.js';
import { passedThrough } from '../trace/graph.js';
import type { Node, Value } from '../trace/graph.js';
import { runRepaired, TracedFunction } from './chain.js';
import type { TensorFunction } from './chain.js';
import { RULES } from './rules.js';
import type { InverseRule, StepRules } from './rules.js';

/** Registrations wait here, since a function can be traced for its kernel's name only once a backend is ready. */
const pending: [operation: string | TensorFunction, inverse: InverseRule][] = [];

function kernelNameOf(operation: TensorFunction): string {
  const links = tidy(() => new TracedFunction('registerInverse', operation, tf.scalar(0.5)).links());
  if (typeof links === 'string' || links.length !== 1) {
    throw new TraceError(
      `registerInverse: ${operation.name || 'the function'} is not a single operation. Make it one with defineElementwise, or register the operations in it.`,
    );
  }
  return links[0].node.operation.name;
}

function registerPending(): void {
  while (pending.length > 0) {
    const [given, inverse] = pending.shift()!;
    const name = typeof given === 'string' ? given : kernelNameOf(given);
    RULES.set(name, { ...RULES.get(name), inverse });
  }
}

function rulesFor({ operation }: Node): StepRules | undefined {
  registerPending();
  return RULES.get(operation.name);
}

/**
 * Teaches `invert` to undo an elementwise operation, given by its kernel name, such as `'Cosh'`, or as a function of
 * one tensor that runs just that operation, such as `tf.cosh`. It replaces any earlier rule.
 */
export function registerInverse(operation: string | TensorFunction, inverse: InverseRule): void {
  if (typeof inverse !== 'function' || !['string', 'function'].includes(typeof operation)) {
    throw new InputTypeError(
      'registerInverse takes a kernel name or a function, and then the function that undoes it.',
    );
  }
  pending.push([operation, inverse]);
  if (tf.getBackend()) registerPending();
}

/**
 * The inverse of a chain of elementwise operations whose other inputs do not depend on the argument. It gives NaN for
 * a value that `fn` cannot take. `fn` is traced at each call, so gradients reach the tensors and variables that it reads.
 */
export function invert(fn: TensorFunction): (y: Numeric) => tf.Tensor {
  return (value) =>
    tf.tidy(() => {
      const y = ops.cast(value, 'float32');
      const traced = new TracedFunction('invert', fn, y);
      const links = traced.links();
      if (typeof links === 'string')
        throw new TraceError(`Cannot invert the function: ${links}. Give the inverse yourself.`);
      const steps = traced.steps(links, y);
      return links.reduce((x, { node }, i) => {
        const rules = rulesFor(node);
        if (!rules)
          throw new TraceError(
            `Cannot invert ${node.operation.name}. Give the inverse yourself, or add a rule with registerInverse.`,
          );
        return rules.inverse(x, steps[i]);
      }, y);
    });
}

/** log |f′(x)| for an elementwise `f` whose result has the shape of `x`. */
const logSlopeByGradient = (f: TensorFunction, x: tf.Tensor): tf.Tensor =>
  ops.log(ops.abs(pullback(() => f(x), [x])[0]));

/** tfjs broadcasts through these. */
const BROADCASTING = ['Reshape', 'Tile', 'BroadcastTo'];

/** A function that mixes elements has a full Jacobian, of which slopes would be a wrong summary. */
function requireElementwise({ graph, varying }: TracedFunction): void {
  for (const node of graph.nodes) {
    const { name } = node.operation;
    const isHarmless = isElementwise(node) || passedThrough(node) || BROADCASTING.includes(name) || rulesFor(node);
    if (isHarmless || !node.inputs.some((input) => varying.has(input))) continue;
    throw new TraceError(
      `Cannot derive the slope, since ${name} is not elementwise. Give the log-determinant yourself.`,
    );
  }
}

/**
 * x ↦ log |fn′(x)| for an elementwise `fn`, in the shape of its result, with right gradients of its own.
 * Along a chain of known operations it stays finite where the slope underflows.
 */
export function logDerivative(fn: TensorFunction): (x: Numeric) => tf.Tensor {
  return (value) =>
    tf.tidy(() => {
      const given = ops.cast(value, 'float32');
      const traced = new TracedFunction('logDerivative', fn, given);
      requireElementwise(traced);
      const { shape } = traced.graph.outputs[0];
      // A slope is wanted for each element of the result, not their sum for an argument that was broadcast.
      if (given.size < tf.util.sizeFromShape([...shape])) return logDerivative(fn)(ops.broadcastTo(given, shape));
      const links = traced.links();
      if (typeof links === 'string')
        return logSlopeByGradient((x) => traced.evaluate(traced.graph.outputs, x)[0], given);

      const steps = traced.steps(links, given);
      const operands = traced.evaluate(
        links.map(({ node, argument }) => node.inputs[argument]),
        given,
      );
      const terms = links.map(({ node, argument }, i) => {
        const alone: TensorFunction = (x) =>
          runRepaired(node, Object.assign([...steps[i].inputs], { [argument]: x }))[0];
        return rulesFor(node)?.logSlope?.(operands[i], steps[i]) ?? logSlopeByGradient(alone, operands[i]);
      });
      return ops.broadcastTo(
        terms.reduce<Numeric>((total, term) => ops.add(total, term), 0),
        shape,
      );
    });
}

const LINEAR = `Add AddN Sub Neg Reshape ExpandDims Transpose Reverse Slice StridedSlice Concat Pack Unpack SplitV Tile
  BroadcastTo PadV2 Sum Mean Cumsum`.split(/\s+/);
const LINEAR_IN_EACH = ['Multiply', 'BatchMatMul', 'Einsum'];
const LINEAR_IN_FIRST = ['RealDiv', 'GatherV2'];

function keepsAffine(node: Node, varying: ReadonlySet<Value>): boolean {
  const { name } = node.operation;
  const used = node.inputs.filter((input) => varying.has(input));
  if (used.length === 0 || passedThrough(node) || LINEAR.includes(name)) return true;
  return (
    used.length === 1 &&
    (LINEAR_IN_EACH.includes(name) || (LINEAR_IN_FIRST.includes(name) && used[0] === node.inputs[0]))
  );
}

/** Whether `fn` is built from affine operations alone on an argument of `shape`, so that its Jacobian is constant. */
export function isAffine(fn: TensorFunction, shape: Shape = []): boolean {
  return tf.tidy(() => {
    const { graph, varying } = new TracedFunction('isAffine', fn, tf.zeros([...shape]));
    return graph.nodes.every((node) => keepsAffine(node, varying));
  });
}
