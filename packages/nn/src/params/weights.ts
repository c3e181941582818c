// Finds the weights of anything, and names them by position, so that two networks built alike get the same keys.
import type { LayerVariable } from '@tensorflow/tfjs-layers';
import { tf, tree } from '@tensorweave/backend';
import { shortName } from '@tensorweave/backend/internal';
import { InputError, InputTypeError } from '@tensorweave/host/internal';
import { isTensorCollection, TensorDict, unravelKeyToTuple } from '@tensorweave/tensordict';
import type { Regularized } from '../core/regularizers.js';
import { awaitsWeights, buildIfPossible, isLayer, isModel, type Layer, layersOfFunctions } from '../networks/layers.js';

/** A module, layer, model, distribution, bijector, tensordict, compiled circuit or variable, or any holder of those. */
export type WeightOwner = object;

/** The method by which an object names the parts that have its weights, where its fields would not do. */
export const PARTS: unique symbol = Symbol('parts');

/** Where a weight is read from while a network runs. */
export type Place =
  | { kind: 'layer'; layer: Layer; weight: LayerVariable }
  | { kind: 'entry'; td: TensorDict; key: string[] }
  | { kind: 'field'; holder: Record<string, unknown>; name: string }
  /** Read by code that holds the variable itself, so that nothing can stand in for it. */
  | { kind: 'fixed' };

export interface Weight {
  /** The first of its names. */
  path: string[];
  /** A variable, or inside `withParams` the tensor that stands in for it. */
  value: tf.Tensor;
  places: Place[];
}

/** The tensors that `withParams` has put in fields and entries, which therefore still count as weights. */
export const standIns = new WeakSet<object>();

const isWeight = (value: unknown): value is tf.Tensor => value instanceof tf.Variable || standIns.has(value as object);

class Search {
  readonly weights = new Map<object, Weight>();
  /** Layers and ensembles, but no model, whose layers are listed. */
  readonly regularized: Regularized[] = [];
  /** What functions and sets hold. It is searched last, so that a weight that is also held directly gets its name from there. */
  readonly indirect: [holder: object, path: string[]][] = [];
  private readonly seen = new Set<object>();

  constructor(private readonly onUnbuilt: (layer: Layer) => void) {}

  /** `inInstance` says whether a class instance holds the value, whose methods will look it up on each call. */
  visit(value: unknown, path: string[], inInstance: boolean, place: Place = { kind: 'fixed' }): void {
    if (typeof value === 'function' || value instanceof Set) return this.postpone(value, path);
    if (typeof value !== 'object' || value === null) return;
    if (isWeight(value)) return this.add(value, path, place);
    if (value instanceof tf.Tensor || ArrayBuffer.isView(value) || this.seen.has(value)) return;
    this.seen.add(value);
    if (value instanceof tf.Optimizer) return;
    if (isLayer(value)) return this.visitLayer(value, path);
    if (isTensorCollection(value)) return this.visitEntries(value, path);
    if ('calculateLosses' in value) this.regularized.push(value as Regularized);
    if (PARTS in value) return this.visit((value[PARTS] as () => object)(), path, false);
    // A compiled circuit keeps its state private, and lists its variables.
    if (!Object.hasOwn(value, 'variables') && 'variables' in value) return this.visit(value.variables, path, false);
    const isMap = value instanceof Map;
    const isHeld = !isMap && (inInstance || !(Array.isArray(value) || tree.isPlainObject(value)));
    const holder = value as Record<string, unknown>;
    for (const [name, field] of isMap ? value : Object.entries(value)) {
      if (typeof field !== 'object' && typeof field !== 'function') continue;
      this.visit(field, [...path, String(name)], isHeld, isHeld ? { kind: 'field', holder, name } : undefined);
    }
  }

  private postpone(holder: object, path: string[]): void {
    if (this.seen.has(holder)) return;
    this.seen.add(holder);
    const held = holder instanceof Set ? [...holder] : layersOfFunctions.get(holder);
    if (held) this.indirect.push([held, path]);
  }

  private visitLayer(layer: Layer, path: string[]): void {
    if (isModel(layer)) {
      const inner = layer.layers.filter((each) => each.getClassName() !== 'InputLayer');
      return inner.forEach((each, i) => this.visit(each, [...path, String(i)], false));
    }
    buildIfPossible(layer);
    if (awaitsWeights(layer)) return this.onUnbuilt(layer);
    this.regularized.push(layer);
    const counts = new Map<string, number>();
    // In the order of creation, which freezing a weight does not change.
    for (const weight of layer.weights.toSorted((a, b) => a.id - b.id)) {
      const name = shortName(weight);
      const count = counts.get(name) ?? 0;
      counts.set(name, count + 1);
      this.add(weight.read(), [...path, count ? `${name}_${count}` : name], { kind: 'layer', layer, weight }, weight);
    }
  }

  private visitEntries(td: TensorDict, path: string[]): void {
    for (const nested of td.keys({ includeNested: true, leavesOnly: true })) {
      const [key, entry] = [unravelKeyToTuple(nested), td.getEntry(nested)];
      if (isWeight(entry)) this.add(entry, [...path, ...key], { kind: 'entry', td, key });
    }
  }

  private add(value: tf.Tensor, path: string[], place: Place, identity: object = value): void {
    const known = this.weights.get(identity);
    if (known) known.places.push(place);
    else this.weights.set(identity, { path: path.length > 0 ? path : ['value'], value, places: [place] });
  }
}

function refuseUnbuilt(layer: Layer): never {
  throw new InputError(`The layer "${layer.name}" has no weights yet. Give it an inputShape, or run it once first.`);
}

function search(owner: WeightOwner, onUnbuilt: (layer: Layer) => void): Search {
  if ((typeof owner !== 'object' || owner === null) && !layersOfFunctions.has(owner)) {
    throw new InputTypeError(`Expected a module, a layer or something else that has weights, but got ${typeof owner}.`);
  }
  const found = new Search(onUnbuilt);
  found.visit(owner, [], false);
  for (const [holder, path] of found.indirect) found.visit(holder, path, false);
  return found;
}

/** Each weight once, however often it is shared. */
export function weightsOf(owner: WeightOwner): Weight[] {
  return [...search(owner, refuseUnbuilt).weights.values()];
}

/** The variables that exist by now, and the parts that may put a penalty on them, each once. */
export function survey(owner: WeightOwner): { variables: tf.Variable[]; regularized: Regularized[] } {
  const { weights, regularized } = search(owner, () => {});
  const values = new Set([...weights.values()].map(({ value }) => value));
  return { variables: [...values].filter((value) => value instanceof tf.Variable), regularized };
}

/** The trainable variables that exist by now, each once and lent: the list to give an optimizer. */
export function trainableVariables(owner: WeightOwner): tf.Variable[] {
  return survey(owner).variables.filter(({ trainable }) => trainable);
}

/** The terms that the regularizers in `owner` add to a loss. */
export function penaltiesOf(owner: WeightOwner): tf.Tensor[] {
  return survey(owner).regularized.flatMap((part) => part.calculateLosses());
}

/** A tensordict with `valueOf` each weight under its name. */
export function tabulate(
  weights: readonly Weight[],
  valueOf: (weight: Weight, index: number) => tf.Tensor,
): TensorDict {
  return new TensorDict(new Map(weights.map((weight, index) => [weight.path, valueOf(weight, index)])));
}
