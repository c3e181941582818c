import { random, type RandomKey, tf } from '@tensorweave/backend';
import { InputTypeError, isPlainObject, range, TraceError, UnavailableError } from '@tensorweave/host/internal';
import { type CompiledFiles, LOAD_OPTIONS_TYPE, Recording, sealRecording } from '@tensorweave/kernels/internal';
import { lowersLayers } from '../jit/lower.js';
import { constantIn, recordPlan } from './record-plan.js';
import { callerOf, type Manifest, type Port, type Tile, type Values } from './runtime.js';
import { draws, type Exportable, planTile, portOf, resultsOf, type Tensors, traceTile } from './trace-tile.js';

const TILE_ROWS = 32;
/** Two whole tiles, and rows that go one by one. */
const TRIAL_ROWS = 2 * TILE_ROWS + 3;
const TOLERANCE = 1e-3;
const ARRAY_TYPES = { float32: 'Float32Array', int32: 'Int32Array', bool: 'Uint8Array' };

function checkExamples(examples: unknown): void {
  const entries = isPlainObject(examples) ? Object.entries(examples) : [];
  if (entries.length === 0) throw new InputTypeError('exportFunction: give the examples as a plain object of tensors.');
  for (const [name, example] of entries) {
    if (example instanceof tf.Tensor && example.rank > 0 && example.size > 0 && example.dtype in ARRAY_TYPES) continue;
    throw new InputTypeError(
      `exportFunction: "${name}" must be a tensor of float32, int32 or bool, with a row or more.`,
    );
  }
}

/** The examples' rows over and over. With `vary`, no two rows of floats are alike, and every third row of whole numbers differs. */
function batchOf(examples: Tensors, rows: number, vary = false): Tensors {
  const batch = Object.entries(examples).map(([name, example]) => {
    const [values, size] = [example.dataSync(), example.size / example.shape[0]];
    // Zeros are the likeliest example, and no factor would tell their rows apart. A step of 1 keeps an index in range.
    const varied = (value: number, row: number): number =>
      example.dtype === 'float32' ? (value || 0.5) * (1 - row / 128) : value - (row % 3 ? 0 : Math.sign(value) || -1);
    const repeated = range(rows * size).map((i) => {
      const value = values[i % values.length];
      return vary ? varied(value, Math.floor(i / size)) : value;
    });
    return [name, tf.tensor(repeated, example.shape.with(0, rows), example.dtype)];
  });
  return Object.fromEntries(batch);
}

/** Call it inside a tidy. */
function record(recording: Recording, fn: Exportable, examples: Tensors): Manifest {
  const traces = [1, TILE_ROWS].map((rows) => traceTile(fn, batchOf(examples, rows), rows));
  const [{ outputs, isBare }, inputs] = [traces[0], Object.entries(examples).map(portOf)];
  const control = recording.heap.allocate(256);
  const weights = new Map<tf.Tensor, number>();
  const addressOf = (weight: tf.Tensor): number =>
    weights.get(weight) ?? weights.set(weight, constantIn(recording, weight.dataSync())).get(weight)!;
  const [single, many] = traces.map((traced): Tile => {
    const linked = planTile(traced, traces);
    const given = [
      control,
      control + 64,
      control + 128,
      ...inputs.map(() => undefined),
      ...traced.captured.map(addressOf),
    ];
    const { routine, addresses } = recordPlan(recording, linked, given, control + 192);
    const results = linked.plan.outputs.map(({ buffer }) => addresses[buffer]);
    return { rows: traced.rows, routine, inputs: addresses.slice(3, 3 + inputs.length), outputs: results };
  });
  return { inputs, outputs, isBare, draws: draws(traces[1]), control, tiles: [single, many] };
}

