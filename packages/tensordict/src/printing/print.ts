import { checkInteger, checkOptions } from '@tensorweave/host/internal';
import { type Entry, isFreed } from '../core/entries.js';
import { showShape } from '../core/errors.js';
import { LazyNode } from '../core/lazy-node.js';
import { DictNode } from '../core/node.js';
import { isTensor, isVariable } from '../core/ownership.js';
import { shapeAt } from '../core/walk.js';
import { MetaData, NonTensorDataBase, NonTensorStack } from '../leaves/non-tensor.js';
import { UnbatchedTensor } from '../leaves/unbatched.js';

export interface PrintOptions {
  /** List the keys sorted, and not in the order of insertion. */
  sortKeys: boolean;
  /** Show the first values of non-tensor data. */
  showValues: boolean;
  /** The most characters of a non-tensor value. */
  maxValueLength: number;
  /** The most entries of one level. */
  maxEntries: number;
}

let current: PrintOptions = { sortKeys: false, showValues: true, maxValueLength: 60, maxEntries: 100 };

export function getPrintOptions(): PrintOptions {
  return { ...current };
}

/** Changes how every tensordict prints. Gives the old options, so that they can be put back. */
export function setPrintOptions(options: Partial<PrintOptions>): PrintOptions {
  checkOptions('setPrintOptions', options, Object.keys(current));
  const [old, next] = [current, { ...current, ...options }];
  checkInteger('maxValueLength', next.maxValueLength, 1);
  checkInteger('maxEntries', next.maxEntries, 1);
  current = next;
  return old;
}

/** JSON on one line, with no character that a terminal would act on. */
function quote(value: unknown): string {
  let text: string | undefined;
  try {
    text = JSON.stringify(value);
  } catch {
    // Cycles and bigints have no JSON, and are shown by their type below.
  }
  const escape = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return (text ?? `<${typeof value}>`).replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g, escape);
}

function showNonTensor(holder: DictNode, key: string, sample: NonTensorDataBase): string {
  const { showValues, maxValueLength } = current;
  const varies = sample instanceof NonTensorStack || (holder.isLazy && !(sample instanceof MetaData));
  const shape = varies ? `shape=${showShape(shapeAt(holder, key))}` : '';
  const name = varies ? 'NonTensorStack' : sample.constructor.name;
  if (!showValues || (varies && holder.isLazy)) return `${name}(${shape})`;
  const text = quote(sample instanceof NonTensorStack ? sample.values.slice(0, maxValueLength) : sample.toList());
  return `${name}(${shape && `${shape}, `}data=${text.length > maxValueLength ? `${text.slice(0, maxValueLength)}…` : text})`;
}

function showEntry(holder: DictNode, key: string, sample: Entry, indent: string): string {
  if (sample instanceof DictNode) return printNode(sample, indent);
  if (sample instanceof NonTensorDataBase) return showNonTensor(holder, key, sample);
  const [name, dtype] = isTensor(sample)
    ? [isVariable(sample) ? 'Variable' : 'Tensor', sample.dtype]
    : sample instanceof UnbatchedTensor
      ? ['UnbatchedTensor', sample.dtype]
      : ['Storage', sample.storedType];
  return `${name}(shape=${showShape(shapeAt(holder, key))}, dtype=${dtype}${isFreed(sample) ? ', disposed' : ''})`;
}

/** The structure of a level. No tensor is read, so it is cheap, and safe while tracing and after `dispose`. */
export function printNode(node: DictNode, indent = ''): string {
  const name = node.isLazy ? 'LazyStackedTensorDict' : node.kind?.prototype.constructor.name || 'TensorDict';
  const facts = [`batchSize=${showShape(node.batchSize)}`];
  if (node.names.some((dim) => dim !== null)) facts.push(`names=${showShape(node.names.map(quote))}`);
  if (node instanceof LazyNode) facts.push(`stackDim=${node.stackDim}`);
  if (node.lock === 'own') facts.push('locked');
  if (node.isDisposed) facts.push('disposed');
  const keys = current.sortKeys ? node.keys().sort() : node.keys();
  const inner = `${indent}  `;
  const lines = keys.slice(0, current.maxEntries).map((key) => {
    const label = /^[\p{L}_$][\p{L}\p{N}_$]*$/u.test(key) ? key : quote(key);
    return `${inner}${label}: ${showEntry(node, key, node.peek(key)!, inner)}\n`;
  });
  if (keys.length > lines.length) lines.push(`${inner}… ${keys.length - lines.length} more\n`);
  return `${name}(${facts.join(', ')}) {${lines.length > 0 ? `\n${lines.join('')}${indent}` : ''}}`;
}
