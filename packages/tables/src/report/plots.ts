import { shorten } from '@tensorweave/host/internal';
import { UNSEEN, type ColumnModel } from '../columns/column-model.js';
import { isNumeric, type NumberModel } from '../columns/number-model.js';
import type { Plot } from './card.js';

const BINS = 16;
const CATEGORIES = 10;

interface Bars {
  readonly labels: string[];
  barOf(value: number): number;
}

/** Bins of one width over the bulk of the training values. The two at the ends take the tails too. */
function numberBars(model: NumberModel): Bars {
  const { step } = model;
  const [low, high] = [0.005, 0.995].map((level) => model.valueAt(model.histogram.quantile(model.shares, level)));
  const first = model.snap(low);
  // Whole steps of the grid, or else some bars would hold more values than others.
  const width = step ? step * Math.ceil((model.snap(high) - first + step) / step / BINS) : (high - low) / BINS || 1;
  const at = (value: number): number => Math.floor((value - first + step / 2) / width);
  const count = Math.min(at(model.snap(high)) + 1, BINS);
  return {
    labels: Array.from({ length: count }, (_, bar) => {
      const cell = model.cellOf(model.snap(first + bar * width));
      return String(step ? cell : shorten(cell));
    }),
    barOf: (value) => Math.max(0, Math.min(at(value), count - 1)),
  };
}

function categoryBars(model: ColumnModel, hasUnseen: boolean): Bars {
  const all = model.stretches.length;
  const labels = Array.from({ length: Math.min(all, CATEGORIES) }, (_, value) => String(model.cellOf(value)));
  const shown = labels.length;
  if (all > shown || hasUnseen) labels.push('others');
  return { labels, barOf: (value) => (value === UNSEEN ? shown : Math.min(value, shown)) };
}

export function plotOf(model: ColumnModel, real: Float64Array, sampled: Float64Array): Plot {
  const { labels, barOf } = isNumeric(model) ? numberBars(model) : categoryBars(model, real.includes(UNSEEN));
  const sharesOf = (values: Float64Array): number[] => {
    const known = values.filter((value) => !Number.isNaN(value));
    const counts = labels.map(() => 0);
    for (const value of known) counts[barOf(value)]++;
    return counts.map((count) => count / (known.length || 1));
  };
  return { labels, real: sharesOf(real), sampled: sharesOf(sampled) };
}
