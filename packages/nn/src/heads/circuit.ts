// A circuit as a head. It is known by its methods alone, since this package does not depend on the circuits.
import { isTracing, ops, tf } from '@tensorweave/backend';
import type { RandomKey, Seed, Shape } from '@tensorweave/backend';
import { Distribution, type Numeric } from '@tensorweave/distributions';
import { InputTypeError, TraceError } from '@tensorweave/host/internal';
import { sizeOf } from '@tensorweave/tensordict/internal';
import { describe } from '../core/describe.js';
import { reshaped } from '../core/shapes.js';
import { defineHead, type Head } from './head.js';

interface Conditional {
  readonly size: number;
  logProb(x: tf.Tensor, conditions: tf.Tensor): tf.Tensor;
  sample(conditions: tf.Tensor, options: { seed: Seed }): tf.Tensor;
  mpe(x: tf.Tensor, conditions: tf.Tensor): tf.Tensor & { exact: boolean };
}

/** What `compile` of `@tensorweave/circuits` gives. */
export interface CircuitLike<D = Distribution> {
  readonly parameters: ReadonlyMap<string, unknown>;
  conditional(ids: readonly string[]): Conditional;
  toDistribution(): D;
}

/** A head, or a compiled circuit whose learnable tensors all come from the network. */
export type HeadLike<D = Distribution> = Head<D> | CircuitLike<D>;

/** A batch of circuits that differ in their conditioned tensors. */
class ConditionedCircuit extends Distribution {
  constructor(
    private readonly circuit: Conditional,
    conditions: tf.Tensor,
    eventShape: Shape,
  ) {
    super({ eventShape });
    this.hold({ conditions } as object, { conditions: { expected: 'finite', accepts: Number.isFinite, rank: 1 } });
  }

  /** NaN sums a variable out. */
  logProb(value: Numeric): tf.Tensor {
    return this.evaluate(value, (x) => {
      const shape = tf.backend_util.assertAndGetBroadcastShape(x.shape.slice(0, -1), [...this.batchShape]);
      return reshaped(this.circuit.logProb(asRows(x, shape), asRows(this.given.conditions, shape)), shape);
    });
  }

  /** Refused unless the circuit is deterministic, so that the answer is exact. */
  override mode(): tf.Tensor {
    return tf.tidy(() => {
      const unknown = tf.fill([sizeOf(this.batchShape), ...this.eventShape], NaN);
      const best = this.circuit.mpe(unknown, asRows(this.given.conditions, this.batchShape));
      if (best.exact) return tf.reshape(best, [...this.batchShape, ...this.eventShape]);
      throw this.noFormula('the mode, since the circuit is not deterministic');
    });
  }

  protected draw(seed: RandomKey, shape: Shape): tf.Tensor {
    if (isTracing()) throw new TraceError('A circuit cannot be sampled inside jit or vmap. Draw before the call.');
    const rows = this.circuit.sample(asRows(this.given.conditions, shape), { seed });
    return tf.reshape(rows, [...shape, ...this.eventShape]);
  }
}

/** Vectors broadcast to the batch shape `shape`, as the rows of a matrix. */
function asRows(vectors: tf.Tensor, shape: Shape): tf.Tensor {
  const width = vectors.shape[vectors.rank - 1];
  return reshaped(ops.broadcastTo(vectors, [...shape, width]), [sizeOf(shape), width]);
}

/**
 * p(x | the network's input) as a circuit, whose tensors `ids`, by default all, come from the network. Its other
 * tensors count as weights of the module that has the head. The circuit stays the caller's to dispose.
 */
export function circuit(model: CircuitLike, ids: readonly string[] = [...model.parameters.keys()]): Head {
  const conditional = model.conditional(ids);
  const { eventShape } = model.toDistribution();
  const build = ([conditions]: tf.Tensor[]): Distribution =>
    new ConditionedCircuit(conditional, conditions, eventShape);
  return Object.assign(defineHead('circuit', [[conditional.size]], build), { model });
}

export function asHead<D>(source: HeadLike<D>, label = 'head'): Head<D> {
  if (typeof (source as Head<D>)?.distribution === 'function') return source as Head<D>;
  if (typeof (source as CircuitLike<D>)?.conditional === 'function') return circuit(source as CircuitLike) as Head<D>;
  throw new InputTypeError(`${label} must be one of heads, or a compiled circuit, but got ${describe(source)}.`);
}
