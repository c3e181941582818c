// EM's second half in float64, for the tensors that kernels do not train.
import { applyLink, type EmRole, invertLink } from '../../symbolic/em-roles.js';
import type { HostLayers } from '../layers/host-layers.js';
import { addInto } from './accumulate.js';
import type { EmOptions } from './options.js';

/** What `Learner.counts` gave for a layer. */
export type CountsOfLayer = (position: number) => Float64Array;

export function pooledCounts({ uses }: EmRole, countsOf: CountsOfLayer): Float64Array {
  const pooled = countsOf(uses[0].layer).slice();
  for (const { layer } of uses.slice(1)) addInto(pooled, countsOf(layer));
  return pooled;
}

/** The new values of the tensors of `roles`. A target that is 0 / 0 keeps the old value. */
export function maximise(
  host: HostLayers,
  roles: readonly EmRole[],
  countsOf: CountsOfLayer,
  settings: Required<EmOptions>,
): Map<string, Float32Array> {
  const { pseudocount, stepSize, minStddev } = settings;
  const towards = (old: number, target: number): number =>
    Number.isFinite(target) ? (1 - stepSize) * old + stepSize * target : old;
  /** By layer: how far the target of each mean lies from it. */
  const shifts = new Map<number, Float64Array>();

  function simplex(role: EmRole, values: Float64Array, width: number): void {
    const counts = pooledCounts(role, countsOf);
    for (let row = 1, start = 0, end; start < values.length; row++, start = end) {
      end = role.indices?.[row] ?? start + width;
      let total = (end - start) * pseudocount;
      for (let i = start; i < end; i++) total += counts[i];
      for (let i = start; i < end; i++) values[i] = towards(values[i], (counts[i] + pseudocount) / total);
    }
  }

  function binomial(role: EmRole, values: Float64Array, units: number): void {
    const counts = pooledCounts(role, countsOf);
    values.forEach((old, k) => {
      const p = towards(old, (counts[k] + pseudocount) / (counts[k] + counts[units + k] + 2 * pseudocount));
      values[k] = role.link === 'identity' ? p : Math.min(p, 1 - Number.EPSILON); // a logit must stay under infinity
    });
  }

  function mean(role: EmRole, values: Float64Array, units: number): void {
    const counts = pooledCounts(role, countsOf);
    const shift = values.map((_, k) => counts[units + k] / counts[k] || 0);
    for (const { layer } of role.uses) shifts.set(layer, shift);
    values.forEach((old, k) => (values[k] = towards(old, old + shift[k])));
  }

  function stddev({ uses }: EmRole, values: Float64Array, units: number): void {
    values.forEach((old, k) => {
      let [flow, squares] = [0, 0];
      for (const { layer } of uses) {
        const [counts, shift] = [countsOf(layer), shifts.get(layer)?.[k] ?? 0];
        flow += counts[k];
        squares += counts[2 * units + k] - 2 * shift * counts[units + k] + shift * shift * counts[k];
      }
      values[k] = Math.sqrt(Math.max(minStddev ** 2, towards(old * old, squares / flow)));
    });
  }

  const updated = new Map<string, Float32Array>();
  // A variance is taken about the new mean, so the means go first.
  for (const role of roles.toSorted((a, b) => Number(a.kind === 'stddev') - Number(b.kind === 'stddev'))) {
    const { shape } = host.circuit.tensors.get(role.id)!;
    const values = applyLink(role, host.readTensor(role.id), shape);
    ({ simplex, binomial, mean, stddev })[role.kind](role, values, shape[shape.length - 1]);
    updated.set(role.id, invertLink(role, values));
  }
  return updated;
}
