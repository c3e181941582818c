// The words of the block through which the caller and its workers coordinate.

/** Tasks that nobody has taken. Whoever lowers it owns one, and may then read the job. */
export const UNCLAIMED = 0;
/** Tasks that have not ended; the caller sleeps on it. */
export const UNFINISHED = 16;
export const FAILED = 17;
export const MODULE = 32;
export const KERNEL = 33;
export const TASKS = 34;
export const ARGUMENTS = 35;
export const MAX_ARGUMENTS = 8;
/** From here, a word for each worker to sleep on. */
export const WAKE = 48;

/** Jobs come in quick succession, and waking a thread takes longer than this many looks at a word. */
export const SPINS = 20_000;

/** A source string runs from a bundle and under test runners alike, where a worker's file would not be found. */
export const WORKER_SOURCE = /* @__PURE__ */ (() => `
const { workerData, receiveMessageOnPort } = process.getBuiltinModule('node:worker_threads');
const { control, memory, port, index } = workerData;
const modules = new Map();

function receiveModules() {
  for (let next; (next = receiveMessageOnPort(port)); ) {
    const { id, module, names } = next.message;
    if (module) modules.set(id, { module, names });
    else modules.delete(id);
  }
}

function findKernel(id, position) {
  if (!modules.has(id)) receiveModules();
  const entry = modules.get(id);
  entry.exports ??= new WebAssembly.Instance(entry.module, { env: { memory } }).exports;
  return entry.exports[entry.names[position]];
}

function fail(cause) {
  port.postMessage(String(cause));
  Atomics.store(control, ${FAILED}, 1);
}

function finish() {
  busy = false;
  if (Atomics.sub(control, ${UNFINISHED}, 1) === 1) Atomics.notify(control, ${UNFINISHED});
}

let busy = false;
process.on('exit', () => busy && (fail('the thread exited'), finish()));

for (;;) {
  const wake = Atomics.load(control, ${WAKE} + index);
  for (let left; (left = Atomics.load(control, ${UNCLAIMED})) > 0; ) {
    if (Atomics.compareExchange(control, ${UNCLAIMED}, left, left - 1) !== left) continue;
    busy = true;
    try {
      const args = control.subarray(${ARGUMENTS}, ${ARGUMENTS + MAX_ARGUMENTS});
      findKernel(control[${MODULE}], control[${KERNEL}])(control[${TASKS}] - left, ...args);
    } catch (error) {
      fail(error);
    }
    finish();
  }
  for (let spin = 0; spin < ${SPINS} && Atomics.load(control, ${WAKE} + index) === wake; spin++);
  Atomics.wait(control, ${WAKE} + index, wake);
}`)();
