import { crc32 } from 'node:zlib';
import { byteLengthOf, isShape } from '@tensorweave/host';
import { DataError, showShape } from '@tensorweave/host/internal';
import { encodeUtf8, viewOf, type ByteSource } from '../core/bytes.js';
import { showKey } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import type { Format } from '../formats/format.js';
import { writeContent } from '../fs/content.js';
import type { Json } from '../json/parser.js';
import { asObject, parseJsonObject, toPlain } from '../json/values.js';
import { blocksOf, checkShape, sourceLeaf } from '../stored/arrays.js';
import { batchSizeOf, parseNames } from '../stored/batch-size.js';
import { entryCounter } from '../stored/keys.js';
import { repeatValue, stackOf, stackValues } from '../stored/stack.js';
import { group, type ArrayLeaf, type Container, type Key, type Stored } from '../stored/tree.js';
import { record } from '../zip/write.js';
import { checksumField, verifyChecksum } from './checksum.js';
import { parseTorchDType } from './names.js';
import { jsonOf } from './write-layout.js';

const LEVEL_FIELDS = ['cls', 'cls_metadata', 'leaves', 'non_tensors', 'size'];
const METADATA = 'its metadata';

/** The tree of a consolidated file: all tensor bytes, then JSON, then the JSON's length. */
export function readConsolidated(source: ByteSource, verify = true): Container {
  const length = Number(viewOf(source.read(source.size - 8, 8)).getBigUint64(0, true));
  const dataSize = source.size - 8 - length;
  if (dataSize < 0) throw new DataError('it is cut off, or is not a consolidated file.');
  checkLimit('jsonBytes', length, `${METADATA} has ${length} bytes`);
  if (verify) verifyChecksum(source);
  const count = entryCounter();
  let end = 0;

  const readLeaf = (field: Json, key: Key): ArrayLeaf => {
    const [type, size, ...range] = Array.isArray(field) ? field : [];
    const [dtype, shape] = [parseTorchDType(type, showKey(key)), checkShape(size, showKey(key))];
    if (!isShape(range) || range[1] - range[0] - range[2] !== byteLengthOf(dtype, shape)) {
      throw new DataError(`the bytes of ${showKey(key)} do not match its shape ${showShape(shape)}.`);
    }
    if (range[1] - range[2] > dataSize) throw new DataError(`it is cut off in ${showKey(key)}.`);
    end = Math.max(end, range[1]);
    return sourceLeaf(source, range[0], dtype, shape);
  };

  const readLevel = (level: Map<string, Json>, key: Key): Stored => {
    const [settings, leaves, nonTensors] = ['cls_metadata', 'leaves', 'non_tensors'].map((name) =>
      asObject(level.get(name), METADATA),
    );
    const isValues = level.get('cls') === 'NonTensorStack';
    const entries = new Map<string, Stored>();
    const add = (name: string, read: (key: Key) => Stored): void => {
      if (!isValues) count([...key, name]);
      entries.set(name, read([...key, name]));
    };
    for (const [name, field] of leaves) add(name, (leafKey) => readLeaf(field, leafKey));
    for (const [name, field] of nonTensors) {
      if (!Array.isArray(field) || field.length < 2)
        throw new DataError(`${METADATA} is damaged at ${showKey([...key, name])}.`);
      const value = toPlain(field[0]);
      add(name, (leafKey) => ({
        kind: 'shared',
        value: isValues ? repeatValue(value, checkShape(field[1], showKey(leafKey))) : value,
      }));
    }
    for (const [name, field] of level) {
      if (!LEVEL_FIELDS.includes(name)) add(name, (levelKey) => readLevel(asObject(field, METADATA), levelKey));
    }
    if (!isValues && level.get('cls') !== 'LazyStackedTensorDict') {
      const batchSize = checkShape(settings.get('batch_size'), METADATA);
      return { ...group(entries, batchSize), names: parseNames(settings.get('names'), batchSize) };
    }
    const members = Array.from({ length: entries.size }, (_, i) => {
      const member = entries.get(String(i));
      if (!member) throw new DataError(`${showKey([...key, String(i)])} is missing from its stack.`);
      return member;
    });
    if (!isValues) return stackOf(settings.get('stack_dim'), members, METADATA);
    const parts = members.map((member) =>
      member.kind === 'values' ? member.values : member.kind === 'shared' ? member.value : null,
    );
    return { kind: 'values', values: stackValues(parts, Number(settings.get('stack_dim'))) };
  };

  const root = readLevel(parseJsonObject(source.read(dataSize, length), METADATA), []);
  if (dataSize > end) throw new DataError(`it has ${dataSize - end} bytes that belong to no tensor.`);
  if (root.kind === 'group' || root.kind === 'stack') return root;
  throw new DataError('it holds non-tensor data, not a tensordict.');
}

