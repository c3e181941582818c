// Slots whose parameters are any graph at all: the host evaluates them in float64, and takes their sums back.
import { getHeap } from '@tensorweave/kernels';
import type { GaussianUnits } from '../layers/gaussian-units.js';
import type { HostLayers } from '../layers/host-layers.js';
import { shiftedExp } from '../log-domain/log-algebra.js';
import {
  ERROR,
  GaussianRow,
  GRADIENT_UNIT,
  HEADER,
  PEAK,
  SCALE,
  SPARSE_FLOOR,
  strideOf,
  VALUE_FLOOR,
  WEIGHT_FLOOR,
} from './format.js';
import type { Slot } from './slots.js';

/** Scales must stay whole numbers when thousands are added up. */
const LARGEST_SCALE = 2 ** 36;

/** A matrix in the heap, read and written from JavaScript. */
export class MatrixView {
  private readonly stride: number;
  private readonly heap = getHeap();

  constructor(
    private readonly address: number,
    units: number,
  ) {
    this.stride = strideOf(units);
  }

  /** The index in `heap.f32` of a row's first value. */
  start(row: number): number {
    return (this.address + row * this.stride + HEADER) / 4;
  }

  scale(row: number): number {
    return this.heap.f64[(this.address + row * this.stride + SCALE) / 8];
  }

  setHeader(row: number, scale: number, error: number): void {
    const usable = Math.abs(scale) < LARGEST_SCALE;
    this.heap.f64[(this.address + row * this.stride + SCALE) / 8] = usable ? scale : 0;
    this.heap.f64[(this.address + row * this.stride + ERROR) / 8] = usable ? error : Infinity;
  }
}

function writeWeights({ position, layer: { units }, height }: Slot, host: HostLayers, matrix: MatrixView): void {
  const [{ values }, { f32 }] = [host.weights(position), getHeap()];
  let largest = 2 ** -900;
  for (let k = 0; k < units; k++) {
    let total = 0;
    for (let j = 0; j < height; j++) total += values[k * height + j];
    largest = Math.max(largest, total);
  }
  const scale = Math.ceil(Math.log2(largest) - 1e-4);
  const factor = 2 ** -scale;
  for (let j = 0; j < height; j++) {
    matrix.setHeader(j, scale, WEIGHT_FLOOR);
    for (let k = 0, at = matrix.start(j); k < units; k++) {
      const weight = values[k * height + j] * factor;
      f32[at + k] = weight >= WEIGHT_FLOOR ? weight : 0;
    }
  }
}

function writeEntries({ position, learns }: Slot, host: HostLayers, matrix: MatrixView): void {
  const [{ values, sparse }, { f32 }] = [host.weights(position), getHeap()];
  const { starts } = sparse!;
  let largest = 2 ** -900;
  for (let k = 0; k + 1 < starts.length; k++) {
    let total = 0;
    for (let i = starts[k]; i < starts[k + 1]; i++) total += values[i];
    largest = Math.max(largest, total);
  }
  const scale = Math.ceil(Math.log2(largest) - 1e-4);
  const [factor, at] = [2 ** -scale, matrix.start(0)];
  let error = 0;
  for (let i = 0; i < values.length; i++) {
    const weight = values[i] * factor;
    f32[at + i] = weight >= WEIGHT_FLOOR ? weight : 0;
    // The gradient of a tiny weight could overflow, unless an error sends the rows that rely on it elsewhere.
    if (weight < SPARSE_FLOOR && (learns || values[i] > 0)) error = WEIGHT_FLOOR;
  }
  matrix.setHeader(0, scale, error);
}

