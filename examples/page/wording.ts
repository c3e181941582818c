import type { ColumnType } from '@tensorweave/tables';

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

/** Never 0% or 100% of what is neither. */
export function percent(share: number): string {
  if (share > 0 && share < 0.005) return '<1%';
  return share < 1 - 1e-9 && share >= 0.995 ? '>99%' : `${Math.round(100 * share)}%`;
}

export const rounded = (value: number): string => value.toLocaleString('en', { maximumSignificantDigits: 3 });

export const TYPE_LABELS: Record<ColumnType, string> = {
  number: 'Number',
  category: 'Category',
  boolean: 'Yes or no',
  date: 'Date',
  'date-dmy': 'Date, day first',
  'date-mdy': 'Date, month first',
  ignore: 'Leave out',
};

/** The page's controls, by the option that each sets. */
export const SETTING_LABELS = {
  types: 'Type',
  missing: 'Gap markers',
  sheet: 'Sheet',
  header: 'First row',
  decimal: 'Decimal mark',
  delimiter: 'Separator',
  encoding: 'Encoding',
  skip: 'Lines above the table',
  skipFooter: 'Rows under the table',
  lastYear: 'Latest two-digit year',
};

/** The library's messages name its options; here they are controls. */
export const inPageWords = (message: string): string =>
  message
    .replace(/date-dmy or date-mdy/g, `“${TYPE_LABELS['date-dmy']}” or “${TYPE_LABELS['date-mdy']}”`)
    .replace(/the option "(\w+)"/g, (option, name: keyof typeof SETTING_LABELS) =>
      Object.hasOwn(SETTING_LABELS, name) ? `the “${SETTING_LABELS[name]}” setting` : option,
    );

export const problemOf = (error: unknown): string =>
  inPageWords(error instanceof Error ? error.message : String(error));

/** A guess is never certain, even where its probability rounds to 1. */
export const likely = (probability: number): string => `${percent(Math.min(probability, 0.999))} likely`;
