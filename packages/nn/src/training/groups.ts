import type { tf } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import { checkOptions } from '@tensorweave/tensordict/internal';
import { describe } from '../core/describe.js';
import { survey, type WeightOwner } from '../params/weights.js';
import { checkRange } from './check-range.js';

/** Settings for some of the variables that a step trains. */
export interface ParameterGroup {
  /** Modules, layers or variables; or `where`, a test such as `(variable) => variable.rank < 2`. */
  params?: WeightOwner;
  where?: (variable: tf.Variable) => boolean;
  /** Multiplies the learning rate. */
  rateScale?: number;
  /** Decoupled, as AdamW's, and in place of that. It works with any optimizer. */
  weightDecay?: number;
}

export function checkGroups(groups: readonly ParameterGroup[]): void {
  if (!Array.isArray(groups))
    throw new InputTypeError(`trainStep: groups must be a list, but got ${describe(groups)}.`);
  for (const group of groups as ParameterGroup[]) {
    checkOptions('trainStep: a group', group, ['params', 'where', 'rateScale', 'weightDecay']);
    if (!group.params === !group.where) throw new InputTypeError('trainStep: a group needs either params or where.');
    if (group.params) survey(group.params);
    checkRange('trainStep: rateScale', group.rateScale ?? 1);
    checkRange('trainStep: weightDecay', group.weightDecay ?? 0);
  }
}

/** For each variable and each setting, what the first group that has both says. */
export function settingsOf(
  variables: readonly tf.Variable[],
  groups: readonly ParameterGroup[],
  weightDecay: number,
): { rateScale: number; weightDecay: number }[] {
  const members = groups.map(
    ({ params, where }) => new Set(where ? variables.filter(where) : survey(params!).variables),
  );
  return variables.map((variable) => {
    const own = groups.filter((_, i) => members[i].has(variable));
    const first = (name: 'rateScale' | 'weightDecay') => own.find((group) => group[name] !== undefined)?.[name];
    return { rateScale: first('rateScale') ?? 1, weightDecay: first('weightDecay') ?? weightDecay };
  });
}
