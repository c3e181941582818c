// Integrals of the von Mises kernel exp(κ (cos t − 1)), which have no closed form. They run on the host in float64.
import { gaussLegendre } from './quadrature.js';

/** The log of an integral of the kernel, and the mean of 1 − cos t under it. */
interface Arc {
  logMass: number;
  meanDrop: number;
}

const dropAt = (angle: number): number => 2 * Math.sin(angle / 2) ** 2;

/** For 0 ≤ from < to ≤ π, where the kernel falls. The rule stops once it has fallen by a factor of e³⁰. */
function fallingArc(from: number, to: number, concentration: number): Arc {
  const startDrop = dropAt(from);
  const negligible = 2 * Math.asin(Math.sqrt(Math.min((startDrop + 30 / concentration) / 2, 1)));
  const length = Math.min(to, negligible) - from;
  const { nodes, weights } = gaussLegendre();
  let [mass, moment] = [0, 0];
  nodes.forEach((node, i) => {
    const drop = dropAt(from + node * length);
    const weight = weights[i] * Math.exp(concentration * (startDrop - drop));
    mass += weight;
    moment += weight * drop;
  });
  return { logMass: Math.log(mass * length) - concentration * startDrop, meanDrop: moment / mass };
}

/** Any arc, as pieces between multiples of π. */
function arc(from: number, to: number, concentration: number): Arc {
  const pieces: Arc[] = [];
  for (let turn = Math.floor(from / Math.PI); turn * Math.PI < to; turn++) {
    const [start, stop] = [Math.max(from - turn * Math.PI, 0), Math.min(to - turn * Math.PI, Math.PI)];
    const [near, far] = turn % 2 === 0 ? [start, stop] : [Math.PI - stop, Math.PI - start];
    if (near < far) pieces.push(fallingArc(near, far, concentration));
  }
  const largest = Math.max(...pieces.map((piece) => piece.logMass));
  const shares = pieces.map((piece) => Math.exp(piece.logMass - largest));
  const total = shares.reduce((sum, share) => sum + share, 0);
  const moment = pieces.reduce((sum, piece, i) => sum + shares[i] * piece.meanDrop, 0);
  return pieces.length > 0 ? { logMass: largest + Math.log(total), meanDrop: moment / total } : EMPTY;
}

const EMPTY: Arc = { logMass: -Infinity, meanDrop: 0 };

/** The arc from −π up to x, about a centre at `loc`, and the rest of the circle. */
function splitCircle(x: number, loc: number, concentration: number): [Arc, Arc] {
  const centre = loc % (2 * Math.PI);
  return [arc(-Math.PI - centre, x - centre, concentration), arc(x - centre, Math.PI - centre, concentration)];
}

/** log(P(X ≤ x) / P(X > x)), for x inside (−π, π). Both tails follow from it to relative precision. */
export function circleLogOdds(x: number, loc: number, concentration: number): number {
  const [below, above] = splitCircle(x, loc, concentration);
  return below.logMass - above.logMass;
}

/** The derivatives of `circleLogOdds` by x, loc and the concentration. */
export function circleLogOddsSlopes(x: number, loc: number, concentration: number): [number, number, number] {
  const [below, above] = splitCircle(x, loc, concentration);
  const slopeAt = (angle: number): number => {
    const logKernel = -concentration * dropAt(angle - loc);
    return Math.exp(logKernel - below.logMass) + Math.exp(logKernel - above.logMass);
  };
  return [slopeAt(x), slopeAt(Math.PI) - slopeAt(x), above.meanDrop - below.meanDrop];
}

/** How a draw at `angle` from the centre moves with the concentration if its quantile stays: −(∂F/∂κ) / density. */
export function quantileSlope(angle: number, concentration: number): number {
  const distance = Math.abs(angle);
  if (distance >= Math.PI) return 0;
  const [beyond, half] = [fallingArc(distance, Math.PI, concentration), fallingArc(0, Math.PI, concentration)];
  const massOverDensity = Math.exp(beyond.logMass + concentration * dropAt(distance));
  return Math.sign(angle) * (half.meanDrop - beyond.meanDrop) * massOverDensity;
}
