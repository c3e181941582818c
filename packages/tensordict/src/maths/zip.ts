// Runs a function over the leaves that several tensordicts have under each key.
import type { tf } from '@tensorweave/backend';
import { keepingOnlyResult } from '@tensorweave/backend/internal';
import { InputTypeError } from '@tensorweave/host/internal';
import { DenseNode } from '../core/dense-node.js';
import { describeEntry, type Entry, type Leaf, numbersOf, shareEntry } from '../core/entries.js';
import { KeyError, showKey, suggestKey } from '../core/errors.js';
import { LazyNode } from '../core/lazy-node.js';
import { DictNode } from '../core/node.js';
import { alias, isTemporary, isTensor, isVariable, scoped } from '../core/ownership.js';
import type { Path } from '../core/paths.js';
import { sameShape } from '../core/shapes.js';
import { unmatchedKey } from '../layout/join-nodes.js';
import { moveTensor } from '../layout/move-leaves.js';
import { moveNode } from '../layout/move-nodes.js';
import { selectMove } from '../layout/moves.js';
import { NonTensorDataBase } from '../leaves/non-tensor.js';
import { tensorOf } from '../leaves/numeric.js';
import { refuseRoundedIds } from '../leaves/precision.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';

/** What a leaf function is given for one operand. */
export type Input = tf.Tensor | number | boolean;

/** A level, matched by key, or one value for every leaf. A tensor's dims line up with the first dims of the batch. */
export type Operand = DictNode | Input;

/** Where a leaf function is being called. */
export interface LeafContext {
  /** The first operand's level. */
  level: DictNode;
  /** Leads to that level. */
  path: Path;
  key: string;
  /** The first of the leaves, as it is stored. */
  leaf: Leaf;
  /** The operands at this level. */
  operands: readonly Operand[];
}

export interface Zip {
  /** Gives the new leaf, or undefined to leave the key out. What else it makes is freed. */
  compute(inputs: Input[], context: LeafContext): tf.Tensor | undefined;
  /** A short cut that gives the same as `compute`, where the inputs are numbers and float32 tensors of one shape. */
  computeAligned?: (inputs: Input[]) => tf.Tensor;
  /** Which keys the result has where the operands differ in theirs. By default that is an error. */
  keys?: 'first' | 'intersection' | 'union';
  /** Stands in for a leaf that an operand lacks. */
  fill?: (like: tf.Tensor) => Input;
  /** Gives the entry for non-tensor data. By default the first passes through. */
  nonTensor?: (entries: (Entry | undefined)[], context: LeafContext) => Entry | undefined;
  /** Whether a nested level is left out when all its leaves are. */
  dropsEmptied?: boolean;
  /** Set where nobody expects rounding, as in a comparison, so that ids and timestamps are refused. */
  isExact?: boolean;
}

function unmatched(path: Path, key: string, lacking: DictNode): Error {
  return new KeyError(
    `Only one of the tensordicts has ${showKey([...path, key])}. ${suggestKey(key, lacking.keys())} ` +
      'Select the same keys in both, or give a default.',
  );
}

function keysOf(levels: readonly DictNode[], zip: Zip, path: Path): string[] {
  const [first] = levels;
  const keys = first.keys();
  if (zip.keys === 'first') return keys;
  if (zip.keys === 'intersection') return keys.filter((key) => levels.every((level) => level.peek(key)));
  if (zip.keys === 'union') return [...new Set(levels.flatMap((level) => level.keys()))];
  for (const level of levels.slice(1)) {
    const odd = unmatchedKey(keys, first, level);
    // Non-tensor data passes through, so it needs no counterpart.
    const needsMatch = (holder: DictNode, other: DictNode): string | undefined =>
      holder.keys().find((key) => !other.peek(key) && !(holder.peek(key) instanceof NonTensorDataBase));
    const key = odd === undefined ? undefined : (needsMatch(first, level) ?? needsMatch(level, first));
    if (key !== undefined) throw unmatched(path, key, first.peek(key) ? level : first);
  }
  return keys;
}

