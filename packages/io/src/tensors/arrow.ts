import { InputTypeError } from '@tensorweave/host/internal';
import type { TensorCollection, TensorDict } from '@tensorweave/tensordict';
import type { Table as ArrowTable } from 'apache-arrow';
import { arrangeTable } from '../api/read-tree.js';
import { memorySource } from '../core/bytes.js';
import { atPath } from '../core/errors.js';
import { rowRange } from '../core/options.js';
import { batchesOfTree } from '../formats/array-scanner.js';
import { tableRows, withBatchSize } from '../stored/batch-size.js';
import { concatBatches, haveFinalTypes, report, sliceBatch, type Batch } from '../stored/batches.js';
import { selectColumns } from '../stored/select.js';
import { dense } from '../stored/stack.js';
import { loadTree, type LoadOptions } from './load.js';
import { toTree } from './to-tree.js';

const NAME = 'The Arrow table';

/** A tensordict, the caller's to dispose, of an `apache-arrow` table or of the bytes of an Arrow file or stream. */
export function fromArrow<T = TensorDict>(
  source: ArrowTable | Uint8Array,
  options: Omit<LoadOptions<T>, 'format'> = {},
): Promise<T> {
  return atPath(NAME, async () => {
    if (!ArrayBuffer.isView(source) && !Array.isArray(source?.batches))
      throw new InputTypeError('give a table of apache-arrow, or bytes. For a file, use readArrow.');
    const scanner = new (await import('../arrow/scanner.js')).ArrowScanner(options);
    const pass = (): Batch[] => {
      if (ArrayBuffer.isView(source)) return [...scanner.read(memorySource(source, NAME))];
      if (source.batches.length === 0) return [scanner.convert(NAME, source.schema)];
      return source.batches.map(({ numRows, data }) =>
        scanner.convert(NAME, source.schema, { numRows, columns: data.children }),
      );
    };
    const first = pass();
    const whole = concatBatches(haveFinalTypes(first) ? first : pass());
    report(scanner, options);
    const { root, numRows } = sliceBatch(whole, ...rowRange(options, whole.numRows));
    return loadTree(arrangeTable(selectColumns(root, options.columns), numRows, options), options);
  });
}

/** An `apache-arrow` table of a tensordict that has one batch dimension. */
export function toArrow(tensordict: TensorCollection): Promise<ArrowTable> {
  return atPath(NAME, async () => {
    const root = toTree(tensordict);
    const table = withBatchSize(dense(root), [tableRows(root)]);
    return (await import('../arrow/write.js')).arrowTable(batchesOfTree(table));
  });
}
