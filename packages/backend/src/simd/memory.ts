// Where a loop finds its tensors: in place on the wasm backend, and in a scratch copy on the others.
import type { BackendWasm } from '@tensorflow/tfjs-backend-wasm';
import { nodeProcess } from '../engine/backend-loaders.js';
import { arrayTypeOf, tensorOf, valuesOf } from '../engine/host-data.js';
import { sizeOf } from '../shapes.js';
import type { Shape } from '../shapes.js';
import { tf } from '../tf.js';
import type { Element } from './emit-loop.js';

export interface LoopMemory {
  readonly memory: WebAssembly.Memory;
  /** Starts a run, and forgets the addresses of the last one. */
  begin(): void;
  addressOf(x: tf.Tensor): number;
  allocate(bytes: number): number;
  /** Makes a tensor of what `allocate` gave. */
  toTensor(address: number, shape: Shape, dtype: Element): tf.Tensor;
}

/** Room for the last vectors of an output to run over its end. */
const SPARE_BYTES = 32;
const PAGE = 65536;

const outOfMemory = (bytes: number): Error =>
  new RangeError(`WebAssembly memory has no room for ${bytes} more bytes. Dispose of tensors, or use smaller ones.`);

const LARGE_BYTES = 2 ** 20;
let keepsFreedBuffers = false;

/**
 * `dataSync` copies into a new buffer. glibc returns each large one to the system when it is collected, so the next is
 * faulted in page by page, which takes longer than most loops. Once it has seen a buffer of just under 32 MiB go, it
 * keeps up to 64 MiB for reuse instead. This one is never touched, and so takes no memory.
 */
function keepFreedBuffers(): void {
  if (!keepsFreedBuffers && nodeProcess?.platform === 'linux') new ArrayBuffer(31 * 2 ** 20);
  keepsFreedBuffers = true;
}

function inPlace(backend: BackendWasm, memory: WebAssembly.Memory): LoopMemory {
  const wasm = backend.wasm as unknown as { _malloc(bytes: number): number };
  return {
    memory,
    begin: () => undefined,
    addressOf: (x) => backend.getMemoryOffset(x.dataId),
    allocate(bytes) {
      if (bytes >= LARGE_BYTES) keepFreedBuffers();
      const address = bytes < 2 ** 32 - SPARE_BYTES ? wasm._malloc(bytes + SPARE_BYTES) >>> 0 : 0;
      if (address === 0) throw outOfMemory(bytes);
      return address;
    },
    toTensor: (address, shape, dtype) =>
      tf.engine().makeTensorFromTensorInfo(backend.makeOutput([...shape], dtype as tf.DataType, address)),
  };
}

function scratchCopy(): LoopMemory {
  const memory = new WebAssembly.Memory({ initial: 1 });
  let used = 0;
  const allocate = (bytes: number): number => {
    const address = used;
    used += Math.ceil(bytes / SPARE_BYTES + 1) * SPARE_BYTES;
    if (used >= 2 ** 32) throw outOfMemory(bytes);
    if (used > memory.buffer.byteLength) memory.grow(Math.ceil((used - memory.buffer.byteLength) / PAGE));
    return address;
  };
  return {
    memory,
    allocate,
    begin: () => void (used = 0),
    addressOf(x) {
      const { buffer, byteOffset, byteLength } = valuesOf(x);
      const address = allocate(byteLength);
      new Uint8Array(memory.buffer).set(new Uint8Array(buffer, byteOffset, byteLength), address);
      return address;
    },
    toTensor(address, shape, dtype) {
      const View = arrayTypeOf(dtype);
      return tensorOf(new View(memory.buffer, address, sizeOf(shape)).slice(), shape);
    },
  };
}

const byBackend = new WeakMap<tf.KernelBackend, LoopMemory>();

export function loopMemory(): LoopMemory {
  const backend = tf.backend();
  let known = byBackend.get(backend);
  if (!known) {
    const heap = (backend as { wasm?: { asm?: { memory?: WebAssembly.Memory } } }).wasm?.asm?.memory;
    // The threaded build for browsers has a shared memory, which our modules do not import.
    const usable = heap && Object.prototype.toString.call(heap.buffer) === '[object ArrayBuffer]';
    byBackend.set(backend, (known = usable ? inPlace(backend as BackendWasm, heap) : scratchCopy()));
  }
  return known;
}
