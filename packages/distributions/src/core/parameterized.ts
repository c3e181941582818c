import { FLATTEN, isTracing, ops, tf, tidy, tree } from '@tensorweave/backend';
import { InputError, InputTypeError, unknownNames } from '@tensorweave/host/internal';
import { canReadAtOnce, isInsideScope, nextTensorId } from '@tensorweave/backend/internal';
import type { AxisChange, NodeParts } from '@tensorweave/backend';
import { aligning, expanding } from './batch-maps.js';
import type { BatchMap } from './batch-maps.js';
import { isTemporary, withOwnHandles } from './ownership.js';
import { hasPrivateMembers } from './private-members.js';
import { PropertyCache } from './property-cache.js';
import { toParameter } from './parameters.js';
import type { ParameterSpec, Validated } from './parameters.js';
import { broadcastShapes, leading, sameShape, show, trailing } from './shapes.js';
import type { Shape } from './shapes.js';

type Part = tf.Tensor | Parameterized;
const isPart = (value: unknown): value is Part => value instanceof tf.Tensor || value instanceof Parameterized;
const shapeOf = (part: Part): Shape => (part instanceof Parameterized ? part.batchShape : part.shape);

/** How the fields of an object relate to its batch. It holds no tensor. */
interface Layout {
  /** By parameter or field: how many trailing axes of it (of its batch shape, for a part) are not batch axes. */
  ranks: Record<string, number>;
  /** Set when the subclass states its batch shape. */
  batchShape?: Shape;
}

/** Under a symbol, so that neither `tf.tidy` nor the list of fields sees it. */
const STATE = Symbol('state');
const newState = (layout: Layout) => ({
  layout,
  firstOwnedId: nextTensorId(),
  cache: new PropertyCache(),
  batchShape: undefined as Shape | undefined,
});

/**
 * What distributions and bijectors share: their fields make them a tree, give the batch shape, and are freed by
 * `dispose`. Parameters are kept as given and all else is computed on each call, so a `tf.Variable` stays live.
 */
export abstract class Parameterized {
  /** The parameters that `hold` took, not broadcast. */
  protected readonly given: Record<string, tf.Tensor> = {};
  private [STATE]: ReturnType<typeof newState>;

  static {
    // Enumerable, so that tf.dispose finds the derived properties too.
    Object.defineProperty(this.prototype, 'lentTensors', {
      enumerable: true,
      get(this: Parameterized) {
        return this[STATE]?.cache.tensors;
      },
    });
  }

  protected constructor(batchShape?: Shape) {
    this[STATE] = newState({ ranks: {}, batchShape });
  }

  /** How many trailing axes of a tensor in an ordinary field are not batch axes. */
  protected fieldRank(): number {
    return 0;
  }

  /** The shape of the array of independent members that this object stands for. */
  get batchShape(): Shape {
    const state = this[STATE];
    return state.layout.batchShape ?? (state.batchShape ??= this.broadcastParts());
  }

