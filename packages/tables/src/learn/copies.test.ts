import { TableModel, type Notice } from '../index.js';
import { mean, shopRows } from '../testing/shop.js';

const measures = (count: number, seed: number) => shopRows(count, seed).map(({ order_id, note, ...row }) => row);

it.each([1, 3])('with %i of each training row, few new rows are anomalies, and copies get a notice', async (times) => {
  const notices: Notice[] = [];
  const rows = measures(300, 0).flatMap((row) => Array(times).fill(row));
  const model = await TableModel.fit(rows, { units: 8, members: [], onNotice: (notice) => notices.push(notice) });
  expect(mean(model.anomaly(measures(300, 1)).map(({ score }) => +(score > 0.99)))).toBeLessThan(0.05);
  expect(notices.filter(({ message }) => message.startsWith('67% of the rows are copies'))).toHaveLength(+(times > 1));
});
