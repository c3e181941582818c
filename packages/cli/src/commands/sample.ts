import { Table } from '@tensorweave/host';
import type { Command } from '../command.js';
import { GIVEN_FLAG, givenValues, openModel, THREADS_FLAG, UNSEEN_FLAG } from '../model.js';
import { checkOutput, OUTPUT_FLAGS, writeCsv } from '../table-output.js';

const sample: Command = {
  summary: 'Draw new rows, as CSV',
  operands: ['MODEL'],
  flags: {
    count: { value: 'N', required: true, help: 'how many rows' },
    ...GIVEN_FLAG,
    seed: { value: 'N', help: 'default: 0' },
    ...OUTPUT_FLAGS,
    ...UNSEEN_FLAG,
    ...THREADS_FLAG,
  },
  async run(args, terminal) {
    const [count, seed] = [args.integer('count', 0)!, args.integer('seed')];
    checkOutput(args, { model: args.operands[0] });
    const model = await openModel(args, terminal);
    function* batches(): Generator<Table> {
      let done = 0;
      for (const table of model.sampleBatches({ count, seed, given: givenValues(args, model) })) {
        yield table;
        terminal.progress((done += table.numRows) / count, 'sampling');
      }
      if (count === 0) yield new Table(model.columns.map(({ name }) => [name, []] as const));
    }
    await writeCsv(batches(), args, terminal);
  },
};
export default sample;
