import type { tf } from '@tensorweave/backend';
import { InputTypeError } from '@tensorweave/host/internal';
import { isPlainObject } from '../core/arguments.js';
import { NO_BATCH, toEntry } from '../core/convert.js';
import { DenseNode } from '../core/dense-node.js';
import { Edit } from '../core/edit.js';
import { type Entry, type Leaf, numbersOf } from '../core/entries.js';
import { KeyError, ShapeError, showKey, showShape, suggestKey } from '../core/errors.js';
import { NodeWrapper, nodeOf } from '../core/wrapper.js';
import { DictNode } from '../core/node.js';
import { alias, scoped } from '../core/ownership.js';
import { KEY_SEPARATOR } from '../core/paths.js';
import { sameShape } from '../core/shapes.js';
import { planPut } from '../core/structure.js';
import { type Place, placesIn, shapeAt, wrongKind } from '../core/walk.js';
import { planWrite } from '../layout/assign.js';
import { WHOLE } from '../layout/moves.js';
import { NonTensorData, NonTensorDataBase, NonTensorStack } from '../leaves/non-tensor.js';
import { isExact, tensorOf } from '../leaves/numeric.js';
import { ArrayStorage, type LeafStorage } from '../leaves/storage.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';

/** Leaves by their flattened keys. One that no tensor holds exactly, such as int64, is an `ArrayStorage`. */
export type StateDict = Record<string, tf.Tensor | LeafStorage | NonTensorDataBase>;

export interface LoadStateOptions {
  /** Whether a key that only one side has is an error, as it is by default. */
  strict?: boolean;
  /** Replace the entries, dtypes included, where the default is to write into them. */
  assign?: boolean;
  /** What the keys of this tensordict's state start with. Other keys are ignored. */
  prefix?: string;
}

function leafPlaces(node: DictNode, prefix: string): Map<string, Place> {
  const places = new Map<string, Place>();
  for (const place of placesIn(node).filter(({ sample }) => !(sample instanceof DictNode))) {
    const name = prefix + place.path.join(KEY_SEPARATOR);
    if (places.has(name)) throw new KeyError(`Two entries would have the key ${showKey([name])}. Rename one of them.`);
    places.set(name, place);
  }
  return places;
}

function stateOf({ holder, key, path }: Place): StateDict[string] {
  const entry = holder.entry(key) as Leaf;
  const numbers = numbersOf(entry);
  if (!numbers) return entry instanceof NonTensorStack ? entry.share() : (entry as NonTensorDataBase);
  if (!isExact(numbers)) return alias(tensorOf(numbers, path));
  return new ArrayStorage(numbers.readAll().data, numbers.shape, numbers.storedType);
}

/** The value of a state dict as an entry of the kind and the shape that the place has. */
function entryFor({ holder, key, path, sample }: Place, value: unknown, exact: boolean): Entry {
  const isWrapped = value instanceof NonTensorDataBase || (Array.isArray(value) && holder.batchSize.length > 0);
  const given = sample instanceof NonTensorDataBase && !isWrapped ? new NonTensorData(value) : value;
  const entry = toEntry(given, sample instanceof NonTensorDataBase ? holder : NO_BATCH, path.slice(0, -1), key, {
    exact,
  });
  if (sample instanceof NonTensorDataBase) return entry;
  const [numbers, shape] = [numbersOf(entry), shapeAt(holder, key)];
  if (!numbers) throw wrongKind(path, entry, 'a tensor');
  if (!sameShape(numbers.shape, shape)) {
    throw new ShapeError(
      `${showKey(path)} has the shape ${showShape(shape)}, but its state has ${showShape(numbers.shape)}.`,
    );
  }
  return sample instanceof UnbatchedTensor ? new UnbatchedTensor(tensorOf(numbers, path)) : numbers;
}

/** Checkpoints in memory. */
export class StateMethods extends NodeWrapper {
  /**
   * The present values in a flat object, under keys joined by `.`. Later writes do not reach them, and the tensors are
   * the caller's: `tf.dispose(state)` frees them.
   */
  stateDict({ prefix = '' }: { prefix?: string } = {}): StateDict {
    const places = leafPlaces(nodeOf(this), prefix);
    const values = scoped(() => [...places.values()].map(stateOf));
    return Object.fromEntries([...places.keys()].map((name, i) => [name, values[i]]));
  }

  /** Writes a state dict into the entries, whose shapes it must have. Variables are assigned to. */
  loadStateDict(state: Readonly<Record<string, unknown>>, options: LoadStateOptions = {}): this {
    const { strict = true, assign = false, prefix = '' } = options;
    if (!isPlainObject(state))
      throw new InputTypeError('loadStateDict takes a state dict. For a tensordict, use update_.');
    const node = nodeOf(this);
    const places = leafPlaces(node, prefix);
    const names = Object.keys(state).filter((name) => name.startsWith(prefix));
    const absent = [...places.keys()].find((name) => !Object.hasOwn(state, name));
    const extra = names.find((name) => !places.has(name));
    if (strict && (absent ?? extra) !== undefined) {
      const problem =
        absent === undefined
          ? `has ${showKey([extra!])}, which the tensordict lacks. ${suggestKey(extra!, [...places.keys()])}`
          : `lacks ${showKey([absent])}. ${suggestKey(absent, names)}`;
      throw new KeyError(`The state dict ${problem} Pass {strict: false} to load the common keys.`);
    }
    Edit.run((edit) => {
      for (const [name, place] of places) {
        if (!Object.hasOwn(state, name)) continue;
        const [entry, { holder, key, path }] = [entryFor(place, state[name], !assign), place];
        if (assign) planPut(edit, node, path, entry);
        else planWrite(edit, holder, WHOLE, DenseNode.like(holder).add(key, entry), { path: path.slice(0, -1) });
      }
    });
    return this;
  }
}
