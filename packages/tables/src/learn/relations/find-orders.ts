import type { NumberModel } from '../../columns/number-model.js';
import type { OrderSpec } from '../../relations/rules.js';

/** A number column with its values, in which those that are not ordinary are gaps. */
export interface Numbers {
  readonly model: NumberModel;
  readonly values: Float64Array;
}

/** An order counts only if independent columns would have broken it this often, and in this share of the rows. */
const LEAST_BREAKS = 20;
const LEAST_SHARE = 0.02;
/** Values with fewer bins than this are left to the hidden trees. */
const LEAST_CODES = 8;

const areComparable = ({ model: a }: Numbers, { model: b }: Numbers): boolean =>
  a.kind === b.kind && a.spelling.unitsPerDay === b.spelling.unitsPerDay;

/** Pairs of columns of which one is never below the other, though their ranges overlap. The rows are in random order. */
export function findOrders(numbers: readonly Numbers[]): OrderSpec[] {
  const varied = numbers.filter(({ model }) => model.codes >= LEAST_CODES);
  return varied.flatMap((greater) =>
    varied.flatMap((lesser): OrderSpec[] => {
      if (greater === lesser || !areComparable(greater, lesser)) return [];
      const [high, low] = [greater.values, lesser.values];
      let [least, rows, breaks, previous] = [Infinity, 0, 0, NaN];
      for (let row = 0; row < high.length; row++) {
        const difference = high[row] - low[row];
        if (difference < 0) return [];
        if (difference !== difference) continue;
        least = Math.min(least, difference);
        breaks += Number(high[row] < previous);
        previous = low[row];
        rows++;
      }
      if (breaks < Math.max(LEAST_BREAKS, LEAST_SHARE * rows)) return [];
      // Only a step that the rows keep right up to is part of the law.
      const { step, name } = greater.model;
      const isStrict = step > 0 && step === lesser.model.step && Math.round(least / step) === 1;
      const onStep = isStrict ? high.filter((value, row) => Math.round((value - low[row]) / step) === 1).length : 0;
      return [{ kind: 'order', column: name, other: lesser.model.name, least: onStep >= LEAST_BREAKS ? step : 0 }];
    }),
  );
}
