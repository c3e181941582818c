// All steps but dense sums. Going back they pass on flows: ∂ log f / ∂ log unit.
import { cellKernel, LOWEST_LOG2, SLOT_HEADER, unitKernel } from './kernel.js';

const SOURCE = ['variable', 'fixed'] as const;

/** Float32 has too few bits of a log₂ under −2¹¹ to tell how such units compare. */
const checkNear = (flow: string, value: string): string =>
  `if (abs(${flow}) > 0x1p-20 && ${value}.e < -2048) { fail(row); }`;

export const lookup = cellKernel(
  'lookup',
  [...SOURCE, 'table', 'size', 'out'],
  /* wgsl */ `
  let x = category(row, observation(row, variable, fixed), size);
  values[cell(out, units, row, k)] = weightAt(table + x * units + k);`,
);

export const lookupCounts = unitKernel(
  'lookupCounts',
  [...SOURCE, 'size', 'out', 'flow', 'counts'],
  /* wgsl */ `
  for (var row = 0u; row < tile.rows; row++) {
    let part = flows[cell(flow, units, row, k)];
    ${checkNear('part', 'values[cell(out, units, row, k)]')}
    sums[counts + category(row, observation(row, variable, fixed), size) * units + k] += part;
  }`,
);

/** Sets `z` and the mask `present`. The bound keeps the square of z finite. */
const STANDARDISE = /* wgsl */ `
  let x = observation(row, variable, fixed);
  if (!isGap(x) && isHuge(x)) { fail(row); return; }
  let present = select(NONE, 0, isGap(x));
  let z = clamp(standardised(bitcast<f32>(x & present), weights[mean + k], 1 / weights[stddev + k]), -1e6, 1e6);`;

export const gaussian = cellKernel(
  'gaussian',
  [...SOURCE, 'mean', 'stddev', 'log2Mass', 'out'],
  /* wgsl */ `${STANDARDISE}
  let peak = wide(select(${1 / Math.sqrt(2 * Math.PI)} / weights[stddev + k], 1, isGap(x)), 0);
  let height = times(fromLog2(weights[log2Mass + k]), peak);
  values[cell(out, units, row, k)] = times(height, fromLog2(gaussianLog2(z, present, 0)));`,
);

/** Row n of the counts gains flow · zⁿ, for n = 0, 1, 2. */
export const gaussianCounts = unitKernel(
  'gaussianCounts',
  [...SOURCE, 'mean', 'stddev', 'out', 'flow', 'counts'],
  /* wgsl */ `
  var total = vec3f();
  for (var row = 0u; row < tile.rows; row++) {
    let part = flows[cell(flow, units, row, k)];
    ${checkNear('part', 'values[cell(out, units, row, k)]')}
    ${STANDARDISE}
    let moments = gaussianMoments(z, present, part);
    total += vec3f(part, moments.first, moments.second);
  }
  for (var n = 0u; n < 3; n++) { sums[counts + n * units + k] += total[n]; }`,
);

/** The list holds the inputs. Each has the product's own flow, so there is no kernel for the way back. */
export const hadamard = cellKernel(
  'hadamard',
  ['out'],
  /* wgsl */ `
  var value = ONE;
  for (var i = list; i < listEnd; i++) { value = times(value, values[cell(plan[i], units, row, k)]); }
  values[cell(out, units, row, k)] = value;`,
);

export const kronecker = cellKernel(
  'kronecker',
  ['a', 'b', 'bUnits', 'out'],
  /* wgsl */ `
  let left = values[cell(a, units / bUnits, row, k / bUnits)];
  values[cell(out, units, row, k)] = times(left, values[cell(b, bUnits, row, k % bUnits)]);`,
);

/** The flow of one factor, whose unit k is in `terms` units of the product. */
export const kroneckerFlow = cellKernel(
  'kroneckerFlow',
  ['terms', 'unitStride', 'termStride', 'flow', 'inputFlow'],
  /* wgsl */ `
  var total = 0.0;
  for (var j = 0u; j < terms; j++) { total += flows[cell(flow, units * terms, row, k * unitStride + j * termStride)]; }
  flows[cell(inputFlow, units, row, k)] = total;`,
);

const term = (input: string, factors: string): string => /* wgsl */ `
  var term = values[cell(${input}, units, row, k)];
  if (${factors} != NONE) { term = times(term, weightAt(${factors} + k)); }`;

/** The sum of layers, unit by unit. The list holds each input, and its weights or NONE. */
export const blend = cellKernel(
  'blend',
  ['out'],
  /* wgsl */ `
  var value = ZERO;
  for (var i = list; i < listEnd; i += 2) { ${term('plan[i]', 'plan[i + 1]')} value = plus(value, term); }
  values[cell(out, units, row, k)] = value;`,
);

export const blendFlow = cellKernel(
  'blendFlow',
  ['input', 'factors', 'out', 'flow', 'inputFlow'],
  /* wgsl */ `${term('input', 'factors')}
  let part = share(term, values[cell(out, units, row, k)]);
  flows[cell(inputFlow, units, row, k)] = flows[cell(flow, units, row, k)] * part;`,
);

export const blendCounts = unitKernel(
  'blendCounts',
  ['inputFlow', 'counts'],
  /* wgsl */ `
  var total = 0.0;
  for (var row = 0u; row < tile.rows; row++) { total += flows[cell(inputFlow, units, row, k)]; }
  sums[counts + k] += total;`,
);

/** Adds up the flows in the list, which reach a layer from its readers. */
export const joinFlows = cellKernel(
  'joinFlows',
  ['flow'],
  /* wgsl */ `
  var total = 0.0;
  for (var i = list; i < listEnd; i++) { total += flows[cell(plan[i], units, row, k)]; }
  flows[cell(flow, units, row, k)] = total;`,
);

/** Writes an output to the row's slot, and starts its flow. Whether a zero is exact, only the CPU can say. */
export const output = cellKernel(
  'output',
  ['input', 'place', 'flow'],
  /* wgsl */ `
  let value = values[cell(input, units, row, k)];
  let at = slot(row) + ${SLOT_HEADER} + 2 * (place + k);
  atomicStore(&slots[at], bitcast<u32>(value.m));
  atomicStore(&slots[at + 1], bitcast<u32>(value.e));
  if (value.e < ${LOWEST_LOG2 / 2} || weights[0] != 0 || (tile.isAdam != 0 && weights[1] != 0)) { fail(row); }
  if (flow != NONE) { flows[cell(flow, units, row, k)] = tile.cotangent; }`,
);

/** A thread for each category of a variable. The list holds each input layer's units, size, table and flow. */
export const marginal = cellKernel(
  'marginal',
  ['variable', 'result'],
  /* wgsl */ `
  let x = observation(row, variable, 0);
  var total = 0.0;
  for (var i = list; i < listEnd && isGap(x); i += 4) {
    let width = plan[i];
    let size = plan[i + 1];
    for (var j = 0u; j < width && k < size; j++) {
      let table = plan[i + 2] + j;
      total += flows[cell(plan[i + 3], width, row, j)] * share(weightAt(table + k * width), weightAt(table + size * width));
    }
  }
  flows[cell(result, units, row, k)] = select(f32(bitcast<f32>(x) == f32(k)), total, isGap(x));`,
);

/** What the kernels that count look for on their way, for a pass that counts nothing. */
export const checkInput = cellKernel(
  'checkInput',
  ['out', 'flow'],
  checkNear('flows[cell(flow, units, row, k)]', 'values[cell(out, units, row, k)]'),
);
