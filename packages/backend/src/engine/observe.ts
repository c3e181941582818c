// Wrappers that tell an observer what tfjs does. They are in place only while a function is traced.
import { wrapMethod } from '../stock/wrap-method.js';
import { engine, tf } from '../tf.js';
import { snapshot } from './handles.js';
import type { Operation } from './primitive.js';
import { activeTracer, type Tracer, withTracer } from './tracer.js';

/** A tracer that is also told of tfjs's own kernels, reads and assignments. */
export interface Observer extends Tracer {
  ran(
    operation: Operation<unknown>,
    inputs: readonly tf.Tensor[],
    attrs: unknown,
    outputs: readonly tf.Tensor[],
    isStock?: boolean,
  ): void;
  /** `dataSync` is about to run, and will go on to `checkRead`. */
  reading(tensor: tf.Tensor): void;
  checkRead(dataId: object, method: string): void;
  assigning(variable: tf.Variable, value: tf.Tensor): void;
}

/** Told of a `tf.customGrad` that has just run, and is the last step on the tape. */
export type CustomGradientHandler = (inputs: tf.Tensor[], output: tf.Tensor) => void;

const activeObserver = (): Observer | undefined => activeTracer() as Observer | undefined;

interface KernelCall {
  /** Absent for a `tf.customGrad`. */
  kernelName?: string;
  inputs: Record<string, tf.Tensor | null | undefined>;
  attrs?: object;
}

/** The engine's methods that are wrapped, some of which its types keep private. */
interface EngineMethods {
  runKernelFunc(call: KernelCall): tf.Tensor | tf.Tensor[];
  saveTensorsForBackwardMode(tensors: tf.Tensor[]): tf.Tensor[];
  readSync(dataId: object): unknown;
  read(dataId: object): unknown;
}

/** A tfjs kernel, which takes its inputs by name or, if `inputNames` is absent, as a list. */
export interface StockOperation extends Operation<unknown> {
  readonly inputNames?: readonly string[];
}

function stockOperation(name: string, inputNames?: string[]): StockOperation {
  return {
    name,
    inputNames,
    apply(tensors, attrs) {
      const inputs = inputNames ? Object.fromEntries(inputNames.map((key, i) => [key, tensors[i]])) : tensors;
      return [engine.runKernel(name, inputs as tf.NamedTensorMap, attrs as tf.NamedAttrMap)].flat();
    },
  };
}

/** Copies the lists in attributes, which the caller may change later. */
const copyLists = (value: unknown): unknown => (Array.isArray(value) ? value.map(copyLists) : value);

/** Tells the active tracer, which must be an `Observer`. Gives the functions that take the wrappers away. */
export function observeTfjs(onCustomGradient: CustomGradientHandler): (() => void)[] {
  const methods = engine as unknown as EngineMethods;
  let saved: [source: tf.Tensor, handle: tf.Tensor][] | undefined;

  function recordKernel(
    observer: Observer,
    { kernelName, inputs, attrs = {} }: KernelCall,
    run: () => tf.Tensor | tf.Tensor[],
  ) {
    const given = Object.entries(inputs).filter((entry): entry is [string, tf.Tensor] => entry[1] != null);
    const tensors = given.map(([, tensor]) => tensor);
    const [outer, own] = [saved, (saved = [] as [tf.Tensor, tf.Tensor][])];
    try {
      const result = withTracer(undefined, run);
      const operation = stockOperation(kernelName!, Array.isArray(inputs) ? undefined : given.map(([key]) => key));
      const copied = Object.fromEntries(Object.entries(attrs).map(([key, value]) => [key, copyLists(value)]));
      observer.ran(operation, tensors, copied, [result].flat(), true);
      for (const [source, handle] of own) observer.copiedHandle(source, handle);
      return result;
    } finally {
      saved = outer;
    }
  }

  const guardRead = (key: 'read' | 'readSync', method: string) =>
    wrapMethod(methods, key, (original) => (dataId) => {
      activeObserver()?.checkRead(dataId, method);
      return original.call(methods, dataId);
    });

  return [
    wrapMethod(methods, 'runKernelFunc', (original) => (call) => {
      const observer = activeObserver();
      const run = (): tf.Tensor | tf.Tensor[] => original.call(methods, call);
      if (!observer) return run();
      if (call.kernelName) return recordKernel(observer, call, run);
      const output = run() as tf.Tensor;
      if (engine.state.kernelDepth === 0) onCustomGradient(Object.values(call.inputs) as tf.Tensor[], output);
      return output;
    }),
    wrapMethod(
      methods,
      'saveTensorsForBackwardMode',
      () => (tensors) =>
        tensors.map((tensor) => {
          const handle = snapshot(tensor);
          saved?.push([tensor, handle]);
          return handle;
        }),
    ),
    guardRead('readSync', 'dataSync()'),
    guardRead('read', 'data()'),
    wrapMethod(
      tf.Tensor.prototype,
      'dataSync',
      (original) =>
        function dataSync(this: tf.Tensor) {
          activeObserver()?.reading(this);
          return original.call(this);
        } as typeof original,
    ),
    wrapMethod(
      tf.Variable.prototype,
      'assign',
      (original) =>
        function assign(this: tf.Variable, tensor) {
          activeObserver()?.assigning(this, tensor);
          original.call(this, tensor);
        },
    ),
  ];
}
