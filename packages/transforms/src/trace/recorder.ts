import { tf } from '@tensorweave/backend';
import type { RandomKey } from '@tensorweave/backend';
import { nextTensorId, share, tracedKey, valuesOf, variablesByName, withTracer } from '@tensorweave/backend/internal';
import type { HostValues, Operation, Observer } from '@tensorweave/backend/internal';
import { TraceError } from '@tensorweave/host/internal';
import type { Node, Value } from './graph.js';

/** Results up to this size that come from constants alone become constants. */
const FOLD_LIMIT = 1024;

/** The kernels whose results have shapes that depend on the values of their inputs. */
const SHAPED_BY_VALUES =
  /^(Unique|NonMaxSuppression|Sparse(FillEmptyRows|Reshape|Segment)|Ragged|String(NGrams|Split))/;

/** The origin of what only unseeded draws decide. It may be read, at the price of the trace. */
const DRAWN = 'a draw';

function constantOf(tensor: tf.Tensor): Value {
  const { shape, dtype } = tensor;
  if (dtype === 'string') return { shape, dtype, constant: withTracer(undefined, () => tensor.dataSync<'string'>()) };
  const values: HostValues = withTracer(undefined, () => valuesOf(tensor));
  const first = values[0] ?? 0;
  return { shape, dtype, constant: values.every((value: number) => Object.is(value, first)) ? first : values.slice() };
}

/** Builds a graph from the operations that a function runs on real tensors. */
export class Recorder implements Observer {
  readonly nodes: Node[] = [];
  /** The tensors that the function took from outside its arguments, and the inputs that stand for them. */
  readonly captures = new Map<tf.Tensor, Value>();
  /** Each assigned variable, with its first value, so that the assignment can be undone. */
  readonly assigned = new Map<tf.Variable, tf.Tensor>();
  usedMathRandom = false;
  /** An operation whose result could have another shape in a later run. */
  shapedByValues?: string;
  /** Gives the key for an unseeded draw, where those are replaced. */
  readonly nextKey?: () => RandomKey;

  private readonly values = new WeakMap<tf.Tensor, Value>();
  /** Says where each value that can differ in a later run came from. */
  private readonly origins = new Map<Value, string>();
  private readonly varying: tf.Tensor[] = [];
  private readonly byData = new WeakMap<object, Value>();
  private readonly firstId = nextTensorId();

  /**
   * @param reused Whether the graph will run again later, when variables hold other values.
   * @param drawWords The words of the key for unseeded draws. They are captured if it is used.
   */
  constructor(
    readonly transform: string,
    private readonly reused: boolean,
    private readonly parent?: Recorder,
    private readonly drawWords?: readonly tf.Tensor[],
  ) {
    let draws = 0;
    this.nextKey = drawWords && (() => tracedKey([drawWords[0], drawWords[1]], [draws++]));
  }

  noteMathRandom(): void {
    this.usedMathRandom = true;
    this.parent?.noteMathRandom();
  }

  /** Makes `tensor` an argument of the graph. */
  input(tensor: tf.Tensor): Value {
    this.varying.push(tensor);
    return this.bind(tensor, { shape: tensor.shape, dtype: tensor.dtype }, 'an argument');
  }

  valueOf(tensor: tf.Tensor): Value {
    const known = this.values.get(tensor);
    if (known) return known;
    tensor.throwIfDisposed();
    if (this.isNew(tensor) && !(tensor instanceof tf.Variable)) return this.valueOfUnseen(tensor);
    const value = { shape: tensor.shape, dtype: tensor.dtype };
    this.captures.set(tensor, value);
    return this.bind(tensor, value, this.originOfData(tensor.dataId));
  }

  isNew(tensor: tf.Tensor): boolean {
    return tensor.id > this.firstId;
  }

  ran(
    operation: Operation<unknown>,
    tensors: readonly tf.Tensor[],
    attrs: unknown,
    results: readonly tf.Tensor[],
    stock = false,
  ): void {
    const inputs = tensors.map((tensor) => this.valueOf(tensor));
    const foldable = ({ size, dtype }: tf.Tensor): boolean => size <= FOLD_LIMIT && dtype !== 'complex64';
    // An exported function shifts the positions of its draws from tile to tile.
    const shifts = operation.name === 'Positions' && this.transform === 'exportFunction';
    if (!shifts && inputs.every((input) => input.constant !== undefined) && results.every(foldable)) {
      results.forEach((result) => this.bind(result, constantOf(result)));
      return;
    }
    const origins = inputs.flatMap((input) => this.origins.get(input) ?? []);
    const origin = origins.some((each) => each !== DRAWN) ? `the result of ${operation.name}` : origins[0];
    if (origin) this.varying.push(...results);
    if (origin && stock && SHAPED_BY_VALUES.test(operation.name)) this.shapedByValues = operation.name;
    const outputs = results.map((result) => this.bind(result, { shape: result.shape, dtype: result.dtype }, origin));
    this.nodes.push({ operation, stock, inputs, attrs, outputs });
  }