/** The bytes of a consolidated file, in pieces. */
export async function* consolidatedPieces(root: Container): AsyncGenerator<Uint8Array> {
  const arrays: [ArrayLeaf, padding: number][] = [];
  let position = 0;
  const levelOf = (
    cls: string,
    settings: object,
    entries: Iterable<readonly [string, Stored]>,
    batchSize: readonly number[],
    key: Key,
  ): object => {
    const [leaves, nonTensors] = [new Map<string, unknown>(), new Map<string, unknown>()];
    const level = new Map<string, unknown>(
      Object.entries({ cls, non_tensors: nonTensors, leaves, cls_metadata: { ...settings, is_locked: false } }),
    );
    for (const [name, child] of entries) {
      if (child.kind === 'array') {
        const size = byteLengthOf(child.dtype, child.shape);
        const padding = (8 - (size % 8)) % 8;
        leaves.set(name, [`torch.${child.dtype}`, child.shape, position, (position += size + padding), padding]);
        arrays.push([child, padding]);
      } else if (child.kind === 'shared') {
        jsonOf(child.value, [...key, name]); // so that an error names the key
        nonTensors.set(name, [child.value, batchSize, null]);
      } else if (LEVEL_FIELDS.includes(name))
        throw new DataError(`the key ${showKey([...key, name])} is reserved in this format. Rename it.`);
      else level.set(name, describe(child, batchSize, [...key, name]));
    }
    return level;
  };
  const describe = (node: Stored, outerSize: readonly number[], key: Key): object => {
    if (node.kind === 'group') {
      const batchSize = batchSizeOf(node);
      const settings = { device: null, names: node.names ?? batchSize.map(() => null), batch_size: batchSize };
      return levelOf('TensorDict', settings, node.entries, batchSize, key);
    }
    if (node.kind === 'stack') {
      return levelOf(
        'LazyStackedTensorDict',
        { stack_dim: node.dim, stack_dim_name: null },
        Object.entries(node.members),
        [],
        key,
      );
    }
    const rows = (node.kind === 'values' ? node.values : []).map((value): Stored =>
      outerSize.length > 1 ? { kind: 'values', values: value as unknown[] } : { kind: 'shared', value },
    );
    return levelOf(
      'NonTensorStack',
      { stack_dim: 0, stack_dim_name: null },
      Object.entries(rows),
      outerSize.slice(1),
      key,
    );
  };

  const json = encodeUtf8(jsonOf(describe(root, [], []), []));
  let sum = 0;
  // An empty array without a buffer resets the sum in Node 20.
  const summed = (bytes: Uint8Array): Uint8Array => (bytes.length > 0 && (sum = crc32(bytes, sum)), bytes);
  for (const [leaf, padding] of arrays) {
    for await (const block of blocksOf(leaf)) yield summed(block);
    yield summed(new Uint8Array(padding));
  }
  yield summed(json.subarray(0, -1));
  const field = checksumField(sum);
  yield* [field, json.subarray(-1), record([8, json.length + field.length])];
}

export const consolidated: Format = {
  keepsStacks: true,
  open: async ({ source, verify }) => ({ root: readConsolidated(source, verify) }),
  write: (root, staged) => writeContent(staged, consolidatedPieces(root)),
};