/** The part of an operand that belongs to one member of a stack. */
function sliceOperand(operand: Operand, stack: LazyNode, member: number): Operand {
  const dim = stack.stackDim;
  if (operand instanceof DictNode) {
    const linesUp = operand instanceof LazyNode && operand.stackDim === dim;
    return linesUp ? operand.members[member] : moveNode(operand, selectMove(operand.batchSize, dim, member));
  }
  if (!isTensor(operand) || operand.rank <= dim) return operand;
  return moveTensor(operand, selectMove(operand.shape, dim, operand.shape[dim] === 1 ? 0 : member));
}

/** The inputs of `computeAligned`, if it applies. On a small leaf, the general way costs more than the arithmetic. */
function alignedInputs(operands: readonly Operand[], key: string): Input[] | undefined {
  const inputs: Input[] = [];
  for (const operand of operands) {
    if (typeof operand !== 'object') {
      inputs.push(operand);
      continue;
    }
    const leaf = operand instanceof DenseNode ? operand.entry(key) : undefined;
    if (!isTensor(leaf) || leaf.dtype !== 'float32') return undefined;
    if (inputs.length > 0 && !sameShape(leaf.shape, (inputs[0] as tf.Tensor).shape)) return undefined;
    inputs.push(leaf);
  }
  return inputs;
}

function computeLeaf(entries: (Entry | undefined)[], zip: Zip, context: LeafContext): Entry | undefined {
  const { operands, path, key, leaf } = context;
  const tensorFor = (entry: Entry): tf.Tensor => {
    const numbers = numbersOf(entry);
    if (numbers && zip.isExact) refuseRoundedIds(numbers, [...path, key]);
    if (numbers) return isTensor(numbers) ? numbers : tensorOf(numbers, [...path, key]);
    throw new InputTypeError(`${showKey([...path, key])} is ${describeEntry(entry)} in one, and a tensor in another.`);
  };
  const tensor = scoped(() => {
    const inputs = operands.map((operand, i) => {
      if (!(operand instanceof DictNode)) return operand;
      if (entries[i]) return tensorFor(entries[i]);
      if (zip.fill) return zip.fill(tensorFor(leaf));
      throw unmatched(path, key, operand);
    });
    const result = zip.compute(inputs, context);
    if (!result || isTemporary(result)) return result;
    return isVariable(result) && !inputs.includes(result) ? result : alias(result);
  });
  return tensor && leaf instanceof UnbatchedTensor ? new UnbatchedTensor(tensor) : tensor;
}

/** The first operand is a level, and all levels have its batch size. A lazy stack gives a lazy stack. */
export function zipLevels(operands: readonly Operand[], zip: Zip, path: Path = []): DictNode {
  const level = operands[0] as DictNode;
  if (level instanceof LazyNode) {
    const slices = (member: number): Operand[] => operands.map((operand) => sliceOperand(operand, level, member));
    return level.mapMembers((_, member) => scoped(() => zipLevels(slices(member), zip, path)));
  }
  const levels = operands.filter((operand) => operand instanceof DictNode);
  const result = DenseNode.like(level);
  for (const key of keysOf(levels, zip, path)) {
    const aligned = zip.computeAligned && alignedInputs(operands, key);
    if (aligned) {
      const leaf = keepingOnlyResult(zip.computeAligned!, aligned);
      result.add(key, aligned.includes(leaf) ? alias(leaf) : leaf);
      continue;
    }
    const entries = operands.map((operand) => (operand instanceof DictNode ? operand.entry(key) : undefined));
    const first = entries.find((entry) => entry !== undefined)!;
    let next: Entry | undefined;
    if (first instanceof DictNode) {
      const below = operands.map((operand, i) => {
        const entry = operand instanceof DictNode ? (entries[i] ?? DenseNode.like(first)) : operand;
        if (!(operand instanceof DictNode) || entry instanceof DictNode) return entry as Operand;
        throw new InputTypeError(`${showKey([...path, key])} is a tensordict in one, and not in another.`);
      });
      next = zipLevels(below, zip, [...path, key]);
      if (zip.dropsEmptied && next.keys().length === 0 && first.keys().length > 0) next = undefined;
    } else {
      const context = { level, path, key, leaf: first, operands };
      if (!(first instanceof NonTensorDataBase)) next = computeLeaf(entries, zip, context);
      else next = zip.nonTensor ? zip.nonTensor(entries, context) : shareEntry(first);
    }
    if (next) result.add(key, next);
  }
  return result;
}
