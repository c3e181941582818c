import { detach, tf, withOwnTape } from '@tensorweave/backend';
import { gradientsOf } from '@tensorweave/backend/internal';
import { partsOf } from './complex.js';
import type { Evidence, FoldedCircuit } from './folded-circuit.js';
import type { Observations, Parameters } from './layer-rules.js';
import { logModulus, rearrange, type Scaled } from './scaled.js';

/** A folded layer without inputs, as one pass saw it. */
export interface Leaf {
  readonly observations: Observations;
  readonly units: Scaled;
}

export interface BackwardPass {
  /** The output f of each row, `[1, B, 1]`. */
  readonly root: Scaled;
  /** By their place among the folded layers. */
  readonly leaves: ReadonlyMap<number, Leaf>;
  /** ∂ Σ log |f| / ∂ tensor, for the `re` or `im` of a leaf's units and for the `watched` parameters. */
  gradientOf(tensor: tf.Tensor): tf.Tensor;
}

/** The one pass up and down that EM and marginals share. Call it in a `tidy`. */
export function backwardPass(
  circuit: FoldedCircuit,
  parameters: readonly Parameters[],
  evidence: Evidence,
  watched: readonly tf.Tensor[] = [],
): BackwardPass {
  const leaves = new Map<number, Leaf>();
  circuit.layers.forEach((folded, place) => {
    if (folded.layers[0].inputs.length > 0) return;
    const observations = circuit.observe(folded, evidence);
    const units = tf.tidy(() => ({ ...circuit.leaf(folded, parameters[place], observations) }));
    leaves.set(place, { observations, units });
  });
  const sources = [...leaves.values()].flatMap(({ units }) => partsOf(units)).concat(watched);
  let kept: Scaled | undefined;
  const up = (): tf.Tensor => {
    const root = circuit.propagate(parameters, (place) => leaves.get(place)!.units);
    kept = rearrange(root, (part) => tf.keep(detach(part)));
    return logModulus(root);
  };
  const { grads } = withOwnTape(() => gradientsOf(up, sources));
  const gradients = new Map(sources.map((source, index) => [source, grads[index]]));
  const root = rearrange(kept!, detach);
  tf.dispose({ ...kept });
  return { root, leaves, gradientOf: (tensor) => gradients.get(tensor) ?? tf.zerosLike(tensor) };
}
