import { InputRangeError } from '@tensorweave/host/internal';

/** Input beyond these is refused before memory is allocated for it. */
export const LIMITS = Object.freeze({
  /** Levels of nesting, of keys or of JSON values. */
  depth: 64,
  /** Dimensions of one array. */
  rank: 32,
  /** Columns of a table, or entries of a store. */
  entries: 100_000,
  /** Bytes of one CSV row. */
  rowBytes: 2 ** 26,
  /** Bytes of one JSON value: a record, an object of columns, or a format's metadata. */
  jsonBytes: 2 ** 28,
  /** Bytes of one piece that is read or unpacked into memory. Indexing and streaming go beyond it. */
  memoryBytes: 2 ** 31 - 1,
  /** Bytes of all the arrays that one `load` reads. */
  loadedBytes: 2 ** 32,
  /** Bytes that all the compressed members of a zip unpack to. */
  unpackedBytes: 2 ** 33,
  /** Rows of one Parquet row group or Arrow record batch, or values of one text array. */
  groupRows: 2 ** 26,
  /** Cells that JSON records may spread to, when most records lack most fields. */
  sparseCells: 2 ** 27,
});

/** Throws if `amount` is over a limit. `what` is a phrase such as `'x' has 12 dimensions`. */
export function checkLimit(limit: keyof typeof LIMITS, amount: number, what: string): void {
  if (amount <= LIMITS[limit]) return;
  const remedy =
    limit === 'memoryBytes' || limit === 'loadedBytes'
      ? ' Read it in parts: use the option rows, readBatches or loadMemmap.'
      : '';
  throw new InputRangeError(`${what}, which is over the limit of ${LIMITS[limit]}.${remedy}`);
}
