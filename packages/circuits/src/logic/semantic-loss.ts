import { ops, tf } from '@tensorweave/backend';
import { CircuitError } from '@tensorweave/circuit-core';
import { locate, show, widthOf } from '@tensorweave/circuit-core/internal';
import { CompiledCircuit } from '../model/compiled-circuit.js';

/**
 * `[B]`: minus the log of the chance that a formula holds, when its variables are true independently with the
 * probabilities `probs`, `[B, D]` (Xu et al., 2018). `formula` is a compiled `logicCircuit`. Differentiable.
 *
 * @example
 * ```ts
 * import { tf } from '@tensorweave/backend';
 * import { compile, logicCircuit, semanticLoss } from '@tensorweave/circuits';
 *
 * using either = await compile(logicCircuit({ variables: 2, clauses: [[1, 2]] }));
 * console.log(semanticLoss(either, tf.tensor([[0.5, 0.5]])).arraySync()); // => [0.287…]
 * ```
 */
export function semanticLoss(formula: CompiledCircuit, probs: tf.Tensor): tf.Tensor1D {
  if (!(formula instanceof CompiledCircuit)) {
    throw new CircuitError(
      `semanticLoss takes a model, but got ${show(formula)}. Use await compile(logicCircuit(...)).`,
    );
  }
  const width = widthOf(formula.circuit);
  if (!(probs instanceof tf.Tensor) || probs.rank !== 2 || probs.shape[1] !== width) {
    const actual = probs instanceof tf.Tensor ? `the shape ${show(probs.shape)}` : show(probs);
    throw new CircuitError(
      `semanticLoss takes a tensor of probabilities of shape [rows, ${width}], but got ${actual}.`,
    );
  }
  try {
    return tf.tidy(() => {
      const soft = ops.stack([ops.sub(1, probs), probs], 2);
      return tf.reshape<tf.Rank.R1>(ops.neg(formula.forward(null, { soft })), [probs.shape[0]]);
    });
  } catch (error) {
    throw locate(error, 'semanticLoss takes probabilities from 0 to 1, and uses 1 − p and p as soft evidence');
  }
}
