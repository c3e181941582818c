// Direct access to the memory of the cpu and wasm backends, where a tfjs operation would cost more than the copy.
import type { HostArray } from '@tensorweave/host';
import { InputRangeError, showShape, sizeOf } from '@tensorweave/host/internal';
import type { Shape } from '../shapes.js';
import { engine, type tf } from '../tf.js';
import { arrayTypeOf } from './host-data.js';
import { isRecording } from './tape.js';

/** Where elements lie. On wasm it is good until the next allocation, which may grow the heap and empty `data`. */
export interface Span {
  data: HostArray['data'];
  start: number;
}

interface WasmBackend {
  wasm: {
    HEAPF32: Float32Array;
    HEAP32: Int32Array;
    HEAPU8: Uint8Array;
    _malloc(bytes: number): number;
    tfjs: { registerTensor(id: number, size: number, address: number): void };
  };
  dataIdNextNumber: number;
  dataIdMap: { set(dataId: object, record: BufferRecord): void };
  getMemoryOffset(dataId: object): number;
}

interface CpuBackend {
  data: { get(dataId: object): { values: HostArray['data'] } };
}

/** Whether the active backend holds a tensor as a plain run of elements. */
export function hasFlatMemory(): boolean {
  return engine.backendName === 'wasm' || engine.backendName === 'cpu';
}

/** Whether tensors of this dtype may now be read and made without tfjs operations. */
export function hasDirectMemory(dtype: tf.DataType): boolean {
  return hasFlatMemory() && dtype !== 'complex64' && !isRecording();
}

export function spanOf(x: tf.Tensor): Span {
  if (engine.backendName === 'cpu') {
    // Not dataSync, which gives a copy of a bool tensor.
    return { data: (engine.backend as unknown as CpuBackend).data.get(x.dataId).values, start: 0 };
  }
  const backend = engine.backend as unknown as WasmBackend;
  const offset = backend.getMemoryOffset(x.dataId);
  if (x.dtype === 'bool') return { data: backend.wasm.HEAPU8, start: offset };
  return { data: x.dtype === 'int32' ? backend.wasm.HEAP32 : backend.wasm.HEAPF32, start: offset >>> 2 };
}

/** From here on a size in bytes wraps around at 4 GiB. */
const MAX_WASM_ELEMENTS = 2 ** 30;

// tfjs makes its records of a buffer as literals. Once many of a literal's objects have lived long, as the rows in a
// replay buffer do, V8 makes all later ones in its old space, and short-lived tensors cost three times as much.
class DataId {
  constructor(readonly id: number) {}
}

/** The fields that the wasm backend and the engine each keep of a buffer. */
class BufferRecord {
  refCount = 1;

  constructor(
    readonly id: number,
    public memoryOffset: number,
    public shape: number[],
    readonly dtype: tf.DataType,
    public backend: tf.KernelBackend,
    readonly bytes: number,
  ) {}
}

const bytesOf = (size: number, dtype: tf.DataType): number => (dtype === 'bool' ? size : 4 * size);

/** A tensor that takes over memory which the wasm backend's `malloc` gave. */
export function tensorAt(owner: tf.KernelBackend, address: number, shape: Shape, dtype: tf.DataType): tf.Tensor {
  const backend = owner as tf.KernelBackend & WasmBackend;
  const size = sizeOf(shape);
  const dataId = new DataId(backend.dataIdNextNumber++);
  const record = new BufferRecord(dataId.id, address, shape.slice(), dtype, backend, bytesOf(size, dtype));
  backend.dataIdMap.set(dataId, record);
  backend.wasm.tfjs.registerTensor(dataId.id, size, address);
  engine.state.tensorInfo.set(dataId, record);
  engine.state.numDataBuffers++;
  return engine.makeTensorFromTensorInfo({ dataId, shape: shape as number[], dtype }, backend);
}

/** A tensor whose every element the caller must fill through `spanOf`. */
export function allocate(shape: Shape, dtype: tf.DataType): tf.Tensor {
  const size = sizeOf(shape);
  if (engine.backendName !== 'wasm') return tensorOver(new (arrayTypeOf(dtype))(size), shape, dtype);
  const backend = engine.backend as tf.KernelBackend & WasmBackend;
  // A full heap gives address 0, and writing there would wreck every tensor.
  const address = size < MAX_WASM_ELEMENTS ? backend.wasm._malloc(bytesOf(size, dtype)) >>> 0 : 0;
  if (address === 0) {
    throw new InputRangeError(
      `WebAssembly memory has no room for a tensor of shape ${showShape(shape)}. Dispose of tensors, or use fewer rows.`,
    );
  }
  return tensorAt(backend, address, shape, dtype);
}

/** A tensor that takes over `data`, which nobody may change afterwards. By default it is on the active backend. */
export function tensorOver(data: HostArray['data'], shape: Shape, dtype: tf.DataType, backend?: string): tf.Tensor {
  const owner = backend === undefined ? undefined : engine.registry[backend];
  return engine.makeTensor(data as Float32Array, shape as number[], dtype, owner);
}

export const isStarted = (backend: string): boolean => Boolean(engine.registry[backend]);

/** The name of the backend that holds the data of `x`, or else of the active one. */
export function backendHolding(x?: tf.Tensor): string | undefined {
  const owner = x ? engine.state.tensorInfo.get(x.dataId)?.backend : engine.backend;
  return Object.keys(engine.registry).find((name) => engine.registry[name] === owner);
}
