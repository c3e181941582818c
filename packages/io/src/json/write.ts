import { inPart, quote } from '../core/errors.js';
import type { Batch } from '../stored/batches.js';
import { rowValues } from '../stored/row-values.js';
import { stringifyJson } from './values.js';

/** The text of a list of records, or of JSON Lines, a batch at a time. */
export async function* jsonPieces(batches: AsyncIterable<Batch>, lines: boolean): AsyncGenerator<string> {
  let before = lines ? '' : '[\n';
  let rows = 0;
  for await (const { root, numRows } of batches) {
    if (numRows === 0) continue;
    const fields = Array.from({ length: numRows }, (): string[] => []);
    for (const [name, node] of root.entries) {
      const label = `${JSON.stringify(name)}:`;
      const values = await rowValues(node, numRows, true, [name]);
      await inPart(quote(name), () => values.forEach((value, row) => fields[row].push(label + stringifyJson(value))));
    }
    const between = lines ? '\n' : ',\n';
    yield before + fields.map((record) => `{${record.join()}}`).join(between);
    before = between;
    rows += numRows;
  }
  if (lines) yield '\n';
  else yield rows > 0 ? '\n]\n' : '[]\n';
}
