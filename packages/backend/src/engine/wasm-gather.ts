// Gathers short rows inside the wasm backend's heap, where a JavaScript loop takes several times as long.
import { canCompile, compileFor, I32, I32x4, kernel, loop } from '@tensorweave/kernels';
import { engine, type tf } from '../tf.js';
import { importableHeapOf } from './wasm-heap.js';

interface WasmBackend {
  wasm: {
    HEAP32: Int32Array;
    _malloc(bytes: number): number;
    _free(address: number): void;
  };
  getMemoryOffset(dataId: object): number;
}

/** With fewer rows, or longer ones, one bulk copy for each is as quick. */
const LIMITS = { leastRows: 16, longestRow: 256 };

const gather = /* @__PURE__ */ kernel(
  { to: I32, from: I32, rows: I32, count: I32, rowBytes: I32 },
  ({ to, from, rows, count, rowBytes }) => {
    const vectorBytes = rowBytes.and(-16);
    loop(0, count, 1, (i) => {
      const [source, target] = [from.add(I32.load(rows.add(i.mul(4))).mul(rowBytes)), to.add(i.mul(rowBytes))];
      loop(0, vectorBytes, 16, (at) => I32x4.load(source.add(at)).store(target.add(at)));
      loop(vectorBytes, rowBytes, 4, (at) => I32.load(source.add(at)).store(target.add(at)));
    });
  },
);

const compiled = new WeakMap<WasmBackend, ((...args: number[]) => void) | undefined>();

function gatherFor(backend: WasmBackend): ((...args: number[]) => void) | undefined {
  if (!compiled.has(backend)) {
    const memory = importableHeapOf(backend);
    compiled.set(backend, memory && canCompile() ? compileFor(memory, { gather }).gather : undefined);
  }
  return compiled.get(backend);
}

/** Row `i` of `to` becomes row `rows[i]` of `from`. Gives false, having done nothing, if another way suits better. */
export function gatherInHeap(to: tf.Tensor, from: tf.Tensor, rows: Int32Array, rowSize: number): boolean {
  const suits = rows.length >= LIMITS.leastRows && rowSize <= LIMITS.longestRow && from.dtype !== 'bool';
  if (!suits || engine.backendName !== 'wasm') return false;
  const backend = engine.backend as unknown as WasmBackend;
  const run = gatherFor(backend);
  if (!run) return false;
  const [target, source] = [backend.getMemoryOffset(to.dataId), backend.getMemoryOffset(from.dataId)];
  const list = backend.wasm._malloc(rows.byteLength) >>> 0;
  if (list === 0) return false;
  backend.wasm.HEAP32.set(rows, list >>> 2);
  run(target, source, list, rows.length, 4 * rowSize);
  backend.wasm._free(list);
  return true;
}