  /** Frees the tensors that this object made or took a handle on. The caller's tensors and variables stay. */
  dispose(): void {
    const { firstOwnedId } = this[STATE];
    const free = (value: unknown): void => {
      if (value instanceof tf.Tensor) {
        if (value.id > firstOwnedId && !(value instanceof tf.Variable)) value.dispose();
        return;
      }
      if (value instanceof Parameterized) {
        if (value[STATE].firstOwnedId < firstOwnedId) return;
        tf.dispose(value[STATE].cache.tensors);
      }
      tree.partsOf(value)?.children.forEach(free);
    };
    free(this);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  [FLATTEN](): NodeParts<this> {
    const fields = this.listFields();
    const keys = fields.map(([key]) => key);
    // A subclass in JavaScript may state its batch shape as a field, which must change with the batch.
    const layout = { ...this[STATE].layout, ...(Object.hasOwn(this, 'batchShape') && { batchShape: this.batchShape }) };
    const prototype = Object.getPrototypeOf(this) as object;
    const build = (children: unknown[], batchShape: Shape | undefined): this => {
      if (hasPrivateMembers(this)) {
        throw new InputTypeError(
          `${this.className} has #private members, so at, expand, jit and vmap cannot copy it. Make them ordinary ` +
            'fields and methods (`private` in TypeScript), or build the object inside the transformed function.',
        );
      }
      const copy = Object.create(prototype) as this;
      copy[STATE] = newState({ ...layout, batchShape });
      keys.forEach((key, i) => {
        const value = withOwnHandles(children[i]);
        // A class field may shadow a getter, such as `isReparameterized`, which an assignment cannot do.
        if (key in prototype) Object.defineProperty(copy, key, { value, enumerable: true, writable: true });
        else (copy as Record<string, unknown>)[key] = value;
      });
      return copy;
    };
    const rebuild = (children: unknown[], change?: AxisChange): this => {
      if (!change || tree.leaves(children).length === 0) return build(children, layout.batchShape);
      const { kind, axis, size } = change;
      if (kind === 'removed') return build(children, layout.batchShape?.toSpliced(axis, 1));
      return tidy(() => {
        const batched = build(children, layout.batchShape?.toSpliced(axis, 0, size));
        return axis === 0 ? batched.alignFirstAxis() : batched;
      });
    };
    const expanded = (): this => tidy(() => this.mapBatch(expanding(this.batchShape)));
    return {
      children: fields.map(([, value]) => value),
      meta: { keys, layout },
      rebuild,
      expanded,
      batchRank: () => this.batchShape.length,
    };
  }

  /** The class's name, for messages. */
  protected get className(): string {
    return this.constructor.name;
  }

  /** In a constructor: checks the arguments that `specs` names, and keeps them in `given`. */
  protected hold(args: Validated | undefined, specs: Record<string, ParameterSpec>): void {
    this.whileConstructing(() => {
      for (const [name, spec] of Object.entries(specs)) {
        const passed = (args as Record<string, unknown> | undefined)?.[name];
        const value = passed === undefined ? spec.fallback : passed;
        this.given[name] = tf.tidy(() => toParameter(`${this.className}: ${name}`, value, spec, args?.validate));
        this[STATE].layout.ranks[name] = spec.rank ?? 0;
      }
    });
  }

  /**
   * In a constructor: keeps a copy of other distributions or bijectors in the field `name`, which the class declares
   * with `declare`. The last `rank` axes of their batch shape are not batch axes of this object.
   */
  protected holdPart(name: string, part: object, rank = 0): void {
    this.whileConstructing(() => {
      Object.assign(this, { [name]: withOwnHandles(part) });
      if (part instanceof Parameterized && isTemporary(part)) part.dispose();
      this[STATE].layout.ranks[name] = rank;
    });
  }

  /**
   * In the constructor of `owner`: refuses an argument other than `names` and `validate`, since a misspelt optional one
   * would silently get its default. A subclass may pass on arguments of its own.
   */
  protected allowOnly(owner: object, args: object | undefined, names: readonly string[]): void {
    if (this.constructor !== owner || args === undefined) return;
    const expected = `{ ${names.join(', ')} }`;
    if (typeof args !== 'object' || args === null || args instanceof tf.Tensor)
      this.refuse(`pass one object, ${expected}.`);
    const unknown = unknownNames(args, names).find((name) => name !== 'validate');
    if (unknown !== undefined) this.refuse(`there is no argument ${unknown}. It takes ${expected}.`);
  }

  /** In a constructor: frees what is held so far, and throws. */
  protected refuse(problem: string): never {
    this.dispose();
    throw new InputError(`${this.className}: ${problem}`);
  }

  /** In a constructor: refuses unless `holds` is true everywhere. Tensors are read only under `validate`. */
  protected require(args: Validated, names: string[], problem: string, holds: () => tf.Tensor): void {
    const plain = names.every((name) => !((args as Record<string, unknown>)[name] instanceof tf.Tensor));
    if (isTracing() || !((plain && canReadAtOnce()) || args.validate)) return;
    if (!tf.tidy(() => holds().dataSync().every(Boolean))) this.refuse(problem);
  }

  /** A derived property. Inside `tidy` or a gradient it belongs to that scope; elsewhere this object frees it. */
  protected lend(name: string, compute: () => tf.Tensor): tf.Tensor {
    return isInsideScope() ? compute() : this[STATE].cache.lend(name, tree.leaves(this), compute);
  }

  /** A parameter, or what `compute` derives, with the whole batch shape before its last `rank` axes. */
  protected property(name: string, compute = () => this.given[name], rank = this.rankOf(name)): tf.Tensor {
    return this.lend(name, () => {
      const value = compute();
      const shape = [...this.batchShape, ...trailing(value.shape, rank)];
      return sameShape(value.shape, shape) ? value : ops.broadcastTo(value, shape);
    });
  }

  /** A copy with `map` applied to every parameter, nested ones too. Call it inside `tidy`. */
  protected mapBatch(map: BatchMap, innerRank = 0): this {
    const hasTensors = tree.leaves(this).length > 0;
    if (map.selects && this.batchShape.length <= innerRank) return withOwnHandles(this);
    if (map.selects && !hasTensors) throw new InputError(`${this.className}: its batch has no tensors to index.`);
    const copy = this[FLATTEN]().rebuild(
      this.mapParts((part, rank) =>
        part instanceof Parameterized ? part.mapBatch(map, innerRank + rank) : map.tensor(part, innerRank + rank),
      ),
    );
    const { layout } = copy[STATE];
    if (layout.batchShape && hasTensors) layout.batchShape = map.shape(layout.batchShape, innerRank);
    return copy;
  }

  private rankOf(name: string, part?: Part): number {
    return this[STATE].layout.ranks[name] ?? (part instanceof tf.Tensor ? this.fieldRank() : 0);
  }

  private listFields(): [key: string, value: unknown][] {
    return Object.entries(this).filter(([key]) => key !== 'batchShape');
  }

  /** The values of the fields, with each tensor, distribution and bijector replaced by what `visit` gives. */
  private mapParts(visit: (part: Part, rank: number, name: string) => Part): unknown[] {
    const mapField = (name: string, value: unknown): unknown => {
      const { leaves, structure } = tree.flatten(value, isPart);
      const mapped = leaves.map((part) => visit(part, this.rankOf(name, part), name));
      return mapped.every((part, i) => part === leaves[i]) ? value : tree.unflatten(structure, mapped);
    };
    return this.listFields().map(([key, value]) =>
      key === 'given'
        ? Object.fromEntries(Object.entries(this.given).map(([name, tensor]) => [name, mapField(name, tensor)]))
        : mapField(key, value),
    );
  }

  private partShapes(): { name: string; shape: Shape }[] {
    const found: { name: string; shape: Shape }[] = [];
    this.mapParts((part, rank, name) => {
      found.push({ name, shape: leading(shapeOf(part), rank) });
      return part;
    });
    return found;
  }

  private broadcastParts(): Shape {
    const parts = this.partShapes();
    const shape = broadcastShapes(...parts.map((part) => part.shape));
    if (shape) return shape;
    const listed = parts.map((part) => `${part.name} ${show(part.shape)}`).join(', ');
    throw new InputError(`${this.className}: the batch shapes of ${listed} do not broadcast. Reshape them to agree.`);
  }

  private alignFirstAxis(): this {
    const stated = this[STATE].layout.batchShape;
    const ranks = stated ? [stated.length] : this.partShapes().map((part) => part.shape.length);
    return this.mapBatch(aligning(Math.max(1, ...ranks)));
  }

  /** Runs a step of a constructor and checks the batch shapes. A constructor that throws leaves no tensor behind. */
  private whileConstructing(step: () => void): void {
    try {
      step();
      this[STATE].batchShape = undefined;
      if (!this[STATE].layout.batchShape) this.broadcastParts();
    } catch (error) {
      this.dispose();
      throw error;
    }
  }
}
