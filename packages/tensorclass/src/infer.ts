// Classes whose fields are read off values.
import { defaultIsLeaf, isTensorCollection } from '@tensorweave/tensordict';
import { isPlainObject, isTensor } from '@tensorweave/tensordict/internal';
import { defineClass, type Family } from './define.js';
import { type Field, nested, nonTensor, tensor } from './fields.js';
import type { AnyClass } from './types.js';

function isNumbers(value: unknown): boolean {
  return Array.isArray(value)
    ? value.length > 0 && value.every((item) => typeof item === 'number' || (Array.isArray(item) && isNumbers(item)))
    : ArrayBuffer.isView(value);
}

function fieldFor(value: unknown): Field {
  if (defaultIsLeaf(value) || isNumbers(value)) return tensor();
  const isLevel =
    isPlainObject(value) && Object.values(value).some((item) => isTensor(item) || isTensorCollection(item));
  if (isLevel || isTensorCollection(value)) return nested();
  return value === undefined ? nonTensor({ optional: true }) : nonTensor();
}

const classes = new WeakMap<object, Map<string, AnyClass>>();

/** The same fields give the same class, so that instances can be stacked, and `jit` traces once. */
export function inferClass(family: Family, open: boolean, values: [string, unknown][], model?: Family): AnyClass {
  const fields = values.map(([key, value]) => [key, fieldFor(value)] as const);
  const signature = JSON.stringify(fields.map(([key, { kind, presence }]) => [key, kind, presence]));
  const known = classes.get(model ?? family) ?? new Map<string, AnyClass>();
  classes.set(model ?? family, known);
  if (!known.has(signature)) {
    known.set(signature, defineClass(family, open, Object.fromEntries(fields), { allowMethodNames: true }, model));
  }
  return known.get(signature)!;
}