  /** Once the run is over and tidied: whether it stored a result somewhere, which a replay would leave stale. */
  get keptResults(): boolean {
    return this.varying.some((tensor) => !tensor.isDisposed);
  }

  /** Once the run is over and tidied. A disposed handle still works while its data lives, and would give a stale value. */
  retireHandles(): void {
    const { transform } = this;
    const get = (): never => {
      throw new TraceError(
        `This tensor belongs to a call of ${transform} that has ended. A function that closes over it, such as that of ` +
          'a Lambda, cannot leave the call: return the tensor, and make the function outside.',
      );
    };
    for (const tensor of this.varying) {
      if (tensor.isDisposed) Object.defineProperty(tensor, 'dataId', { get, enumerable: false });
    }
  }

  copiedHandle(source: tf.Tensor, handle: tf.Tensor): void {
    this.values.set(handle, this.valueOf(source));
  }

  /** Call it before the assignment is made. */
  assigning(variable: tf.Variable, tensor: tf.Tensor): void {
    if (!this.assigned.has(variable)) this.assigned.set(variable, tf.keep(share(variable)));
    this.valueOf(variable);
    this.values.set(variable, this.valueOf(tensor));
  }

  /** Gives each variable that has been assigned the value that `choose` makes of its present and its first one. */
  reassign(choose: (present: tf.Tensor, first: tf.Tensor) => tf.Tensor): void {
    for (const [variable, first] of this.assigned) {
      this.values.set(first, this.captures.get(variable)!);
      variable.assign(choose(variable, first));
    }
  }

  /** Counts an outside tensor whose values are read as captured, so that its replacement is noticed. */
  reading(tensor: tf.Tensor): void {
    if (!this.isNew(tensor) && !(tensor instanceof tf.Variable)) this.valueOf(tensor);
  }

  /** Throws if a later run could find other values in this data. */
  checkRead(dataId: object, method: string): void {
    const origin = this.originOfData(dataId);
    if (!origin) return;
    if (origin === DRAWN) return this.noteMathRandom();
    throw new TraceError(
      `${method} cannot read ${origin} inside ${this.transform}: the function is traced once, and the value would go stale. ` +
        'Return the tensor and read it outside, or choose between values with ops.where.',
    );
  }

  private originOfData(dataId: object): string | undefined {
    const value = this.byData.get(dataId);
    if (value) return this.origins.get(value);
    if (this.drawWords?.some((word) => word.dataId === dataId)) return DRAWN;
    const variable = this.reused ? variableHolding(dataId) : undefined;
    return variable ? `the variable "${variable.name}"` : this.parent?.originOfData(dataId);
  }

  /** A tensor that no operation made: host data, or a handle that some code took below the operations. */
  private valueOfUnseen(tensor: tf.Tensor): Value {
    const holder = variableHolding(tensor.dataId);
    const source = this.byData.get(tensor.dataId) ?? (holder && !this.isNew(holder) ? this.valueOf(holder) : undefined);
    if (!source || source.constant !== undefined) return this.bind(tensor, constantOf(tensor));
    const value = { shape: tensor.shape, dtype: tensor.dtype };
    this.nodes.push({
      operation: RESHAPE,
      stock: true,
      inputs: [source],
      attrs: { shape: tensor.shape },
      outputs: [value],
    });
    return this.bind(tensor, value, this.origins.get(source));
  }

  private bind(tensor: tf.Tensor, value: Value, origin?: string): Value {
    this.values.set(tensor, value);
    if (origin) this.origins.set(value, origin);
    if (!this.byData.has(tensor.dataId)) this.byData.set(tensor.dataId, value);
    return value;
  }
}

const RESHAPE: Operation<unknown> = {
  name: 'Reshape',
  apply: ([x], attrs) => [tf.reshape(x, (attrs as tf.ReshapeAttrs).shape)],
};

function variableHolding(dataId: object): tf.Variable | undefined {
  return Object.values(variablesByName()).find((variable) => variable.dataId === dataId);
}
