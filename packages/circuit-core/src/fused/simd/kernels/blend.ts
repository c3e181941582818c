// The sum of two layers whose rows have different scales: out[k] = aWeights[k] · a[k] + bWeights[k] · b[k].
import { type F32, F32x4, F64, type I32, I32x4 } from '@tensorweave/kernels';
import { ERROR, PEAK, SCALE, VALUE_FLOOR } from '../format.js';
import { operation, variants } from '../instruction.js';
import { anyWidth, type Width } from '../width.js';
import { type Semiring, SEMIRINGS } from './matmul.js';
import { eachRow, flush, flushSigned, noteLoss, powerOfTwo, scaleOf } from './rows.js';

/** A term this many doublings below the other is under the floor throughout. */
export const OUT_OF_SIGHT = 2 * PEAK + 2;

const termScale = (input: I32, weights: I32): F64 => scaleOf(input).add(scaleOf(weights));

/** What brings a term to the scale of `out`: its error, and its values. */
function alignment(input: I32, weights: I32, out: I32): { ofError: F32; ofValues: F32x4 } {
  const shift = termScale(input, weights).sub(scaleOf(out)).toI32().max(-126);
  const ofError = powerOfTwo(shift);
  return { ofError, ofValues: F32x4.splat(shift.ge(-OUT_OF_SIGHT).select(ofError, 0)) };
}

const FORWARD = ['a', 'b', 'out', 'aWeights', 'bWeights'] as const;

/** `exact` looks whether a value was flushed, where otherwise the error assumes it. */
function blendRows(
  semiring: Semiring,
  exact: boolean,
  units: Width,
  at: Record<(typeof FORWARD)[number] | 'rows', I32>,
): void {
  eachRow(
    at.rows,
    FORWARD.slice(0, 3).map((name) => [at[name], units]),
    (a, b, out) => {
      const [aScale, bScale] = [termScale(a, at.aWeights), termScale(b, at.bWeights)];
      aScale.gt(bScale).select(aScale, bScale).store(out, SCALE);
      const terms = [
        [a, at.aWeights],
        [b, at.bWeights],
      ].map(([input, weights]) => {
        const { ofError, ofValues } = alignment(input, weights, out);
        const error = F64.load(weights, ERROR)
          .mul(2 ** (PEAK + 1))
          .add(F64.load(input, ERROR))
          .mul(ofError.toF64());
        return { input, weights, ofValues, error };
      });
      terms[0].error
        .add(terms[1].error)
        .add(exact ? 0 : 2 * VALUE_FLOOR)
        .store(out, ERROR);
      const flushed = exact ? I32x4.of(0).mutable() : undefined;
      units.eachVector(({ load, store }) => {
        const [x, y] = terms.map(({ input, weights, ofValues }) => {
          const term = load(input).mul(load(weights)).mul(ofValues);
          flushed?.set(flushed.or(load(input).gt(0).and(term.lt(VALUE_FLOOR))));
          return term;
        });
        store(out, flush(semiring === 'max' ? x.atLeast(y) : x.add(y), VALUE_FLOOR));
      });
      if (flushed) noteLoss(out, flushed.any(), 2 * VALUE_FLOOR);
    },
  );
}

export const blend = /* @__PURE__ */ variants(SEMIRINGS, (semiring) =>
  operation(`blend ${semiring}`, ['units'], FORWARD, (at) => blendRows(semiring, false, at.units, at)),
);

export const exactBlend = /* @__PURE__ */ variants(SEMIRINGS, (semiring) =>
  operation(`exactBlend ${semiring}`, [], ['units', ...FORWARD], (at) =>
    blendRows(semiring, true, anyWidth(at.units), at),
  ),
);

const BACKWARD = ['input', 'out', 'gradient', 'inputGradient', 'weights', 'sums'] as const;

/** The gradient of one term, and where it learns that of its weights, added to `sums`. */
export const blendBackward = /* @__PURE__ */ variants(['learns', 'fixed'], (kind) =>
  operation(`blendBackward ${kind}`, ['units'], BACKWARD, ({ units, ...at }) =>
    eachRow(
      at.rows,
      BACKWARD.slice(0, 4).map((name) => [at[name], units]),
      (input, out, gradient, inputGradient) => {
        const { ofValues } = alignment(input, at.weights, out);
        units.eachVector(({ load, store, add }) => {
          const aligned = flushSigned(load(gradient).mul(ofValues));
          store(inputGradient, flushSigned(aligned.mul(load(at.weights))));
          if (kind === 'learns') add(at.sums, aligned.mul(load(input)));
        });
      },
    ),
  ),
);

/** Joins the gradients that reach a layer from two of its readers. */
export const addGradient = /* @__PURE__ */ operation('addGradient', ['units'], ['from', 'to'], ({ units, ...at }) =>
  eachRow(
    at.rows,
    [
      [at.from, units],
      [at.to, units],
    ],
    (from, to) => units.eachVector(({ load, add }) => add(to, load(from))),
  ),
);
