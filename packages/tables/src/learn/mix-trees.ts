import { type Circuit, hiddenTreeMixture } from '@tensorweave/circuit-core';
import type { ColumnModel } from '../columns/column-model.js';
import type { LearnedTree } from '../model-file.js';
import type { Relations } from '../relations/relations.js';
import { hiddenTreeOf, type TrainedTree } from './tree-trainer.js';

/** Everything is learned on the columns in this order, so that the table's own order has no effect on the model. */
export function inTrainingOrder(columns: readonly ColumnModel[]): ColumnModel[] {
  return columns.toSorted((a, b) => a.name.length - b.name.length || (a.name < b.name ? -1 : 1));
}

/** One circuit that mixes the trees. They were trained on the variables of `from`, and it has those of `to`. */
export function mixTrees(
  trained: readonly TrainedTree[],
  from: Relations,
  to: Relations,
): { circuit: Circuit; trees: LearnedTree[] } {
  const positions = new Map(to.variables.map(({ name }, variable) => [name, variable]));
  const variableOf = from.variables.map(({ name }) => positions.get(name)!);
  const values = new Map<string, Float32Array>();
  const trees = trained.map(({ tree, values: own }, position) => {
    for (const [id, data] of own) {
      const renamed = id.replace(/\d+/, (variable) => String(variableOf[Number(variable)]));
      values.set(`tree${position}.${renamed}`, data);
    }
    const parents = variableOf.map(() => -1);
    tree.parents.forEach((parent, child) => (parents[variableOf[child]] = variableOf[parent] ?? -1));
    return { parents, units: tree.units };
  });
  const total = trained.reduce((sum, { weight }) => sum + weight, 0);
  values.set(
    'mixture.weight',
    Float32Array.from(trained, ({ weight }) => weight / total),
  );
  const hidden = trees.map((tree) => hiddenTreeOf(tree, to.variables));
  return {
    circuit: hiddenTreeMixture(hidden, { parameterization: 'direct' }).withValues(values),
    trees: trees.map(({ parents, units }) => ({ parents: parents.slice(0, to.columns.length), units })),
  };
}
