// Joining tensordicts. Each result is the caller's to dispose, and the inputs stay as they are.
import { InputTypeError } from '@tensorweave/host/internal';
import { toNode } from '../core/convert.js';
import { describe, ShapeError } from '../core/errors.js';
import { isWrapper, nodeOf, produce } from '../core/wrapper.js';
import { LazyNode } from '../core/lazy-node.js';
import type { DictNode } from '../core/node.js';
import { mergeNodes } from '../core/restructure.js';
import { checkDim } from '../core/shapes.js';
import { joinedShape } from '../layout/join-leaves.js';
import { canStack, densify, joinNodes } from '../layout/join-nodes.js';
import { padNode } from '../layout/pad.js';
import type { LazyStackedTensorDict } from '../lazy-stack.js';
import type { TensorDict } from '../tensor-dict.js';
import type { Merged } from '../types/keys.js';
import type { Schema, SchemaOf, Source, TensorCollection } from '../types/schema.js';

/** The items of an array or of any other iterable, of which there must be one. */
export function itemsOf<T>(items: Iterable<T>, action: string): readonly T[] {
  if (isWrapper(items) || typeof items?.[Symbol.iterator] !== 'function') {
    throw new InputTypeError(`${action} takes an array of tensordicts, but got ${describe(items)}.`);
  }
  const list = Array.isArray(items) ? items : [...items];
  if (list.length === 0) throw new ShapeError(`${action} needs at least one tensordict.`);
  return list;
}

function join<T>(items: Iterable<unknown>, dim: number, stacks: boolean): T {
  const nodes = itemsOf(items, stacks ? 'stack' : 'cat').map(nodeOf);
  return produce(() => joinNodes(nodes, { dim: checkDim(dim, nodes[0].batchSize, Number(stacks)), stacks }));
}

/**
 * Joins tensordicts with the same keys and shapes along a new batch dim. Mixed dtypes give the wider.
 *
 * @example
 * ```ts
 * import { selectBackend, stack, TensorDict } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * using step = new TensorDict({ reward: [0, 1, 2] }, { batchSize: [3] });
 * console.log(stack([step, step]).batchSize, stack([step, step], 1).batchSize); // => [2, 3] [3, 2]
 * ```
 */
export function stack<T extends TensorCollection>(tensordicts: Iterable<T>, dim = 0): T {
  return join(tensordicts, dim, true);
}

/**
 * Joins tensordicts with the same keys along a batch dim that they have.
 *
 * @example
 * ```ts
 * import { cat, selectBackend, TensorDict } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * using step = new TensorDict({ reward: [0, 1] }, { batchSize: [2] });
 * console.log(cat([step, step]).toJSON()); // => { reward: [0, 1, 0, 1] }
 * ```
 */
export function cat<T extends TensorCollection>(tensordicts: Iterable<T>, dim = 0): T {
  return join(tensordicts, dim, false);
}

/** The tensordicts that lazy stacks were given, by the member that stands for each. */
export const givenNodes = new WeakMap<DictNode, DictNode>();

/** A member that has handles of its own, and shares every write with the given node. */
export function linkedMember(given: DictNode): DictNode {
  const member = given.copy(true);
  givenNodes.set(member, given);
  return member;
}

export function checkMembers(members: readonly DictNode[], dim: number): void {
  const batches = members.map((member) => member.batchSize);
  joinedShape(batches, { dim, stacks: true }, () => 'the batch sizes');
}

export function stackLazily(nodes: readonly DictNode[], dim: number, toMember = linkedMember): LazyNode {
  const at = checkDim(dim, nodes[0].batchSize, 1);
  checkMembers(nodes, at);
  return new LazyNode(
    nodes.map((node) => toMember(node)),
    at,
  );
}

/**
 * Stacks tensordicts of one batch size without copying them, so that their keys and shapes may differ. Writes to the
 * stack reach them, and theirs reach it; either can be disposed without harm to the other.
 *
 * @example
 * ```ts
 * import { lazyStack, selectBackend, TensorDict } from '@tensorweave/tensordict';
 *
 * await selectBackend();
 * using texts = lazyStack([new TensorDict({ tokens: [5] }), new TensorDict({ tokens: [7, 1] })]);
 * console.log(texts.get('tokens', { asPaddedTensor: true }).arraySync()); // => [[5, 0], [7, 1]]
 * ```
 */
export function lazyStack<S>(tensordicts: Iterable<TensorCollection<S>>, dim = 0): LazyStackedTensorDict<S> {
  return produce(() => stackLazily(itemsOf(tensordicts, 'lazyStack').map(nodeOf), dim));
}

function stackAsPossible(nodes: readonly DictNode[], dim: number, toMember?: typeof linkedMember): DictNode {
  if (!canStack(nodes)) return stackLazily(nodes, dim, toMember);
  return densify(joinNodes(nodes, { dim: checkDim(dim, nodes[0].batchSize, 1), stacks: true }));
}

/** `stack` if the keys and shapes agree, and otherwise `lazyStack`. */
export function maybeDenseStack<S>(tensordicts: Iterable<TensorCollection<S>>, dim = 0): TensorDict<S> {
  return produce(() => stackAsPossible(itemsOf(tensordicts, 'maybeDenseStack').map(nodeOf), dim));
}

/** Makes one batch of samples, which may be plain objects: dense if their shapes agree, and otherwise lazy. */
export function collate<Src extends Source>(samples: Iterable<Src>): TensorDict<Schema<Src>> {
  const nodes = (): DictNode[] => itemsOf(samples, 'collate').map((sample) => toNode(sample));
  return produce(() => stackAsPossible(nodes(), 0, (node) => node));
}

/** The dense form of a lazy stack, or the dense stack of a list. */
export function denseStackTds<S>(source: TensorCollection<S> | readonly TensorCollection<S>[], dim = 0): TensorDict<S> {
  const nodes = (): DictNode[] => itemsOf(source as Iterable<unknown>, 'denseStackTds').map(nodeOf);
  return produce(() => densify(isWrapper(source) ? nodeOf(source) : stackLazily(nodes(), dim, (node) => node)));
}

/** `tensordict.pad(widths, value)`. */
export function pad<T extends TensorCollection>(
  tensordict: T,
  widths: readonly number[],
  value: number | boolean = 0,
): T {
  return produce(() => padNode(nodeOf(tensordict), widths, value));
}

type MergedAll<List> = List extends readonly [infer First, ...infer Rest]
  ? Rest extends []
    ? SchemaOf<First>
    : Merged<MergedAll<Rest>, SchemaOf<First>>
  : unknown;

/** All the entries of the tensordicts, with the batch size of the first. Of a repeated key the first value stays. */
export function mergeTensorDicts<List extends TensorCollection[]>(...tensordicts: List): TensorDict<MergedAll<List>> {
  return produce(() => mergeNodes(itemsOf(tensordicts, 'mergeTensorDicts').map(nodeOf)));
}
