import { CircuitError } from '@tensorweave/circuit-core';
import { messageOf } from '@tensorweave/host/internal';
import { printFormulas } from './wgsl/formulas.js';
import { BUFFERS, COMMON, type Kernel } from './wgsl/kernel.js';

// The values of the specification's flags, which Node has no globals for.
export const Usage = { mapRead: 1, copyFrom: 4, copyTo: 8, uniform: 64, storage: 128 } as const;
const [COMPUTE_STAGE, MAP_READ] = [4, 1];

const DAWN = 'webgpu';

/** The adapter that circuits run on. */
export interface AdapterInfo {
  readonly name: string;
  /** Whether it is a program on the CPU, such as SwiftShader, which is far slower than the fused engine. */
  readonly software: boolean;
}

/** Some words of a buffer. */
export interface Span {
  buffer: GPUBuffer;
  first?: number;
  words: number;
}

/** A device, with the kernels that have been compiled for it. All models share one. */
export class Gpu {
  readonly layout: GPUBindGroupLayout;
  /** The most bytes that a kernel can see of one buffer. */
  readonly bufferLimit: number;
  lost?: CircuitError;
  private readonly pipelines = new Map<Kernel, GPUComputePipeline>();
  private readonly library = COMMON + printFormulas();

  /** Dawn frees a device along with its `api`, so that is kept here. */
  constructor(
    readonly api: GPU,
    readonly device: GPUDevice,
    readonly adapter: AdapterInfo,
  ) {
    this.bufferLimit = Math.min(device.limits.maxStorageBufferBindingSize, device.limits.maxBufferSize);
    const uniform = { type: 'uniform', hasDynamicOffset: true } as const;
    const storage = BUFFERS.map(
      (name) => ({ type: name === 'plan' || name === 'rows' ? 'read-only-storage' : 'storage' }) as const,
    );
    this.layout = device.createBindGroupLayout({
      entries: [...storage, uniform, uniform].map((buffer, binding) => ({
        binding,
        visibility: COMPUTE_STAGE,
        buffer,
      })),
    });
    void device.lost.then(({ message }) => (this.lost = lostError(message)));
  }

  pipeline(kernel: Kernel): GPUComputePipeline {
    const { device, pipelines } = this;
    if (!pipelines.has(kernel)) {
      const module = device.createShaderModule({ label: kernel.name, code: this.library + kernel.code });
      const layout = device.createPipelineLayout({ bindGroupLayouts: [this.layout] });
      pipelines.set(kernel, device.createComputePipeline({ label: kernel.name, layout, compute: { module } }));
    }
    return pipelines.get(kernel)!;
  }

  buffer(words: number, usage: number = Usage.storage | Usage.copyFrom): GPUBuffer {
    this.requireRoom(words);
    return this.device.createBuffer({ size: 4 * Math.max(words, 4), usage: usage | Usage.copyTo });
  }

  requireRoom(words: number): void {
    if (4 * words <= this.bufferLimit) return;
    const [needed, limit] = [4 * words, this.bufferLimit].map((bytes) => Math.ceil(bytes / 2 ** 20));
    throw new CircuitError(
      `This model needs a buffer of ${needed} MiB, but ${this.adapter.name} allows ${limit} MiB. ` +
        'Use fewer units, or run it on the CPU.',
    );
  }

  /** Calls `work` at once. WebGPU reports errors later, and so does the promise. */
  checked(work: () => void): Promise<void> {
    if (this.lost) throw this.lost;
    const { device } = this;
    const filters = ['validation', 'internal', 'out-of-memory'] as const;
    let errors: Promise<GPUError | null>[];
    for (const filter of filters) device.pushErrorScope(filter);
    try {
      work();
    } finally {
      errors = filters.map(() => device.popErrorScope().catch(() => null));
    }
    const outcome = Promise.all(errors).then(([memory, ...others]) => {
      if (memory) throw new CircuitError(`${this.adapter.name} is out of memory. Use fewer units, or run on the CPU.`);
      const other = others.find((error) => error);
      if (other) throw new CircuitError(`${this.adapter.name} refused the work: ${other.message}`);
    });
    // It may fail before its turn to be awaited.
    outcome.catch(() => undefined);
    return outcome;
  }

  /** Copies the spans as they are after all that has been submitted, once the work in `earlier` has proved sound. */
  async read(spans: readonly Span[], earlier: readonly Promise<void>[]): Promise<ArrayBuffer[]> {
    const copies: GPUBuffer[] = [];
    try {
      const copied = this.checked(() => {
        const encoder = this.device.createCommandEncoder();
        for (const { buffer, first = 0, words } of spans) {
          copies.push(this.buffer(words, Usage.mapRead));
          encoder.copyBufferToBuffer(buffer, 4 * first, copies.at(-1)!, 0, 4 * words);
        }
        this.device.queue.submit([encoder.finish()]);
      });
      for (const outcome of [...earlier, copied]) await outcome;
      await Promise.all(copies.map((copy) => copy.mapAsync(MAP_READ))).catch((error: unknown) => {
        throw (this.lost ??= lostError(messageOf(error)));
      });
      return copies.map((copy, i) => copy.getMappedRange().slice(0, 4 * spans[i].words));
    } finally {
      for (const copy of copies) copy.destroy();
    }
  }
}

function lostError(cause: string): CircuitError {
  return new CircuitError(`The GPU was lost (${cause.trim()}). The model has its values still: try again.`);
}

async function findApi(): Promise<GPU> {
  if (globalThis.navigator?.gpu) return navigator.gpu;
  if (!globalThis.process?.versions?.node)
    throw new CircuitError('This browser has no WebGPU, or the page is not served over HTTPS. Run on the CPU.');
  try {
    // A variable specifier keeps bundlers away from the addon.
    const dawn = await import(/* webpackIgnore: true */ /* @vite-ignore */ DAWN);
    return dawn.create([]);
  } catch (error) {
    throw new CircuitError(`The package ${DAWN} cannot load: ${messageOf(error).split('\n')[0]}. Run on the CPU.`);
  }
}

async function connect(known?: GPU): Promise<Gpu> {
  const api = known ?? (await findApi());
  const adapter = await api.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter)
    throw new CircuitError(
      "WebGPU found no adapter. Install the GPU's Vulkan, Metal or D3D12 driver, or run on the CPU.",
    );
  const { info, limits } = adapter;
  const { maxBufferSize, maxStorageBufferBindingSize } = limits;
  const device = await adapter.requestDevice({ requiredLimits: { maxBufferSize, maxStorageBufferBindingSize } });
  const name = [info.vendor, info.device || info.architecture].join(' ').trim() || 'The GPU';
  return new Gpu(api, device, { name, software: info.isFallbackAdapter || /swiftshader|llvmpipe/i.test(name) });
}

let latest: Promise<Gpu | undefined> = Promise.resolve(undefined);

/** The shared device, or a new one if that was lost. */
export function openGpu(): Promise<Gpu> {
  const before = latest;
  const opened = before.then((gpu) => (gpu && !gpu.lost ? gpu : connect(gpu?.api)));
  latest = opened.catch(() => before);
  return opened;
}

/** The adapter that the `webgpu` engine would use. If there is none, it rejects with the cause. */
export async function findAdapter(): Promise<AdapterInfo> {
  return (await openGpu()).adapter;
}
