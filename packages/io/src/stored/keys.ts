import { DataError } from '@tensorweave/host/internal';
import { quote, showKey } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { group, type Container, type Group, type Key, type Leaf, type Stored } from './tree.js';

/** Every leaf with its key, in order. The members of a stack are keyed by their number. */
export function leavesOf(node: Stored, key: Key = []): [Key, Leaf][] {
  if (node.kind === 'stack') return node.members.flatMap((member, i) => leavesOf(member, [...key, String(i)]));
  if (node.kind !== 'group') return [[key, node]];
  return [...node.entries].flatMap(([name, child]) => leavesOf(child, [...key, name]));
}

/** The leaves by their keys joined with `separator`. Two keys that would get one name are refused. */
export function flatLeaves(root: Group, separator: string): Map<string, Leaf> {
  const flat = new Map<string, Leaf>();
  for (const [key, leaf] of leavesOf(root)) {
    const name = key.join(separator);
    if (flat.has(name)) throw new DataError(`two keys would both be named ${quote(name)}. Rename one.`);
    flat.set(name, leaf);
  }
  return flat;
}

/** Puts `node` at `key`, making the groups above it. */
export function insert(root: Group, key: Key, node: Stored): void {
  checkLimit('depth', key.length, `the key ${showKey(key)} is nested ${key.length} deep`);
  let parent = root;
  for (const [depth, name] of key.entries()) {
    const last = depth === key.length - 1;
    const found = parent.entries.get(name);
    if (found && (last || found.kind !== 'group')) {
      throw new DataError(`the key ${showKey(key.slice(0, depth + 1))} is taken by more than one entry. Rename one.`);
    }
    const child = found ?? (last ? node : group());
    parent.entries.set(name, child);
    if (!last) parent = child as Group;
  }
}

/** Nests entries by splitting their names. */
export function nest(entries: Iterable<readonly [string, Stored]>, separator: string): Group {
  const root = group();
  for (const [name, node] of entries) insert(root, name.split(separator), node);
  return root;
}

/** For formats that store only leaves, in which a group without any would vanish. */
export function refuseEmptyGroups(node: Stored, key: Key = []): void {
  if (node.kind !== 'group') return;
  if (node.entries.size === 0 && key.length > 0)
    throw new DataError(`this format cannot hold the empty ${showKey(key)}. Exclude it.`);
  for (const [name, child] of node.entries) refuseEmptyGroups(child, [...key, name]);
}

/** Gives a check, for each entry that a reader meets, that keeps a file within the limits of depth and entries. */
export function entryCounter(): (key: Key) => void {
  let count = 0;
  return (key) => {
    checkLimit('depth', key.length, `${showKey(key)} is nested ${key.length} deep`);
    checkLimit('entries', ++count, `it has ${count} entries or more`);
  };
}

/** Refuses to write a tree that a reader would refuse. */
export function checkEntries(node: Stored, key: Key = [], count = entryCounter()): void {
  const children = node.kind === 'group' ? node.entries : node.kind === 'stack' ? Object.entries(node.members) : [];
  for (const [name, child] of children) {
    count([...key, name]);
    checkEntries(child, [...key, name], count);
  }
}

/** A tree of the same structure with each leaf replaced, one after another. */
export async function mapLeaves<T extends Container>(
  node: T,
  change: (leaf: Leaf, key: Key) => Leaf | Promise<Leaf>,
  key: Key = [],
): Promise<T> {
  if (node.kind === 'stack') {
    const members: Container[] = [];
    for (const [i, member] of node.members.entries())
      members.push(await mapLeaves(member, change, [...key, String(i)]));
    return { ...node, members };
  }
  const entries = new Map<string, Stored>();
  for (const [name, child] of node.entries) {
    const isLeaf = child.kind !== 'group' && child.kind !== 'stack';
    entries.set(name, await (isLeaf ? change(child, [...key, name]) : mapLeaves(child, change, [...key, name])));
  }
  return { ...node, entries };
}

/** What is at a key that `leavesOf` could give, or at a part of one. */
export function nodeAt(root: Stored, key: Key): Stored | undefined {
  return key.reduce<Stored | undefined>((node, name) => {
    if (node?.kind === 'stack') return node.members[Number(name)];
    return node?.kind === 'group' ? node.entries.get(name) : undefined;
  }, root);
}
