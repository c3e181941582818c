import { checkChoice, checkList } from '@tensorweave/circuit-core/internal/inference';

/** Something that the caller should know, but that does not stop the call. */
export interface Notice {
  /**
   * `ignored`: a column is left out of the model. `type`: how an unclear column is read, or with no `column`, the rows.
   * `unseen`: a category that training never saw, or a given number far outside its range.
   * `unknown`: a column that the model does not have.
   */
  readonly kind: 'ignored' | 'type' | 'unseen' | 'unknown';
  readonly column: string;
  /** The unseen value. */
  readonly value?: string;
  readonly message: string;
}

/** How rows are read. Given to `fit` or `fromBytes`, these are the defaults of the model's methods. */
export interface ReadingOptions {
  /** Further spellings of a gap, such as `'?'` or `-999`, or `'age=999'` for one column. Those given to `fit` are saved with the model. */
  missing?: readonly (string | number)[];
  /** A category that training never saw is reported and gets a small probability, or is an error. */
  unseen?: 'report' | 'error';
  /**
   * A column that the model does not have is reported, ignored or an error. Under `report`, the default, it is still an
   * error if it looks like a misspelling of an absent column, or if no column is known.
   */
  unknown?: 'report' | 'ignore' | 'error';
  /** By default, the first notice of each kind about a column goes to `console.warn`. */
  onNotice?: (notice: Notice) => void;
}

export const READING_OPTIONS = ['missing', 'unseen', 'unknown', 'onNotice'];

const MOST_WARNINGS = 1000;

function warnOnce(): (notice: Notice) => void {
  const warned = new Set<string>();
  return ({ kind, column, message }) => {
    if (warned.size >= MOST_WARNINGS || warned.has(kind + column)) return;
    warned.add(kind + column);
    console.warn(message);
  };
}

export function resolveReading(options: ReadingOptions, defaults: ReadingOptions = {}): Required<ReadingOptions> {
  const missing = checkList('missing', options.missing ?? []).map((marker) => String(marker).trim());
  return {
    missing: [...(defaults.missing ?? []), ...missing],
    unseen: checkChoice('unseen', options.unseen ?? defaults.unseen ?? 'report', ['report', 'error']),
    unknown: checkChoice('unknown', options.unknown ?? defaults.unknown ?? 'report', ['report', 'ignore', 'error']),
    onNotice: options.onNotice ?? defaults.onNotice ?? warnOnce(),
  };
}
