// What all kernels share. docs/guides/webgpu.md says how they hold numbers.

/** The storage buffers, in the order of their bindings. Eight is the most that every device allows. */
export const BUFFERS = ['plan', 'rows', 'slots', 'values', 'flows', 'weights', 'sums', 'state'] as const;
export type BufferName = (typeof BUFFERS)[number];

/** What the kernels know of the rows in hand, and of the step. Nothing sets `zero`: see `print.ts`. */
export const TILE_INTEGERS = ['firstSlot', 'slotWords', 'rows', 'columns', 'stateSize', 'isAdam', 'zero'] as const;
export const TILE_FLOATS = [
  ...(['cotangent', 'missingWeight', 'pseudocount', 'stepSize', 'minStddev'] as const),
  ...(['gradientScale', 'beta1', 'beta2', 'epsilon'] as const),
];
export type Tile = Partial<Record<(typeof TILE_INTEGERS)[number] | (typeof TILE_FLOATS)[number], number>>;

/** No address, no variable, or a row of nothing but gaps. */
export const NONE = 0xffffffff;
export const THREADS = 64;
/** The side of the square of a matrix product that one workgroup computes. */
export const BLOCK = 32;

/** `slots` starts with the flag that halts training. A slot is the row to read, a flag of failure, and the outputs. */
export const SLOTS_HEADER = 1;
export const SLOT_HEADER = 2;
/** `weights` starts with two flags: a parameter is out of range; one is too near 0 for its gradient. */
export const WEIGHTS_HEADER = 2;

/** A smaller weight is stored as its log₂, which is negative and so tells itself apart. */
export const LEAST_LOG2 = -100;
export const MOST_LOG2 = 20;
/** A number with a smaller log₂ counts as zero. */
export const LOWEST_LOG2 = -(2 ** 24);

export const COMMON = /* wgsl */ `
/** m · 2^e, with m in [1, 2) or 0. */
struct Wide { m: f32, e: i32 }
struct Tile { ${TILE_INTEGERS.map((name) => `${name}: u32`)}, ${TILE_FLOATS.map((name) => `${name}: f32`)} }
struct Jobs { first: u32, count: u32 }

@group(0) @binding(0) var<storage, read> plan: array<u32>;
@group(0) @binding(1) var<storage, read> rows: array<u32>;
@group(0) @binding(2) var<storage, read_write> slots: array<atomic<u32>>;
@group(0) @binding(3) var<storage, read_write> values: array<Wide>;
@group(0) @binding(4) var<storage, read_write> flows: array<f32>;
@group(0) @binding(5) var<storage, read_write> weights: array<f32>;
@group(0) @binding(6) var<storage, read_write> sums: array<f32>;
@group(0) @binding(7) var<storage, read_write> state: array<u32>;
@group(0) @binding(8) var<uniform> jobs: Jobs;
@group(0) @binding(9) var<uniform> tile: Tile;

const NONE = ${NONE}u;
const ZERO = Wide(0, -(1 << 28));
const ONE = Wide(1, 0);
const LOG2E = ${Math.LOG2E};
const INFINITY_BITS = 0x7f800000u;

fn pow2(n: i32) -> f32 { return bitcast<f32>(u32(clamp(n + 127, 0, 254)) << 23); }
fn wide(x: f32, e: i32) -> Wide {
  let bits = bitcast<u32>(x) & 0x7fffffff;
  let exponent = e + i32(bits >> 23) - 127;
  if (bits < 0x800000 || exponent <= ZERO.e) { return ZERO; }
  return Wide(bitcast<f32>((bits & 0x7fffff) | 0x3f800000), exponent);
}
fn fromLog2(x: f32) -> Wide {
  if (x < ${LOWEST_LOG2}) { return ZERO; }
  return wide(powerOfTwo(x - floor(x)), i32(floor(x)));
}
fn relative(a: Wide, e: i32) -> f32 { return a.m * pow2(a.e - e); }
fn times(a: Wide, b: Wide) -> Wide { return wide(a.m * b.m, a.e + b.e); }
fn plus(a: Wide, b: Wide) -> Wide {
  let e = max(a.e, b.e);
  return wide(relative(a, e) + relative(b, e), e);
}
fn share(part: Wide, whole: Wide) -> f32 { return relative(part, whole.e) / max(whole.m, 1); }

fn weightAt(at: u32) -> Wide {
  let stored = weights[at];
  if (stored < 0) { return fromLog2(stored); }
  return wide(stored, 0);
}
fn plainWeightAt(at: u32) -> f32 { return max(weights[at], 0); }

/** Where a row's unit lies, in a layer whose place is given for one row. */
fn cell(layer: u32, units: u32, row: u32, k: u32) -> u32 { return layer * tile.rows + row * units + k; }
fn slot(row: u32) -> u32 { return ${SLOTS_HEADER} + (tile.firstSlot + row) * tile.slotWords; }

/** Leaves the row to the CPU. */
fn fail(row: u32) {
  atomicStore(&slots[slot(row) + 1], 1);
  atomicStore(&slots[0], 1);
}

// Data is read as bits, since WGSL may assume that no float is NaN or infinite.
fn isGap(bits: u32) -> bool { return (bits & 0x7fffffff) > INFINITY_BITS; }
fn isHuge(bits: u32) -> bool { return (bits & 0x7fffffff) > 0x5d000000; }
fn observation(row: u32, variable: u32, fixed: u32) -> u32 {
  if (variable == NONE) { return fixed; }
  let source = atomicLoad(&slots[slot(row)]);
  if (source == NONE) { return NONE; }
  return rows[source * tile.columns + variable];
}
/** The row of a table to read. That of a gap comes last. */
fn category(row: u32, bits: u32, size: u32) -> u32 {
  if (isGap(bits)) { return size; }
  let x = bitcast<f32>(bits);
  if (!isHuge(bits) && x >= 0 && x < f32(size) && x == floor(x)) { return u32(x); }
  fail(row);
  return size;
}
`;

