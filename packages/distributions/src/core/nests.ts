import { tree } from '@tensorweave/backend';

/**
 * Walks a nest of arrays and objects down to what `isLeaf` accepts, in step with `others`, and gives the nest of what
 * `visit` returns. A part that one of the others lacks arrives as `undefined`.
 */
export function mapNest<Leaf>(
  nest: unknown,
  isLeaf: (value: unknown) => value is Leaf,
  visit: (leaf: Leaf, others: unknown[], path: string) => unknown,
  others: unknown[] = [],
  path = '',
): unknown {
  if (isLeaf(nest)) return visit(nest, others, path);
  const descend = (child: unknown, key: string | number): unknown => {
    const below = others.map((other) => (other as Record<string | number, unknown> | undefined)?.[key]);
    return mapNest(child, isLeaf, visit, below, path ? `${path}.${key}` : String(key));
  };
  if (Array.isArray(nest)) return nest.map(descend);
  if (!tree.isPlainObject(nest)) return nest;
  return Object.fromEntries(Object.entries(nest).map(([key, child]) => [key, descend(child, key)]));
}
