import { checkInteger } from '@tensorweave/host/internal';
import { TensorDictBase } from './base.js';
import { adopt, DenseNode } from './core/dense-node.js';
import { Edit, isLocked } from './core/edit.js';
import { locked, ShapeError } from './core/errors.js';
import { attach, wrapperOf, nodeOf, prototypes } from './core/wrapper.js';
import type { LazyNode } from './core/lazy-node.js';
import type { DictNode } from './core/node.js';
import { scoped } from './core/ownership.js';
import { checkMembers, givenNodes, itemsOf, linkedMember, stackLazily } from './functions/stacking.js';
import type { TensorDict } from './tensor-dict.js';
import type { TensorCollection } from './types/schema.js';

/** Every member of a tensordict. Picking them fixes `this`, since a result need not be a lazy stack. */
type Members<S> = Pick<TensorDict<S>, keyof TensorDict>;

const Base = TensorDictBase as unknown as new <S>() => Members<S>;

/** The tensordict that was given for a member, as long as it lives. */
function representative(member: DictNode): DictNode {
  const given = givenNodes.get(member);
  const isLinked = member instanceof DenseNode && member.peers.includes(given as DenseNode);
  return isLinked ? given! : member;
}

/**
 * A stack that keeps its tensordicts apart, so that their shapes and keys may differ, and stacks an entry only when it
 * is read. Its keys are those that all the members have, and writes reach the members.
 */
export class LazyStackedTensorDict<S = unknown> extends Base<S> {
  /** The same as `lazyStack`. */
  constructor(tensordicts: Iterable<TensorCollection<S>>, stackDim = 0) {
    super();
    attach(
      this,
      scoped(() => stackLazily(itemsOf(tensordicts, 'A lazy stack').map(nodeOf), stackDim)),
    );
  }

  /** The batch dim that runs over the members. */
  get stackDim(): number {
    return (nodeOf(this) as LazyNode).stackDim;
  }

  /** The members, lent. */
  get tensorDicts(): TensorDict<S>[] {
    return (nodeOf(this) as LazyNode).members.map((member) => wrapperOf(representative(member)));
  }

  /** Adds a member before the one at `position`, which may be negative. */
  insert(position: number, tensordict: TensorCollection<S>): this {
    addMembers(nodeOf(this) as LazyNode, checkInteger('The position', position), [tensordict]);
    return this;
  }

  append(tensordict: TensorCollection<S>): this {
    return this.extend([tensordict]);
  }

  /** Appends each of a list, or the members of another lazy stack. */
  extend(tensordicts: Iterable<TensorCollection<S>>): this {
    const list = tensordicts instanceof LazyStackedTensorDict ? tensordicts.tensorDicts : [...tensordicts];
    addMembers(nodeOf(this) as LazyNode, Infinity, list);
    return this;
  }
}

function addMembers(stack: LazyNode, position: number, tensordicts: readonly unknown[]): void {
  if (isLocked(stack)) throw locked('add a member');
  if (stack.isView || (stack.parent && stack.stackDim < stack.parent.batchSize.length)) {
    throw new ShapeError('Cannot add a member to a nested stack: its batch size would no longer fit its parent.');
  }
  const given = tensordicts.map(nodeOf);
  checkMembers([stack.members[0], ...given], stack.stackDim);
  Edit.run((edit) => {
    const members = given.map(linkedMember);
    edit.later(() => {
      const after = stack.members.splice(position);
      for (const member of members) adopt(member, stack);
      for (const member of [...members, ...after]) stack.members.push(member);
    });
  });
}

prototypes.lazy = LazyStackedTensorDict.prototype;
