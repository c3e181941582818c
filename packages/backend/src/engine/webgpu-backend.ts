// Starts tfjs's own webgpu backend, which by itself finds a GPU only in a browser.
import { messageOf, UnavailableError } from '@tensorweave/host/internal';
import { tf } from '../tf.js';

const DAWN = 'webgpu';
const TFJS_WEBGPU = '@tensorflow/tfjs-backend-webgpu';
const LIMITS = [
  'maxBufferSize',
  'maxStorageBufferBindingSize',
  'maxComputeWorkgroupStorageSize',
  'maxComputeWorkgroupsPerDimension',
  'maxComputeWorkgroupSizeX',
  'maxComputeInvocationsPerWorkgroup',
] as const;

/** What is used of the backend, whose package is optional. */
interface WebgpuBackend extends tf.KernelBackend {
  tensorMap: tf.DataStorage<{ values?: unknown; dtype: string }>;
}
type BackendClass = new (device: GPUDevice, info: GPUAdapterInfo) => WebgpuBackend;

function cannotImport(name: string, cause: unknown): Error {
  const absent = /^Cannot find (module|package)/.test(messageOf(cause));
  return new UnavailableError(absent ? `${name} is not installed` : `${name}: ${messageOf(cause)}`, { cause });
}

async function importBackend(): Promise<BackendClass> {
  try {
    // Inside `try`, bundlers accept that this optional peer may be absent.
    return (await import('@tensorflow/tfjs-backend-webgpu')).WebGPUBackend as unknown as BackendClass;
  } catch (cause) {
    throw cannotImport(TFJS_WEBGPU, cause);
  }
}

async function findApi(): Promise<GPU> {
  if (globalThis.navigator?.gpu) return navigator.gpu;
  if (!globalThis.process?.versions?.node) throw new UnavailableError('this browser has no WebGPU');
  // A variable specifier keeps bundlers away from the addon.
  const dawn = await import(/* webpackIgnore: true */ /* @vite-ignore */ DAWN).catch((cause: unknown) => {
    throw cannotImport(DAWN, cause);
  });
  // The backend names GPUBufferUsage and its kin as globals.
  Object.assign(globalThis, dawn.globals);
  return dawn.create([]);
}

/** The backend's constructor looks for `navigator.gpu`. Left in place, it would make other code take Node for a browser. */
function withNavigator<T>(gpu: GPU, work: () => T): T {
  if (globalThis.navigator?.gpu) return work();
  const own = Object.getOwnPropertyDescriptor(globalThis, 'navigator');
  Object.defineProperty(globalThis, 'navigator', { value: { gpu }, configurable: true });
  try {
    return work();
  } finally {
    if (own) Object.defineProperty(globalThis, 'navigator', own);
    else Reflect.deleteProperty(globalThis, 'navigator');
  }
}

/** tfjs reads synchronously by drawing on a canvas, which Node has not. */
function explainSynchronousReads(backend: WebgpuBackend): void {
  const stock = backend.readSync.bind(backend);
  backend.readSync = (dataId) => {
    const { values, dtype } = backend.tensorMap.get(dataId);
    if (values || dtype === 'string' || dtype === 'complex64') return stock(dataId);
    throw new UnavailableError(
      'This call reads a tensor synchronously, which the webgpu backend cannot do in Node. ' +
        'Await its data() first, or select the wasm backend.',
    );
  };
}

export async function importWebgpu(): Promise<void> {
  const api = await findApi();
  const adapter = await api.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) throw new UnavailableError('WebGPU found no adapter');
  const Backend = await importBackend();
  const requiredLimits = Object.fromEntries(LIMITS.map((name) => [name, adapter.limits[name]]));
  const device = await adapter.requestDevice({ requiredLimits });
  const backend = withNavigator(api, () => new Backend(device, adapter.info));
  // Dawn frees a device along with its `api`.
  Object.assign(backend, { api });
  if (typeof OffscreenCanvas === 'undefined') explainSynchronousReads(backend);
  // In a browser the import has registered it above all others. It must be used only when it is asked for.
  if (tf.findBackendFactory('webgpu')) tf.removeBackend('webgpu');
  tf.registerBackend('webgpu', () => backend, -1);
}