export interface Kernel<Field extends string = string> {
  readonly name: string;
  /** The words of a job. After them come the length of its list, and the list. */
  readonly fields: readonly Field[];
  readonly code: string;
  workgroups(job: Readonly<Record<Field, number>>, rows: number): number;
}

/** A kernel does one job in each row of its grid of workgroups. `body` sees the job's fields by name. */
export function kernel<const Field extends string>(
  name: string,
  fields: readonly Field[],
  workgroups: Kernel<Field>['workgroups'],
  body: string,
  declarations = '',
): Kernel<Field> {
  const code = /* wgsl */ `${declarations}
@compute @workgroup_size(${THREADS})
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
  let index = group.z * grid.y + group.y;
  if (index >= jobs.count) { return; }
  let job = plan[jobs.first + index];
  ${fields.map((field, i) => `let ${field} = plan[job + ${i}];`).join('\n  ')}
  let list = job + ${fields.length + 1};
  let listEnd = list + plan[list - 1];
  let thread = group.x * ${THREADS} + lane;
  ${body}
}`;
  return { name, fields, code, workgroups };
}

/** A thread for each unit `k` of each `row`. */
export function cellKernel<const Field extends string>(
  name: string,
  fields: readonly Field[],
  body: string,
): Kernel<Field | 'units'> {
  const start = 'let row = thread / units; let k = thread % units; if (row >= tile.rows) { return; }';
  return kernel(name, ['units', ...fields], ({ units }, rows) => Math.ceil((rows * units) / THREADS), start + body);
}

/** A thread for each unit `k`. One that adds up rows does so in order, so the same input gives the same bits. */
export function unitKernel<const Field extends string>(
  name: string,
  fields: readonly Field[],
  body: string,
  declarations?: string,
): Kernel<Field | 'units'> {
  const start = 'let k = thread; if (k >= units) { return; }';
  return kernel(name, ['units', ...fields], ({ units }) => Math.ceil(units / THREADS), start + body, declarations);
}
