import { InputError, UnavailableError } from '@tensorweave/host/internal';
import { speedUpDataRecords } from '../stock/data-records.js';
import { registerKernels } from '../stock/kernels.js';
import { repairLayerGradients } from '../stock/layer-gradients.js';
import { speedUpReads } from '../stock/wasm-reads.js';
import { tf } from '../tf.js';
import { BACKEND_NAMES, firstLine, loadBackend, nodeProcess } from './backend-loaders.js';
import type { BackendName, BackendOptions } from './backend-loaders.js';

/** Whether a backend loads on this host and, if not, why. */
export interface BackendStatus {
  name: BackendName;
  loads: boolean;
  reason?: string;
}

const PREFERENCE: readonly BackendName[] = ['tensorflow', 'wasm', 'cpu'];

let lastTurn: Promise<unknown> = Promise.resolve();

/** Runs calls one after the other, so that two at once do not start one backend twice. */
function inTurn<T>(work: () => Promise<T>): Promise<T> {
  const turn = lastTurn.then(work);
  lastTurn = turn.catch(() => undefined);
  return turn;
}

async function chosenBackend(): Promise<string | undefined> {
  if (!tf.getBackend()) return undefined;
  await tf.ready();
  return tf.getBackend();
}

async function tryToLoad(name: BackendName, options: BackendOptions): Promise<BackendStatus> {
  try {
    await loadBackend(name, options);
    return { name, loads: true };
  } catch (error) {
    return { name, loads: false, reason: firstLine(error) };
  }
}

async function loadNamed(name: string, options: BackendOptions): Promise<string> {
  if (!BACKEND_NAMES.includes(name as BackendName) && !tf.findBackendFactory(name)) {
    throw new InputError(
      `There is no backend named ${JSON.stringify(name)}. Choose one of ${BACKEND_NAMES.join(', ')}.`,
    );
  }
  try {
    await loadBackend(name, options);
    return name;
  } catch (cause) {
    throw new UnavailableError(
      `The ${name} backend cannot load: ${firstLine(cause)}. Mend that, or name another backend.`,
      {
        cause,
      },
    );
  }
}

function warnOfCpu(reason: string): void {
  console.warn(
    `tensorweave: using the cpu backend, which is many times slower (${reason}). Serve the .wasm files of ` +
      "@tensorflow/tfjs-backend-wasm and give their folder as wasmPath, or call selectBackend('cpu') to accept it.",
  );
}

async function loadBest(options: BackendOptions): Promise<string> {
  const reasons: string[] = [];
  for (const name of PREFERENCE) {
    const { loads, reason } = await tryToLoad(name, options);
    if (loads && name === 'cpu') warnOfCpu(reasons.at(-1)!);
    if (loads) return name;
    reasons.push(`${name}: ${reason}`);
  }
  throw new UnavailableError(`No backend loads (${reasons.join('; ')}). Install @tensorflow/tfjs-backend-wasm.`);
}

/**
 * Makes a backend the active one, and resolves to its name.
 *
 * Without `name`, it keeps a backend that the program has already chosen, or else takes the one in the
 * `TENSORWEAVE_BACKEND` environment variable, or else the first that loads of `tensorflow`, `wasm` and `cpu`.
 * A named backend that cannot load is an error that gives the cause, and leaves the active one as it was.
 *
 * @example
 * ```ts
 * import { selectBackend, tf } from '@tensorweave/backend';
 *
 * await selectBackend();
 * console.log(tf.add([1, 2], 1).arraySync()); // => [2, 3]
 * ```
 */
export function selectBackend(name?: BackendName | (string & {}), options: BackendOptions = {}): Promise<string> {
  return inTurn(async () => {
    const wanted = name ?? (await chosenBackend()) ?? nodeProcess?.env.TENSORWEAVE_BACKEND;
    const loaded = wanted ? await loadNamed(wanted, options) : await loadBest(options);
    registerKernels();
    repairLayerGradients();
    speedUpDataRecords();
    speedUpReads();
    await tf.setBackend(loaded);
    return loaded;
  });
}

/** Tries every backend, and says why those that do not load fail. The active backend stays as it is. */
export function probeBackends(options: BackendOptions = {}): Promise<BackendStatus[]> {
  return inTurn(async () => {
    const active = await chosenBackend();
    const statuses: BackendStatus[] = [];
    for (const name of BACKEND_NAMES) statuses.push(await tryToLoad(name, options));
    // Importing the native binding activates it.
    if (active) await tf.setBackend(active);
    return statuses;
  });
}
