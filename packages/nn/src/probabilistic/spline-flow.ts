import { random, tf, tidy } from '@tensorweave/backend';
import type { Numeric } from '@tensorweave/backend';
import {
  ActNorm,
  Chain,
  Independent,
  MaskedAutoregressive,
  Normal,
  Permute,
  RationalQuadraticSpline,
  SplitCoupling,
  Transformed,
} from '@tensorweave/distributions';
import type { Bijector } from '@tensorweave/distributions';
import { InputRangeError, InputTypeError } from '@tensorweave/host/internal';
import { checkInteger, checkOptions } from '@tensorweave/tensordict/internal';
import { describe } from '../core/describe.js';
import { asFunction } from '../networks/layers.js';
import { checkHidden, made } from '../networks/made.js';
import { mlp, type MlpOptions } from '../networks/mlp.js';

export interface SplineFlowOptions extends Pick<MlpOptions, 'seed' | 'activation'> {
  /** The length of the vectors. */
  size: number;
  /** Rows of shape `[..., size]`, from which it takes each column's mean and spread. Without them, 0 and 1. */
  data?: Numeric;
  /** `'coupling'`, the default, draws as fast as it scores. `'autoregressive'` draws `size` times slower. */
  kind?: 'coupling' | 'autoregressive';
  /** By default 4. */
  layers?: number;
  /** The hidden widths of each layer's network, by default two of 64 or of `size`, whichever is more. */
  hidden?: readonly number[];
  /** Of each spline, by default 8. */
  bins?: number;
  /** The splines reach this many deviations from the mean, by default 5. Beyond, the tails are normal. */
  bound?: number;
}

const OPTIONS = ['size', 'seed', 'data', 'kind', 'layers', 'hidden', 'bins', 'bound', 'activation'] as const;

function withDefaults(options: SplineFlowOptions): Required<Omit<SplineFlowOptions, 'data'>> {
  const {
    size,
    seed,
    kind = 'coupling',
    layers = 4,
    bins = 8,
    bound = 5,
    activation = 'relu',
    ...rest
  } = checkOptions('splineFlow', options, OPTIONS);
  for (const [name, count] of Object.entries({ size, layers, bins })) checkInteger(`splineFlow: ${name}`, count, 1);
  const { hidden = [Math.max(size, 64), Math.max(size, 64)] } = rest;
  checkHidden('splineFlow', hidden);
  if (seed === undefined) throw new InputTypeError('splineFlow: pass { seed }, an integer or a random.key.');
  if (kind !== 'coupling' && kind !== 'autoregressive') {
    throw new InputTypeError(`splineFlow: kind is 'coupling' or 'autoregressive', not ${describe(kind)}.`);
  }
  if (!(Number.isFinite(bound) && bound > 0))
    throw new InputRangeError(`splineFlow: bound must be positive, got ${bound}.`);
  return { size, seed, kind, layers, hidden, bins, bound, activation };
}

/**
 * A trainable density of vectors (Durkan et al., "Neural Spline Flows", 2019), which starts as independent normals.
 * It owns its weights: pass it as the `params` of `trainStep`, and `dispose` it.
 *
 * @example
 * ```ts
 * import { selectBackend } from '@tensorweave/backend';
 * import { splineFlow } from '@tensorweave/nn';
 *
 * await selectBackend();
 * using flow = splineFlow({ size: 2, layers: 1, seed: 0 });
 * console.log(flow.logProb([[0, 0]]).arraySync()); // => [-1.83…]
 * ```
 */
export function splineFlow(options: SplineFlowOptions): Transformed {
  const { size, seed, kind, layers, hidden, bins, bound, activation } = withDefaults(options);
  const outputs = 3 * bins + 1;
  const kept = Math.floor(size / 2);
  const bijector = (params: tf.Tensor): Bijector =>
    new RationalQuadraticSpline({ params, rangeMin: -bound, rangeMax: bound, boundarySlopes: 'identity' });
  const owned: { dispose(): unknown }[] = [];
  const own = <Part extends (typeof owned)[number]>(part: Part): Part => (owned.push(part), part);
  const freeOwned = (): void => owned.splice(0).forEach((part) => part.dispose());

  const layer = (i: number): Bijector => {
    const network = { seed: random.foldIn(seed, i), activation, outputScale: 0 };
    // A single number has no other half to be coupled to.
    if (kind === 'autoregressive' || size === 1) {
      return new MaskedAutoregressive({ conditioner: own(made({ size, hidden, outputs, ...network })), bijector });
    }
    const conditioner = asFunction(own(mlp([kept, ...hidden, (size - kept) * outputs], network)));
    const perEntry = (flat: tf.Tensor): Bijector =>
      bijector(tf.reshape(flat, [...flat.shape.slice(0, -1), size - kept, outputs]));
    return new SplitCoupling({ splitIndex: kept, eventNdims: 1, conditioner, bijector: perEntry });
  };

  try {
    const flow = tidy(() => {
      // Not trained, since one learning rate cannot suit the units of every column.
      const [shift, logScale] = [0, 1].map(() => own(tf.variable(tf.zeros([size]), false)));
      const units = new ActNorm({ shift, logScale });
      if (options.data !== undefined) units.initialize(options.data);
      const links = Array.from({ length: layers }, (_, i) => (i === 0 ? [layer(i)] : [mixing(size, i), layer(i)]));
      const base = new Independent(new Normal({ loc: new Float32Array(size), scale: 1 }), 1);
      return new Transformed(base, new Chain([units, ...links.flat()]));
    });
    // On this object alone: the copies that wrappers and `jit` make share the weights.
    const dispose = (): void => (Transformed.prototype.dispose.call(flow), freeOwned());
    return Object.defineProperty(flow, 'dispose', { value: dispose });
  } catch (error) {
    freeOwned();
    throw error;
  }
}

/**
 * The reordering before layer `i`. A reversal makes each pair of layers change every entry, and a shuffle between pairs
 * makes new halves. It does not depend on the seed, so that saved weights fit any flow with the same options.
 */
function mixing(size: number, i: number): Permute {
  const [entries, ranks] = [Array.from({ length: size }, (_, entry) => entry), random.bits(i, [size])];
  return new Permute({ permutation: i % 2 === 1 ? entries.reverse() : entries.sort((a, b) => ranks[a] - ranks[b]) });
}
