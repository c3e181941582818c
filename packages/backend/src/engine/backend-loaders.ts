import { messageOf, UnavailableError } from '@tensorweave/host/internal';
import { tf } from '../tf.js';
import { importWebgpu } from './webgpu-backend.js';
import { withCommonJsGlobals } from './commonjs-globals.js';
import { startWasm } from './start-wasm.js';

export type BackendName = 'tensorflow' | 'wasm' | 'cpu' | 'webgl' | 'webgpu';

export interface BackendOptions {
  /** The folder, as a path or URL ending in `/`, with tfjs-backend-wasm's `.wasm` files. By default a built-in copy. */
  wasmPath?: string;
}

const NATIVE_PACKAGES = ['@tensorflow/tfjs-node-gpu', '@tensorflow/tfjs-node'];
const CRASH_EVENTS = ['uncaughtException', 'unhandledRejection'];

export const nodeProcess = typeof process === 'object' && process.versions?.node ? process : undefined;

export function firstLine(error: unknown): string {
  return messageOf(error).split('\n')[0];
}

async function importNative(): Promise<void> {
  if (!nodeProcess) throw new UnavailableError('it runs only in Node');
  // The binding's JavaScript calls two helpers that newer Node versions have dropped.
  const util = nodeProcess.getBuiltinModule('node:util') as unknown as Record<string, unknown>;
  util.isNullOrUndefined ??= (value: unknown) => value == null;
  util.isArray ??= Array.isArray;
  const causes: string[] = [];
  for (const name of NATIVE_PACKAGES) {
    try {
      // A variable specifier keeps bundlers away from the native binding.
      await import(/* webpackIgnore: true */ /* @vite-ignore */ name);
      return;
    } catch (error) {
      const absent = /^Cannot find (module|package) '([^']+)'/.exec(firstLine(error))?.[2] === name;
      causes.push(absent ? `${name} is not installed` : `${name}: ${firstLine(error)}`);
    }
  }
  throw new UnavailableError(causes.join('; '));
}

async function importWebgl(): Promise<void> {
  if (typeof document === 'undefined' && typeof OffscreenCanvas === 'undefined')
    throw new UnavailableError('it needs a browser');
  try {
    // Inside `try`, bundlers accept that this optional peer may be absent.
    await import('@tensorflow/tfjs-backend-webgl');
  } catch (cause) {
    throw new UnavailableError(`@tensorflow/tfjs-backend-webgl: ${firstLine(cause)}`, { cause });
  }
}

const IMPORTERS: Record<BackendName, () => Promise<unknown>> = {
  tensorflow: importNative,
  wasm: () => import('@tensorflow/tfjs-backend-wasm'),
  cpu: () => import('@tensorflow/tfjs-backend-cpu'),
  webgl: importWebgl,
  webgpu: importWebgpu,
};

export const BACKEND_NAMES = Object.keys(IMPORTERS) as BackendName[];

/** The wasm runtime adds crash listeners that rethrow, which would change the program's exit code to 7. */
async function withoutNewCrashListeners<T>(start: () => T | Promise<T>): Promise<T> {
  const emitter: NodeJS.EventEmitter | undefined = nodeProcess;
  const before = CRASH_EVENTS.map((event) => emitter?.listeners(event));
  try {
    return await start();
  } finally {
    CRASH_EVENTS.forEach((event, i) => {
      for (const listener of emitter?.listeners(event) ?? []) {
        if (!before[i]?.includes(listener)) emitter?.removeListener(event, listener as () => void);
      }
    });
  }
}

/** Imports and starts a backend, and throws the cause of a failure, which `tf.setBackend` would only log. */
export async function loadBackend(name: string, { wasmPath }: BackendOptions): Promise<void> {
  const { registry } = tf.engine();
  if (registry[name]) return;
  if (!tf.findBackendFactory(name)) await withCommonJsGlobals(IMPORTERS[name as BackendName]);
  if (registry[name]) return;
  const factory = tf.findBackendFactory(name);
  if (!factory) throw new UnavailableError('its package found no support for it on this host');
  registry[name] = await withoutNewCrashListeners(name === 'wasm' ? () => startWasm(factory, wasmPath) : factory);
  // The cpu backend would print an advertisement on its first use.
  if (name === 'cpu') Object.assign(registry[name], { firstUse: false });
}