/** Tiles give the answer for a whole batch only if no row depends on another, which a trial shows. */
async function checkAgainstTfjs(
  fn: Exportable,
  examples: Tensors,
  manifest: Manifest,
  wasm: BufferSource,
  pages: number,
) {
  const memory = new WebAssembly.Memory({ initial: pages });
  const { exports } = (await WebAssembly.instantiate(wasm, { env: { memory } })).instance;
  const call = callerOf(manifest, exports as Record<string, () => void>, memory.buffer);
  tf.tidy(() => {
    const batch = batchOf(examples, TRIAL_ROWS, true);
    const result = call(Object.fromEntries(Object.entries(batch).map(([name, x]) => [name, x.dataSync()])), {
      seed: 1,
    });
    for (const [name, tensor] of resultsOf(fn(batch, random.key(1)))) {
      const [ours, theirs] = [
        manifest.isBare ? (result as Values) : (result as Record<string, Values>)[name],
        tensor.dataSync(),
      ];
      const agrees = (value: number, i: number): boolean =>
        Object.is(value, ours[i]) || Math.abs(value - ours[i]) <= TOLERANCE * Math.max(1, Math.abs(ours[i]));
      if (ours.length === theirs.length && theirs.every(agrees)) continue;
      throw new TraceError(
        `exportFunction: "${name}" changes when the batch is cut into pieces. Each row's result must depend on that row ` +
          'alone, and each draw have the batch as its first axis.',
      );
    }
  });
}

function typesOf({ inputs, outputs, isBare, draws: isRandom }: Manifest): string {
  const fields = (ports: readonly Port[], typeOf: (port: Port) => string): string =>
    ports
      .map(
        (port) =>
          `  /** [${['rows', ...port.shape].join(', ')}] */\n  ${JSON.stringify(port.name)}: ${typeOf(port)};\n`,
      )
      .join('');
  const arrayOf = ({ dtype }: Port): string => ARRAY_TYPES[dtype];
  const options = isRandom ? ', options: { seed: number | readonly [number, number] }' : '';
  return `// Written by exportFunction. Arrays are flat and row-major, with any number of rows.
${LOAD_OPTIONS_TYPE}

export interface Inputs {\n${fields(inputs, () => 'ArrayLike<number>')}}

export type Outputs = ${isBare ? arrayOf(outputs[0]) : `{\n${fields(outputs, arrayOf)}}`};

export declare function load(options?: ModuleOption): Promise<(inputs: Inputs${options}) => Outputs>;
`;
}

/**
 * Writes a function that `jit` can trace, with the present values of its weights, as files that run without tfjs.
 * The first axis of each example and each result is the batch, whose size stays free. Draws come from `key`.
 *
 * @example
 * ```ts
 * import { selectBackend, tf } from '@tensorweave/backend';
 * import { exportFunction } from '@tensorweave/transforms';
 *
 * await selectBackend('wasm');
 * const files = await exportFunction(({ x }) => tf.sigmoid(x), { x: tf.ones([1, 3]) });
 * console.log(Object.keys(files).sort()); // => ['model.d.ts', 'model.js', 'model.wasm']
 * ```
 */
export async function exportFunction<Inputs extends Record<string, tf.Tensor>>(
  fn: (inputs: Inputs, key: RandomKey) => tf.Tensor | Record<string, tf.Tensor>,
  examples: Inputs,
): Promise<CompiledFiles> {
  if (typeof fn !== 'function') throw new InputTypeError(`exportFunction takes a function, but got ${typeof fn}.`);
  checkExamples(examples);
  if (!lowersLayers())
    throw new UnavailableError("exportFunction needs another backend. Call selectBackend('wasm') first.");
  const recording = new Recording();
  let manifest!: Manifest;
  tf.tidy(() => void (manifest = record(recording, fn as Exportable, examples)));
  const { wasm, opener } = await sealRecording(recording);
  await checkAgainstTfjs(fn as Exportable, examples, manifest, wasm, recording.pages);
  const js = `// Written by exportFunction. The code is under the Apache License 2.0.
${opener}
const callerOf = ${callerOf};
export async function load({ module } = {}) {
  const { routines, buffer } = (await open(module)).start();
  return callerOf(${JSON.stringify(manifest)}, routines, buffer);
}
`;
  return { 'model.js': js, 'model.wasm': wasm, 'model.d.ts': typesOf(manifest) };
}
