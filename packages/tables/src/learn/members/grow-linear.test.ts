import { RandomStream, Table } from '@tensorweave/host';
import { LinearModel } from '../../estimators/linear-model.js';
import { TableModel } from '../../index.js';
import { decodeModel } from '../../model-file.js';
import { resolveReading } from '../../notices.js';
import { QUIET } from '../../testing/shop.js';
import { LinearGrower } from './grow-linear.js';

const stream = new RandomStream(0);
const lineOf = (x: number, z: number, kind: number) => x - 0.5 * z + [0, 1, -1][kind];
const ROWS = Array.from({ length: 5000 }, () => {
  const [x, z, kind] = [stream.integer(5) - 2, stream.normal(), stream.integer(3)];
  const line = lineOf(x, z, kind);
  const sold = stream.uniform() < 1 / (1 + Math.exp(-line)) ? 'yes' : 'no';
  return { x, z, kind: 'abc'[kind], price: 10 + line + 0.3 * stream.normal(), sold };
});

it.each([
  ['price', 'sold', (line: number) => 10 + line],
  ['sold', 'price', (line: number) => 1 / (1 + Math.exp(-line))],
])('the linear member for %s finds the line that made the rows', async (target, other, truth) => {
  const options = { ...QUIET, units: 2, epochs: 1, members: [], relations: false };
  const { schema } = decodeModel((await TableModel.fit(ROWS, { ...options, types: { [other]: 'ignore' } })).toBytes());
  const encode = (rows: object[]) => [...schema.encode(Table.fromRecords(rows), resolveReading(QUIET))][0];
  const column = schema.variableOf(target);
  const model = new LinearModel(schema, await new LinearGrower(schema, async () => {}, column).whole(encode(ROWS)));
  const yes = target === 'sold' ? encode([{ sold: 'yes' }]).codes.data[column] : 0;
  // A gap counts as the mean.
  for (const [x, z, kind] of [
    [-2, 0.5, 0],
    [1, NaN, 2],
    [0, -1, 1],
  ]) {
    const [vote] = model.vote(new Float64Array(0), encode([{ x, z, kind: 'abc'[kind] }]).codes.data, [column]);
    expect(vote![yes]).toBeCloseTo(truth(lineOf(x, z || 0, kind)), 1);
  }
});
