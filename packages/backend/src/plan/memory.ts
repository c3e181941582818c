// Where a plan finds its tensors: in place on the wasm backend, and in a scratch copy on the others.
import type { BackendWasm } from '@tensorflow/tfjs-backend-wasm';
import { InputRangeError } from '@tensorweave/host/internal';
import { canCompile, type Workspace } from '@tensorweave/kernels';
import { SPARE_BYTES } from '@tensorweave/kernels/internal';
import { nodeProcess } from '../engine/backend-loaders.js';
import { tensorAt } from '../engine/direct-memory.js';
import { arrayTypeOf, tensorOf, valuesOf } from '../engine/host-data.js';
import { importableHeapOf } from '../engine/wasm-heap.js';
import { sizeOf } from '../shapes.js';
import type { Shape } from '../shapes.js';
import { tf } from '../tf.js';

export interface PlanMemory extends Workspace {
  readonly isInPlace: boolean;
  /** Starts a run, which may be inside another, with an arena of `bytes`. Its address must be given to `end`. */
  begin(bytes: number): number;
  end(arena: number): void;
  addressOf(x: tf.TensorInfo): number;
  allocate(bytes: number): number;
  /** Makes a tensor of what `allocate` gave. */
  toTensor(address: number, shape: Shape, dtype: string): tf.Tensor;
  /** Whether nothing else shares the data of `x`, so that a plan may write over it. */
  mayOverwrite(x: tf.TensorInfo): boolean;
  /** A tensor with new identity that owns the memory of `x`, which must be disposed or assigned next. */
  takeOver(x: tf.TensorInfo, shape: Shape): tf.Tensor;
}

const PAGE = 65536;

const outOfMemory = (bytes: number): Error =>
  new InputRangeError(
    `WebAssembly memory has no room for ${bytes} more bytes. Dispose of tensors, or use smaller ones.`,
  );

const LARGE_BYTES = 2 ** 20;
let keepsFreedBuffers = false;

/**
 * `dataSync` copies into a new buffer. glibc returns each large one to the system when it is collected, so the next is
 * faulted in page by page, which takes longer than most loops. Once it has seen a buffer of just under 32 MiB go, it
 * keeps up to 64 MiB for reuse instead. This one is never touched, and so takes no memory.
 * In the benchmark `jit` it takes about a fifth off `Normal`'s `logProb`, and page faults from 260 to 10.
 */
function keepFreedBuffers(): void {
  if (!keepsFreedBuffers && nodeProcess?.platform === 'linux') new ArrayBuffer(31 * 2 ** 20);
  keepsFreedBuffers = true;
}

function inPlace(backend: BackendWasm, memory: WebAssembly.Memory): PlanMemory {
  const wasm = backend.wasm as unknown as { _malloc(bytes: number): number; _free(address: number): void };
  let scratch = { address: 0, bytes: 0 };
  const allocate = (bytes: number): number => {
    if (bytes >= LARGE_BYTES) keepFreedBuffers();
    const address = bytes < 2 ** 32 - SPARE_BYTES ? wasm._malloc(bytes + SPARE_BYTES) >>> 0 : 0;
    if (address === 0) throw outOfMemory(bytes);
    return address;
  };
  const toTensor: PlanMemory['toTensor'] = (address, shape, dtype) =>
    tensorAt(backend, address, shape, dtype as tf.DataType);
  return {
    memory,
    isInPlace: true,
    allocate,
    toTensor,
    begin: (bytes) => bytes && allocate(bytes),
    end: (arena) => void (arena && wasm._free(arena)),
    addressOf: (x) => backend.getMemoryOffset(x.dataId),
    scratch(bytes) {
      if (bytes <= scratch.bytes) return scratch.address;
      const address = allocate(bytes);
      wasm._free(scratch.address);
      return (scratch = { address, bytes }).address;
    },
    mayOverwrite: (x) => backend.refCount(x.dataId) === 1,
    // tfjs caches packed weights by the identity of their data, and `variableVersion` goes by it too.
    takeOver(x, shape) {
      const data = backend.dataIdMap.get(x.dataId);
      const tensor = toTensor(data.memoryOffset, shape, x.dtype);
      data.memoryOffset = 0;
      return tensor;
    },
  };
}

function scratchCopy(): PlanMemory {
  const memory = new WebAssembly.Memory({ initial: 1 });
  let used = 0;
  const reach = (bytes: number): number => {
    const end = used + Math.ceil(bytes / SPARE_BYTES + 1) * SPARE_BYTES;
    if (end >= 2 ** 32) throw outOfMemory(bytes);
    if (end > memory.buffer.byteLength) memory.grow(Math.ceil((end - memory.buffer.byteLength) / PAGE));
    return end;
  };
  const allocate = (bytes: number): number => {
    const address = used;
    used = reach(bytes);
    return address;
  };
  return {
    memory,
    isInPlace: false,
    allocate,
    begin: allocate,
    end: (arena) => void (used = arena),
    scratch: (bytes) => (reach(bytes), used),
    addressOf(x) {
      const { buffer, byteOffset, byteLength } = valuesOf(x as tf.Tensor);
      const address = allocate(byteLength);
      new Uint8Array(memory.buffer).set(new Uint8Array(buffer, byteOffset, byteLength), address);
      return address;
    },
    toTensor(address, shape, dtype) {
      const View = arrayTypeOf(dtype);
      return tensorOf(new View(memory.buffer, address, sizeOf(shape)).slice(), shape);
    },
    mayOverwrite: () => false,
    takeOver: (x) => x as tf.Tensor,
  };
}

const byBackend = new WeakMap<tf.KernelBackend, PlanMemory>();

export function planMemory(): PlanMemory {
  const backend = tf.backend();
  let known = byBackend.get(backend);
  if (!known) {
    const heap = importableHeapOf(backend);
    byBackend.set(backend, (known = heap ? inPlace(backend as BackendWasm, heap) : scratchCopy()));
  }
  return known;
}

/** Whether plans run on the active backend's tensors where they lie, and so stand in for its kernels. */
export const plansRunInPlace = (): boolean => canCompile() && planMemory().isInPlace;