/** Each row has its own scale, since a binomial's values differ by hundreds of doublings. */
function writeTable({ position, layer, height }: Slot, host: HostLayers, matrix: MatrixView): void {
  const [units, { f32 }] = [host.inputUnits(position), getHeap()];
  const [row, logMaxima] = [new Float64Array(layer.units), new Float64Array(layer.units).fill(-Infinity)];
  for (let x = 0; x <= height + 1; x++) {
    let nonZero = 0;
    for (let k = 0; k < layer.units; k++) {
      row[k] = x > height ? logMaxima[k] : units.logValue(k, x < height ? x : NaN);
      if (x < height && row[k] > logMaxima[k]) logMaxima[k] = row[k];
      if (row[k] > -Infinity) nonZero++;
    }
    const log2Largest = shiftedExp(row, layer.units, row) * Math.LOG2E;
    const scale = log2Largest > -Infinity ? Math.floor(log2Largest) - PEAK : 0;
    const factor = 2 ** (log2Largest - scale);
    let kept = 0;
    for (let k = 0, at = matrix.start(x); k < layer.units; k++) {
      f32[at + k] = row[k] * factor >= VALUE_FLOOR ? row[k] * factor : 0;
      if (f32[at + k] > 0) kept++;
    }
    matrix.setHeader(x, scale, kept < nonZero ? VALUE_FLOOR : 0);
  }
}

function writeGaussian({ position, layer: { units } }: Slot, host: HostLayers, matrix: MatrixView): void {
  const [{ means, stddevs, logMasses, logPeaks }, { f32 }] = [host.inputUnits(position) as GaussianUnits, getHeap()];
  const scale = Math.floor(logMasses.reduce((a, b) => Math.max(a, b)) * Math.LOG2E);
  const fits = stddevs.every((stddev, k) => stddev > 1e-30 && stddev < 1e30 && Math.abs(means[k]) < 1e30);
  matrix.setHeader(0, scale, fits ? 0 : Infinity);
  for (const row of [GaussianRow.log2Peak, GaussianRow.log2Mass]) {
    f32.fill(-Infinity, matrix.start(row), matrix.start(row + 1) - HEADER / 4);
  }
  for (let k = 0; k < units && fits && Number.isFinite(scale); k++) {
    f32[matrix.start(GaussianRow.mean) + k] = means[k];
    f32[matrix.start(GaussianRow.inverseStddev) + k] = 1 / stddevs[k];
    f32[matrix.start(GaussianRow.log2Peak) + k] = logPeaks[k] * Math.LOG2E - scale;
    f32[matrix.start(GaussianRow.log2Mass) + k] = logMasses[k] * Math.LOG2E - scale;
  }
}

const WRITERS = {
  dense: writeWeights,
  mixing: writeWeights,
  sparse: writeEntries,
  table: writeTable,
  gaussian: writeGaussian,
};

export function writeMatrix(slot: Slot, host: HostLayers, address: number): void {
  WRITERS[slot.kind](slot, host, new MatrixView(address, slot.layer.units));
}

/** Moves one shard's sums into the layer's tally, and leaves them zero. */
export function drainSums(
  slot: Slot,
  host: HostLayers,
  addresses: { matrix: number; sums: number },
  tally: Float64Array,
  observedOnly: boolean,
): void {
  const {
    kind,
    height,
    layer: { units },
  } = slot;
  const [matrix, sums] = [new MatrixView(addresses.matrix, units), new MatrixView(addresses.sums, units)];
  const table = kind === 'table' ? host.inputUnits(slot.position) : undefined;
  const { f32 } = getHeap();
  if (kind === 'sparse') {
    const [at, factor] = [sums.start(0), 2 ** -matrix.scale(0) / GRADIENT_UNIT];
    for (let i = 0; i < height; i++) tally[i] += f32[at + i] * factor;
    return void f32.fill(0, at, at + height);
  }
  const rows = kind === 'gaussian' ? 3 : table && !observedOnly ? height + 1 : height;
  for (let row = 0; row < rows; row++) {
    const [at, scale] = [sums.start(row), matrix.scale(row)];
    const perWeight = 2 ** -scale;
    for (let k = 0; k < units; k++) {
      const sum = f32[at + k] / GRADIENT_UNIT;
      if (sum === 0) continue;
      if (table)
        table.observe(k, row < height ? row : NaN, Math.log(Math.abs(sum)) - scale * Math.LN2, Math.sign(sum), tally);
      else if (kind === 'gaussian') tally[row * units + k] += sum;
      else tally[k * height + row] += sum * perWeight;
    }
  }
  f32.fill(0, sums.start(0), sums.start(height + 1) - HEADER / 4);
}
