// What a class allows, as the tensordict package asks for it on construction and on every write.
import {
  type CreateOptions,
  defaultIsLeaf,
  fromDict,
  isNonTensor,
  isTensorCollection,
  KeyError,
  LeafStorage,
  type NonTensorDataBase,
  type RawEntry,
  ShapeError,
  UnbatchedTensor,
} from '@tensorweave/tensordict';
import {
  type Batch,
  checkNames,
  checkOptions,
  checkShape,
  CREATE_OPTIONS,
  describe,
  InputTypeError,
  isPlainObject,
  type RecordRules,
  type Shape,
  showKey,
  showShape,
  suggestKey,
} from '@tensorweave/tensordict/internal';
import type { Field } from './fields.js';
import { defaultValue, prepareValue } from './values.js';

export interface Declaration {
  fields: ReadonlyMap<string, Field>;
  frozen: boolean;
  /** Whether keys that are not declared are allowed. */
  open: boolean;
}

function describeEntry(entry: RawEntry): string {
  if (isNonTensor(entry)) return `non-tensor data (${describe((entry as NonTensorDataBase).toList())})`;
  return defaultIsLeaf(entry) ? 'a tensor' : describe(entry);
}

function entriesOf(source: object): Map<unknown, unknown> | undefined {
  if (isTensorCollection(source)) return new Map(source.keys().map((key) => [key, source.getEntry(key)]));
  return source instanceof Map ? new Map(source) : isPlainObject(source) ? new Map(Object.entries(source)) : undefined;
}

export class ClassRules implements RecordRules {
  readonly frozen: boolean;

  constructor(
    readonly declaration: Declaration,
    private readonly className: string,
  ) {
    this.frozen = declaration.frozen;
  }

  private show(key: string): string {
    return `The field ${showKey([key])} of ${this.className}`;
  }

  private undeclared(key: string): Error {
    return new KeyError(
      `${this.className} has no field ${showKey([key])}. ${suggestKey(key, [...this.declaration.fields.keys()])} ` +
        'Declare it, or use toTensorDict() for a tensordict that takes any key.',
    );
  }

  private batchFor(source: object, values: Map<unknown, unknown>, options: CreateOptions): Batch {
    const { batchSize, names, batchDims, autoBatchSize = batchDims !== undefined } = options;
    if (autoBatchSize) {
      const hasShape = ([key, value]: [unknown, unknown]): boolean =>
        Array.isArray(value) ? true : this.declaration.fields.get(key as string)?.kind !== 'nonTensor';
      return fromDict(new Map([...values].filter(hasShape)), options);
    }
    const own = batchSize === undefined && isTensorCollection(source) ? source : undefined;
    const size = checkShape(batchSize ?? own?.batchSize ?? []);
    return { batchSize: size, names: checkNames(names ?? own?.names, size) };
  }

  complete(source: object, options: CreateOptions = {}): [object, CreateOptions] {
    const values = entriesOf(source);
    if (!values || !isPlainObject(options)) {
      const got = describe(values ? options : source);
      throw new InputTypeError(
        `${this.className} takes its fields and options such as {batchSize: [32]}, but got ${got}.`,
      );
    }
    checkOptions(this.className, options, CREATE_OPTIONS);
    const { fields, open } = this.declaration;
    for (const [key, value] of values) {
      if (value === undefined) values.delete(key);
      else if (!open && !fields.has(key as string)) throw this.undeclared(String(key));
    }
    const batch = this.batchFor(source, values, options);
    const result = new Map<unknown, unknown>();
    for (const [key, field] of fields) {
      if (values.has(key)) result.set(key, prepareValue(field, key, values.get(key), batch));
      else if (field.presence === 'default') result.set(key, defaultValue(field, key, batch));
      else if (field.presence === 'required') {
        throw new KeyError(`${this.show(key)} is missing. Pass it, or declare it optional or with a default.`);
      }
    }
    for (const [key, value] of values) if (!result.has(key)) result.set(key, value);
    return [result, { batchSize: batch.batchSize, names: batch.names }];
  }

  prepare(key: string, value: unknown, batch: Batch): unknown {
    const field = this.declaration.fields.get(key);
    return field && value !== undefined ? prepareValue(field, key, value, batch) : value;
  }

  checkWrite(key: string, entry: RawEntry | undefined, batchSize: Shape): void {
    const field = this.declaration.fields.get(key);
    if (!field) {
      if (entry && !this.declaration.open) throw this.undeclared(key);
    } else if (!entry) {
      if (field.presence === 'optional') return;
      throw new KeyError(`${this.show(key)} is not optional, and cannot be removed. Use exclude or toTensorDict().`);
    } else {
      this.checkKind(key, field, entry);
      if (field.kind === 'tensor') this.checkTensor(key, field, entry as LeafStorage | UnbatchedTensor, batchSize);
    }
  }

  private checkKind(key: string, { kind, declared }: Field, entry: RawEntry): void {
    const [fits, wanted] =
      kind === 'tensor'
        ? [defaultIsLeaf(entry), 'a tensor']
        : kind === 'nonTensor'
          ? [isNonTensor(entry), 'non-tensor data']
          : declared.class
            ? [entry instanceof declared.class, `a ${declared.class.name}`]
            : [isTensorCollection(entry), 'a tensordict'];
    if (!fits) throw new InputTypeError(`${this.show(key)} holds ${wanted}, but got ${describeEntry(entry)}.`);
  }

  private checkTensor(key: string, field: Field, leaf: { dtype: string; shape: Shape }, batchSize: Shape): void {
    const { dtype, shape } = field.declared;
    const stored = leaf instanceof LeafStorage ? leaf.storedType : leaf.dtype;
    if (dtype && dtype !== leaf.dtype && dtype !== stored) {
      throw new InputTypeError(`${this.show(key)} has the dtype ${dtype}, but got ${stored}. Cast the value first.`);
    }
    const wanted = shape && (leaf instanceof UnbatchedTensor ? shape : [...batchSize, ...shape]);
    if (!wanted) return;
    if (
      wanted.length === leaf.shape.length &&
      wanted.every((size, dim) => (size ?? leaf.shape[dim]) === leaf.shape[dim])
    )
      return;
    const show = (dims: readonly (number | null)[]): string => showShape(dims.map((size) => size ?? 'any'));
    throw new ShapeError(
      `${this.show(key)} is declared as ${show(shape)} after the batch size ${showShape(batchSize)}, so it needs the ` +
        `shape ${show(wanted)}, but got ${showShape(leaf.shape)}. Reshape the value, or pass its batchSize.`,
    );
  }
}
