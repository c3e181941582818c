import { type AnyDistribution, Categorical, type Distribution, MixtureSameFamily } from '@tensorweave/distributions';
import { InputTypeError } from '@tensorweave/host/internal';
import { checkInteger } from '@tensorweave/tensordict/internal';
import { describe } from '../core/describe.js';
import { showKey } from '../core/keys.js';
import { CompositeDistribution } from '../probabilistic/composite.js';
import { asHead, type HeadLike } from './circuit.js';
import { defineHead, type Head } from './head.js';

/** A mixture of `count` components from one head: `count` logits, and then the numbers of each component. */
export function mixture(count: number, component: HeadLike<Distribution>): Head<MixtureSameFamily> {
  const head = asHead(component);
  checkInteger('heads.mixture: count', count, 1);
  const mixed = defineHead('mixture', [[count], [count, head.size]], ([logits, raw]) => {
    const mixtureDistribution = new Categorical({ logits });
    return new MixtureSameFamily({ mixtureDistribution, componentsDistribution: head.distribution(raw) });
  });
  return Object.assign(mixed, { component: head });
}

/** Named heads side by side, whose values are the entries of one tensordict. */
export function composite(named: Readonly<Record<string, HeadLike<AnyDistribution>>>): Head<CompositeDistribution> {
  const names = Object.keys(named ?? {});
  if (names.length === 0)
    throw new InputTypeError(`heads.composite takes an object of heads, but got ${describe(named)}.`);
  const heads = names.map((name) => asHead(named[name], `The part ${showKey(name)}`));
  const shapes = heads.map(({ size }) => [size]);
  const joined = defineHead('composite', shapes, (pieces) => {
    const parts = new Map(names.map((name, i) => [name, heads[i].distribution(pieces[i])]));
    return CompositeDistribution.fromDistributions(parts, { batchSize: pieces[0].shape.slice(0, -1) });
  });
  return Object.assign(joined, { parts: heads });
}
