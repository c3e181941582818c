// A dense sum, out[k] = Σᵢ input[i] · matrix[i][k], and its two products on the way back.
// They work in plain float32, on each row divided by 2^top, the greatest exponent of its input.
import { BLOCK, kernel, type Kernel, THREADS } from './kernel.js';

const DEPTH = 16;
/** A sum above this has lost nothing that matters to the terms that underflow. */
const SAFE_LOG2 = -60;

const SIZES = ['rows', 'inputs', 'units'] as const;
type Size = (typeof SIZES)[number];
const LAYER = ['units', 'inputs', 'input', 'matrix', 'out', 'tops'] as const;

/** An operand is code that sets `entry` from the indices `row`, `i` and `k` that it has. `fast` is adjacent in memory. */
interface Operand {
  code: string;
  fast: Size;
}

const INDEX = { rows: 'row', inputs: 'i', units: 'k' };
const extent = (size: Size): string => (size === 'rows' ? 'tile.rows' : size);

/** Copies a slice of an operand to workgroup memory, with neighbouring threads at neighbouring addresses. */
function stage(into: string, { code, fast }: Operand, side: Size, start: string, inner: Size): string {
  const [across, deep] = fast === inner ? [`at / ${DEPTH}`, `at % ${DEPTH}`] : [`at % ${BLOCK}`, `at / ${BLOCK}`];
  return /* wgsl */ `
    for (var at = lane; at < ${BLOCK * DEPTH}; at += ${THREADS}) {
      let ${INDEX[side]} = ${start} + ${across};
      let ${INDEX[inner]} = first + ${deep};
      var entry = 0.0;
      if (${INDEX[side]} < ${extent(side)} && ${INDEX[inner]} < ${extent(inner)}) { ${code} }
      ${into}[(${deep}) * ${BLOCK + 1} + ${across}] = entry;
    }`;
}

interface Product {
  /** The result is `down` by `across`, and the third size is summed over. */
  down: Size;
  across: Size;
  left: Operand;
  right: Operand;
  prepare?: string;
  /** Gets each entry of the result as `total`. */
  finish: string;
}

/** Each workgroup computes one block of the result, and each of its threads four by four entries. */
export function tiledProduct<const Field extends string>(
  name: string,
  fields: readonly Field[],
  { down, across, left, right, prepare = '', finish }: Product,
): Kernel<Field | (typeof LAYER)[number]> {
  const inner = SIZES.find((size) => size !== down && size !== across)!;
  const spacing = BLOCK / 4;
  const four = (slice: string, at: string): string =>
    `vec4f(${[0, 1, 2, 3].map((n) => `${slice}[d * ${BLOCK + 1} + ${at} + ${n * spacing}]`)})`;
  const body = /* wgsl */ `
  let blocksAcross = (${extent(across)} + ${BLOCK - 1}) / ${BLOCK};
  let top = group.x / blocksAcross * ${BLOCK};
  let side = group.x % blocksAcross * ${BLOCK};
  if (top >= ${extent(down)}) { return; }
  ${prepare}
  var totals = mat4x4f();
  for (var first = 0u; first < ${extent(inner)}; first += ${DEPTH}) {
    ${stage('lefts', left, down, 'top', inner)}
    ${stage('rights', right, across, 'side', inner)}
    workgroupBarrier();
    for (var d = 0u; d < min(${DEPTH}, ${extent(inner)} - first); d++) {
      let a = ${four('lefts', `lane / ${spacing}`)};
      let b = ${four('rights', `lane % ${spacing}`)};
      totals += mat4x4f(a.x * b, a.y * b, a.z * b, a.w * b);
    }
    workgroupBarrier();
  }
  for (var n = 0u; n < 16; n++) {
    let ${INDEX[down]} = top + lane / ${spacing} + n / 4 * ${spacing};
    let ${INDEX[across]} = side + lane % ${spacing} + n % 4 * ${spacing};
    if (${INDEX[down]} >= ${extent(down)} || ${INDEX[across]} >= ${extent(across)}) { continue; }
    let total = totals[n / 4][n % 4];
    ${finish}
  }`;
  const declarations = /* wgsl */ `
var<workgroup> lefts: array<f32, ${(BLOCK + 1) * DEPTH}>;
var<workgroup> rights: array<f32, ${(BLOCK + 1) * DEPTH}>;
var<workgroup> rowTops: array<i32, ${BLOCK}>;`;
  const blocks = (job: Record<'inputs' | 'units', number>, rows: number, size: Size): number =>
    Math.ceil((size === 'rows' ? rows : job[size]) / BLOCK);
  return kernel(
    name,
    [...LAYER, ...fields],
    (job, rows) => blocks(job, rows, down) * blocks(job, rows, across),
    body,
    declarations,
  );
}

const INPUT = 'values[cell(input, inputs, row, i)]';
const TOP = 'values[cell(tops, 1, row, 0)].e';
const WEIGHTS: Operand = { code: 'entry = plainWeightAt(matrix + i * units + k);', fast: 'units' };

/** A unit's flow over its value. The CPU must take a row in which a unit matters that float32 cannot hold. */
const RATIOS: Operand = {
  code: /* wgsl */ `
    let value = values[cell(out, units, row, k)];
    let part = flows[cell(flow, units, row, k)];
    if (value.m > 0 && value.e - ${TOP} >= ${SAFE_LOG2}) { entry = part / relative(value, ${TOP}); }
    else if (abs(part) > 0x1p-30) { fail(row); }`,
  fast: 'units',
};

export const dense = tiledProduct('dense', [], {
  down: 'rows',
  across: 'units',
  prepare: /* wgsl */ `
  if (lane < ${BLOCK} && top + lane < tile.rows) {
    let row = top + lane;
    var greatest = ZERO.e;
    for (var i = 0u; i < inputs; i++) { greatest = max(greatest, ${INPUT}.e); }
    rowTops[lane] = greatest;
    if (side == 0) { ${TOP} = greatest; }
  }
  workgroupBarrier();`,
  left: { code: `entry = relative(${INPUT}, rowTops[row - top]);`, fast: 'inputs' },
  right: WEIGHTS,
  finish: /* wgsl */ `
    var value = wide(total, rowTops[row - top]);
    if (total < 0x1p${SAFE_LOG2}) {
      value = ZERO;
      for (var i = 0u; i < inputs; i++) { value = plus(value, times(${INPUT}, weightAt(matrix + i * units + k))); }
    }
    values[cell(out, units, row, k)] = value;`,
});

export const denseFlow = tiledProduct('denseFlow', ['flow', 'inputFlow'], {
  down: 'rows',
  across: 'inputs',
  left: RATIOS,
  right: WEIGHTS,
  finish: `flows[cell(inputFlow, inputs, row, i)] = total * relative(${INPUT}, ${TOP});`,
});

export const denseCounts = tiledProduct('denseCounts', ['flow', 'counts'], {
  down: 'inputs',
  across: 'units',
  left: { code: `entry = relative(${INPUT}, ${TOP});`, fast: 'inputs' },
  right: RATIOS,
  finish: 'sums[counts + i * units + k] += total * plainWeightAt(matrix + i * units + k);',
});
