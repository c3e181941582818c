import { ops, tf } from '@tensorweave/backend';
import type { EmOptions } from '@tensorweave/circuit-core';
import type { EmRole, Link } from '@tensorweave/circuit-core/internal';
import { range } from '@tensorweave/host/internal';
import type { ParameterStore } from '../folding/parameter-store.js';
import type { Plan } from '../folding/plan.js';
import { zerosToOnes } from './complex.js';
import type { EmStatistics } from './em-statistics.js';
import { nodeRules } from './node-rules.js';
import { rowTotals } from './segments.js';

/** Tensors of one variable that EM treats alike, and so updates in one go. */
export interface EmGroup {
  readonly role: Pick<EmRole, 'kind' | 'link' | 'min' | 'max' | 'indices'>;
  readonly variable: tf.Variable;
  /** The fold of the variable that each member is. */
  readonly folds: number[];
  /** For each folded layer that reads members: which of its folds do, and which member each reads. */
  readonly uses: Map<number, { folds: number[]; members: number[] }>;
}

export function emGroups(roles: readonly EmRole[], store: ParameterStore, plan: Plan): EmGroup[] {
  const groups = new Map<string, EmGroup>();
  for (const role of roles) {
    const { stack, fold } = store.placeOf(role.id);
    const key = String([stack, role.kind, role.link, role.min, role.max, role.indices]);
    const group: EmGroup = groups.get(key) ?? {
      role,
      variable: store.stacks[stack].variable,
      folds: [],
      uses: new Map(),
    };
    groups.set(key, group);
    const member = group.folds.push(fold) - 1;
    for (const { layer } of role.uses) {
      const [place, layerFold] = plan.addresses[layer];
      const use = group.uses.get(place) ?? { folds: [], members: [] };
      group.uses.set(place, use);
      use.folds.push(layerFold);
      use.members.push(member);
    }
  }
  // The spread of a Gaussian is taken around its new mean.
  return [...groups.values()].sort((a, b) => Number(b.role.kind === 'mean') - Number(a.role.kind === 'mean'));
}

const take = (x: tf.Tensor, folds: number[]): tf.Tensor => ops.gather(x, tf.tensor1d(folds, 'int32'));

const addUp = (x: tf.Tensor, folds: number[], count: number): tf.Tensor =>
  ops.scatterND(tf.tensor2d(folds, [folds.length, 1], 'int32'), x, x.shape.with(0, count));

/** Each member's total of a statistic over the layers that read it. */
function pool({ uses, folds }: EmGroup, statistic: (place: number) => tf.Tensor): tf.Tensor {
  return tf.tidy(() => {
    const parts = Array.from(uses, ([place, use]) => tf.tidy(() => take(statistic(place), use.folds)));
    const members = [...uses.values()].flatMap((use) => use.members);
    return addUp(parts.length === 1 ? parts[0] : ops.concat(parts), members, folds.length);
  });
}

/** Beyond this, a sigmoid is 1 in float32. A tensor may not hold +Infinity. */
const LARGEST_LOGIT = 88;

function logit(p: tf.Tensor): tf.Tensor {
  const inside = ops.clipByValue(p, 0, 1);
  return ops.minimum(ops.sub(ops.log(inside), ops.log1p(ops.neg(inside))), LARGEST_LOGIT);
}

const INVERSES: Record<Link, (value: tf.Tensor, role: EmGroup['role']) => tf.Tensor> = {
  identity: (value) => value,
  softmax: (value) => ops.log(value),
  segmentSoftmax: (value) => ops.log(value),
  exp: (value) => ops.log(tf.relu(value)),
  softplus: (value) => ops.add(tf.relu(value), ops.log(ops.neg(ops.expm1(ops.neg(tf.relu(value)))))),
  sigmoid: logit,
  scaledSigmoid: (value, { min = 0, max = 1 }) => logit(ops.div(ops.sub(value, min), max - min || 1)),
};

function presentValues({ role: { link, min, max, indices }, variable, folds }: EmGroup): tf.Tensor {
  const re = take(variable, folds);
  if (link === 'identity') return re;
  return nodeRules.get(link)([{ re }], { op: link, inputs: [0], axis: re.rank - 2, min, max, indices }).re;
}

function assignValues({ role, variable, folds }: EmGroup, values: tf.Tensor): void {
  const count = variable.shape[0];
  const order = range(count);
  folds.forEach((fold, member) => (order[fold] = count + member));
  variable.assign(take(ops.concat([variable, INVERSES[role.link](values, role)]), order));
}

/** The M step. It changes the variables, so it must come after everything that can fail. */
export function applyEm(groups: readonly EmGroup[], statistics: EmStatistics, settings: Required<EmOptions>): void {
  const { pseudocount, stepSize, minStddev } = settings;
  /** A step from `old` towards sum / total, or no step where the total is zero. */
  const towards = (old: tf.Tensor, sum: tf.Tensor, total: tf.Tensor): tf.Tensor => {
    const moved = ops.add(ops.mul(old, 1 - stepSize), ops.mul(ops.div(sum, zerosToOnes(total)), stepSize));
    return ops.where(ops.greater(total, 0), moved, old);
  };
  const smoothedCounts = (group: EmGroup): [counts: tf.Tensor, totals: tf.Tensor] => {
    const counts = ops.add(
      pool(group, (place) => statistics.counts(place)),
      pseudocount,
    );
    const { indices } = group.role;
    return [counts, indices ? rowTotals(counts, indices) : ops.sum(counts, -1, true)];
  };
  const weights = (group: EmGroup): tf.Tensor => pool(group, (place) => statistics.weight(place));

  /** How far the mean of each Gaussian is from its target, by folded layer. */
  const shifts = new Map<number, tf.Tensor>();
  const shiftAt = (place: number): tf.Tensor => shifts.get(place) ?? tf.zerosLike(statistics.weight(place));

  const updates: Record<EmRole['kind'], (group: EmGroup, old: tf.Tensor) => tf.Tensor> = {
    simplex: (group, old) => towards(old, ...smoothedCounts(group)),
    binomial(group, old) {
      const [counts, totals] = smoothedCounts(group);
      return towards(old, tf.unstack(counts, 2)[0], tf.squeeze(totals, [2]));
    },
    mean(group, old) {
      const shift = ops.div(
        pool(group, (place) => statistics.deviation(place)),
        zerosToOnes(weights(group)),
      );
      for (const [place, { folds, members }] of group.uses) {
        const others = shiftAt(place);
        shifts.set(place, ops.add(others, addUp(take(shift, members), folds, others.shape[0])));
      }
      return ops.add(old, ops.mul(shift, stepSize));
    },
    stddev(group, old) {
      const squares = pool(group, (place) => statistics.squaredDeviation(place, shiftAt(place)));
      return ops.maximum(ops.sqrt(towards(ops.square(old), squares, weights(group))), minStddev);
    },
  };
  for (const group of groups) {
    tf.tidy(() => {
      assignValues(group, updates[group.role.kind](group, presentValues(group)));
      return group.role.kind === 'mean' ? [...shifts.values()] : [];
    });
  }
}
