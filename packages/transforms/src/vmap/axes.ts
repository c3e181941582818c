import { FLATTEN, random, tf, tree } from '@tensorweave/backend';
import { TraceError } from '@tensorweave/host/internal';
import { tensorFields } from '../trace/trees.js';

/** An axis; `null` for none; or arrays and objects of those, laid out like the top of the tree that they describe. */
export type AxisSpec = number | null | readonly AxisSpec[] | { readonly [key: string]: AxisSpec };

/** A subtree that has one axis throughout. */
export interface Part {
  value: unknown;
  axis: number | null;
  /** How errors name it. */
  path: string;
}

/** A list of keys, or of such lists, which is mapped along its length. */
export const isKeyList = (value: unknown): value is unknown[] =>
  Array.isArray(value) &&
  !random.isKey(value) &&
  value.length > 0 &&
  value.every((item) => random.isKey(item) || isKeyList(item));

const isNumbers = (value: unknown): boolean =>
  ArrayBuffer.isView(value) ||
  (Array.isArray(value) &&
    !random.isKey(value) &&
    value.length > 0 &&
    value.every((item) => typeof item === 'number' || isNumbers(item)));

const hidesTensors = (value: unknown): boolean =>
  typeof value === 'object' &&
  value !== null &&
  !tree.partsOf(value) &&
  tensorFields(value).some((field) => !(field instanceof tf.Variable));

/** Refuses an argument that has an axis and looks like data, but that every example would get whole. */
export function requireMappable(args: readonly unknown[], inAxes: AxisSpec): void {
  args.forEach((value, i) => {
    if (typeof (typeof inAxes === 'object' ? (inAxes as AxisSpec[] | null)?.[i] : inAxes) !== 'number') return;
    const refuse = (problem: string): never => {
      throw new TraceError(`vmap: arguments[${i}] ${problem}, or give it the axis null.`);
    };
    if (isNumbers(value)) refuse('is an array of numbers, which is not mapped. Make it a tensor');
    if (hidesTensors(value)) refuse('holds tensors, but is not a tree. Give its class a [FLATTEN] method');
  });
}

export interface Division {
  parts: Part[];
  /** Builds the tree again from one value for each part. */
  join(values: unknown[]): unknown;
}

/** Divides a tree as `spec` says, down to its tensors, keys and containers. */
export function divide(root: unknown, rootSpec: AxisSpec, option: string, rootPath: string): Division {
  const parts: Part[] = [];
  const visit = (value: unknown, spec: AxisSpec | undefined, path: string): ((values: unknown[]) => unknown) => {
    const isAxis = spec === null || Number.isInteger(spec);
    const isPlain =
      (Array.isArray(value) && !random.isKey(value)) || (tree.isPlainObject(value) && !(FLATTEN in value));
    if (isAxis && (spec === null || !isPlain || (path !== rootPath && isKeyList(value)))) {
      const index = parts.push({ value, axis: spec as number | null, path }) - 1;
      return (values) => values[index];
    }
    const keys = isPlain ? Object.keys(value as object) : [];
    const fits =
      typeof spec === 'object' &&
      isPlain &&
      Object.keys(spec!).length === keys.length &&
      keys.every((key) => key in spec!);
    if (!isAxis && !fits) {
      throw new TraceError(
        `vmap: ${option} has ${JSON.stringify(spec)} for ${path}, which does not fit it. Give an axis, null, or one of those for each entry.`,
      );
    }
    const { children, rebuild } = tree.partsOf(value)!;
    const builders = keys.map((key, i) =>
      visit(
        children[i],
        isAxis ? spec : (spec as Record<string, AxisSpec>)[key],
        Array.isArray(value) ? `${path}[${key}]` : `${path}.${key}`,
      ),
    );
    return (values) => rebuild(builders.map((build) => build(values)));
  };
  // This refuses a tree that contains itself.
  tree.flatten(root);
  return { parts, join: visit(root, rootSpec, rootPath) };
}
