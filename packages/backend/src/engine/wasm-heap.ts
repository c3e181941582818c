/** The memory of a wasm backend. The threaded build for browsers has a shared one, which our modules do not import. */
export function importableHeapOf(backend: object): WebAssembly.Memory | undefined {
  const heap = (backend as { wasm?: { asm?: { memory?: WebAssembly.Memory } } }).wasm?.asm?.memory;
  return Object.prototype.toString.call(heap?.buffer) === '[object ArrayBuffer]' ? heap : undefined;
}
