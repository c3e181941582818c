// tfjs reads a tensor by `slice`, which first fills the copy with zeros. A constructor does not, and takes half the time.
import type { BackendWasm } from '@tensorflow/tfjs-backend-wasm';
import { tf } from '../tf.js';
import { wrapMethod } from './wrap-method.js';

const ARRAYS = { float32: Float32Array, int32: Int32Array, bool: Uint8Array };
const repaired = new WeakSet<BackendWasm>();

/** Safe to call again. */
export function speedUpReads(): void {
  const backend = tf.engine().registry.wasm as BackendWasm | undefined;
  if (!backend || repaired.has(backend)) return;
  repaired.add(backend);
  wrapMethod(backend, 'readSync', (stock) => (dataId, start, end) => {
    const { shape, dtype } = backend.dataIdMap.get(dataId);
    if (start || end || !(dtype in ARRAYS)) return stock.call(backend, dataId, start, end);
    return new ARRAYS[dtype as keyof typeof ARRAYS](backend.typedArrayFromHeap({ shape, dtype, dataId }));
  });
}
