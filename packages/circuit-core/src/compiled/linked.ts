// What a compiled model knows of a circuit's kernels, which are in model.wasm, and how that is stored.
import type { Purpose } from '../fused/row-view.js';
import type { PassLayout } from '../fused/simd/pass.js';

export interface LinkedPasses {
  /** The address of the tensors, which lie end to end. */
  readonly tensors: number;
  /** The routine that derives from them what the passes read. */
  readonly prepare: string;
  readonly normalised: boolean;
  readonly passes: Partial<Record<Purpose, PassLayout>>;
}

/** Of model.wasm. Each of its circuits has its own part of the memory. */
export interface Instance {
  readonly routines: Record<string, () => void>;
  readonly buffer: ArrayBuffer;
}

/** What the evaluator of a compiled model finds on a circuit. */
export interface Compiled {
  readonly linked: LinkedPasses;
  readonly instance: Instance;
}

type Place = [path: string[], start: number, length: number];

/** Plain data with `Float32Array`s in it: the length of its JSON, that text, and their numbers. */
export function packData(data: object): Uint8Array {
  const [places, arrays, paths] = [[] as Place[], [] as Float32Array[], new Map<unknown, string[]>()];
  let floats = 0;
  const text = JSON.stringify(data, function (this: unknown, key, value: unknown) {
    if (typeof value !== 'object' || value === null) return value;
    const path = paths.has(this) ? [...paths.get(this)!, key] : [];
    if (!(value instanceof Float32Array)) return (paths.set(value, path), value);
    places.push([path, floats, value.length]);
    arrays.push(value);
    floats += value.length;
    return 0;
  });
  const json = new TextEncoder().encode(`[${text},${JSON.stringify(places)}]`);
  const start = (json.length + 7) & ~3;
  const bytes = new Uint8Array(start + 4 * floats);
  new Uint32Array(bytes.buffer)[0] = json.length;
  bytes.set(json, 4);
  arrays.forEach((array, i) => new Float32Array(bytes.buffer, start).set(array, places[i][1]));
  return bytes;
}

export function unpackData<Data>(buffer: ArrayBuffer): Data {
  const [size] = new Uint32Array(buffer, 0, 1);
  const [data, places] = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, size)));
  for (const [path, start, length] of places as Place[]) {
    let holder = data;
    for (let i = 0; i < path.length - 1; i++) holder = holder[path[i]];
    holder[path[path.length - 1]] = new Float32Array(buffer, ((size + 7) & ~3) + 4 * start, length);
  }
  return data;
}
