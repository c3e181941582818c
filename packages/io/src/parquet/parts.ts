// A column's nesting, which gives both its type and the way to join its leaves into rows.
import type { SchemaElement, SchemaTree } from 'hyparquet';
import { DamageError } from '../core/errors.js';
import { checkLimit } from '../core/limits.js';
import { structType } from '../stored/declared-columns.js';
import { scalar, type FieldType } from '../stored/tree.js';
import { meaningOf, type Meaning } from './leaves.js';
import { checkShreddedType } from './variant.js';

interface Levels {
  /** The lowest definition level at which this is no gap. */
  readonly defined: number;
  /** The number of lists around it. */
  readonly repeats: number;
}

export interface LeafPart extends Levels, Meaning {
  readonly kind: 'leaf';
  readonly element: SchemaElement;
}

export type Part =
  | LeafPart
  | (Levels & { readonly kind: 'list'; readonly item: Part })
  | (Levels & { readonly kind: 'struct' | 'variant'; readonly fields: readonly (readonly [string, Part])[] });

const annotationOf = ({ element }: SchemaTree): string | undefined =>
  element.logical_type?.type ?? element.converted_type;

/** A repeated field is the item of its list, unless it only wraps that: see "Backward-compatibility rules" in the format. */
function listOf(repeated: SchemaTree, outer: Levels, inVariant: boolean, listName?: string): Part {
  const inner = { defined: outer.defined + 1, repeats: outer.repeats + 1 };
  const { children, element } = repeated;
  const isWrapper =
    listName !== undefined &&
    children.length === 1 &&
    children[0].element.repetition_type !== 'REPEATED' &&
    !['array', `${listName}_tuple`].includes(element.name);
  return {
    ...outer,
    kind: 'list',
    item: isWrapper
      ? partOf(children[0], inner, inVariant)
      : contentOf(repeated, inner, inVariant, listName !== undefined),
  };
}

function contentOf(node: SchemaTree, levels: Levels, inVariant: boolean, isItem = false): Part {
  const { element, children, path } = node;
  checkLimit('depth', path.length / 2, `it nests ${path.length / 2} levels deep`);
  if (children.length === 0) {
    if (!element.type) throw new DamageError('a field has no type');
    const isEncoded = inVariant && (element.name === 'metadata' || element.name === 'value');
    if (inVariant && !isEncoded) checkShreddedType(element);
    return { ...levels, ...(isEncoded ? { field: scalar('json') } : meaningOf(element)), kind: 'leaf', element };
  }
  const annotation = annotationOf(node);
  // A map is a list of its entries, which old writers mark in its place.
  const isList = annotation === 'LIST' || annotation === 'MAP' || (annotation === 'MAP_KEY_VALUE' && !isItem);
  if (isList && children.length === 1 && children[0].element.repetition_type === 'REPEATED')
    return listOf(children[0], levels, inVariant, element.name);
  const isVariant = annotation === 'VARIANT';
  const fields = children.map((child) => [child.element.name, partOf(child, levels, inVariant || isVariant)] as const);
  return { ...levels, kind: isVariant ? 'variant' : 'struct', fields };
}

export function partOf(node: SchemaTree, outer: Levels = { defined: 0, repeats: 0 }, inVariant = false): Part {
  const { repetition_type: repetition } = node.element;
  if (repetition === 'REPEATED') return listOf(node, outer, inVariant);
  return contentOf(node, { ...outer, defined: outer.defined + (repetition === 'REQUIRED' ? 0 : 1) }, inVariant);
}

export function leavesOf(part: Part): LeafPart[] {
  if (part.kind === 'leaf') return [part];
  return part.kind === 'list' ? leavesOf(part.item) : part.fields.flatMap(([, field]) => leavesOf(field));
}

export function typeOfPart(part: Part): FieldType {
  if (part.kind === 'leaf') return part.field;
  if (part.kind === 'list') return { kind: 'list', item: typeOfPart(part.item) };
  if (part.kind === 'variant') return scalar('json');
  return structType(part.fields.map(([name, field]) => [name, typeOfPart(field)]));
}
