// Repairs to tfjs-layers.
import { tf, tfLayers } from '../tf.js';

/** tfjs-layers calls these as methods of a tensor, which only the full `@tensorflow/tfjs` defines. */
const CHAINED = [
  'add',
  'cast',
  'div',
  'mean',
  'mul',
  'neg',
  'reshape',
  'sign',
  'square',
  'stridedSlice',
  'sub',
  'sum',
  'transpose',
] as const;

function defineChainedMethods(): void {
  const methods = tf.Tensor.prototype as unknown as Record<string, unknown>;
  for (const name of CHAINED) {
    methods[name] ??= function (this: tf.Tensor, ...args: unknown[]) {
      return (tf[name] as (...all: unknown[]) => tf.Tensor)(this, ...args);
    };
  }
  methods.flatten ??= function (this: tf.Tensor) {
    return tf.reshape(this, [this.size]);
  };
}

type Masks = Record<'dropoutMask' | 'recurrentDropoutMask', tf.TensorContainer | null> & { cells?: Masks[] };

function freeMasks(cell: Masks): void {
  tf.dispose([cell.dropoutMask, cell.recurrentDropoutMask] as tf.TensorContainer);
  cell.dropoutMask = cell.recurrentDropoutMask = null;
  cell.cells?.forEach(freeMasks);
}

/** A recurrent layer keeps its dropout masks until its next call, which `jit` must take for a stored result. */
function freeMasksAfterEachCall(): void {
  const { prototype } = tfLayers.RNN;
  const { call } = prototype;
  prototype.call = function (inputs, options) {
    try {
      return call.call(this, inputs, options);
    } finally {
      freeMasks(this.cell as unknown as Masks);
    }
  };
}

export function repairLayers(): void {
  defineChainedMethods();
  freeMasksAfterEachCall();
}
